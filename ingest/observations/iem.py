"""The Iowa Environmental Mesonet's archive of METARs."""

import datetime as dt
import io

import numpy as np
import pandas as pd

from ingest.transport.answers import ContractError
from ingest.transport.http import Service
from ingest.transport.jobs import Feeds

SERVICE = Service("IEM", concurrency=1, windows=((1, 1),), throttled_text=b"Too many requests")
# The archive keeps no time of receipt. Reports are public within about this long.
_RECEIPT_DELAY = dt.timedelta(minutes=10)
# A minute is on the station's schedule if this share of a month's hours has a report at it.
_SCHEDULED_SHARE = 0.3
# Some stations keep no fixed minute. Theirs is a stretch in which this share of the hours has a report.
_DRIFT_MINUTES = 8
_DRIFTING_SHARE = 0.6


def reports(feeds: Feeds, icao: str, start: dt.datetime, end: dt.datetime) -> pd.DataFrame:
    query = {"station": icao, "data": "metar", "tz": "UTC", "format": "onlycomma", "report_type": [3, 4]}
    return parse(
        feeds.http.content(SERVICE, f"{feeds.settings.iem_url}/cgi-bin/request/asos.py", query | span(start, end)), icao
    )


def span(start: dt.datetime, end: dt.datetime) -> dict[str, str]:
    return {"sts": f"{start:%Y-%m-%dT%H:%MZ}", "ets": f"{end:%Y-%m-%dT%H:%MZ}"}


def parse(body: bytes, icao: str, zone: str = "UTC") -> pd.DataFrame:
    """The archive drops the SPECI label, so a report off the station's schedule is taken for one."""
    rows = _table(body).dropna(subset=["valid", "metar"])
    rows = rows[rows["station"].isin([icao, icao.removeprefix("K")])]
    rows = rows[~rows["metar"].str.contains("MADISHF|IEM_GHCNH") & (rows["metar"] != "M")]
    try:
        time = pd.to_datetime(rows["valid"], format="%Y-%m-%d %H:%M").dt.tz_localize(zone).dt.tz_convert("UTC")
    except ValueError:
        raise ContractError("valid holds something that is no time") from None
    raw, scheduled = rows["metar"], pd.Series(False, rows.index)
    for _, month in time.groupby([time.dt.year, time.dt.month]):
        scheduled.loc[month.index] = _is_on_schedule(month.sort_values())
    routine = raw.str.startswith("METAR") | (~raw.str.startswith("SPECI") & scheduled)
    found = pd.DataFrame({"time": time, "available_at": time + _RECEIPT_DELAY, "routine": routine, "raw": raw})
    corrections_last = raw.str.contains(r"\b(?:COR|CC[A-Z])\b").sort_values(kind="stable").index
    return found.loc[corrections_last].drop_duplicates("time", keep="last").sort_index().assign(labelled=False)


def _table(body: bytes) -> pd.DataFrame:
    try:
        rows = pd.read_csv(io.BytesIO(body), dtype=str, comment="#", encoding_errors="replace", on_bad_lines="skip")
    except (pd.errors.EmptyDataError, pd.errors.ParserError):
        raise ContractError(f"it is no table: {body[:120]!r}") from None
    if not {"station", "valid", "metar"} <= set(rows):
        raise ContractError(f"no columns station, valid and metar in {body[:120]!r}")
    return rows.reset_index(drop=True)


def _is_on_schedule(time: pd.Series) -> pd.Series:
    """For one month's times, in order: on a fixed minute, or the likeliest of those close to a usual one."""
    hour, minute = pd.factorize(time.dt.floor("h"))[0], time.dt.minute.to_numpy()
    reported = np.zeros((hour.max() + 1, 60), bool)
    reported[hour, minute] = True
    nearby = np.any([np.roll(reported, shift, 1) for shift in range(-_DRIFT_MINUTES, _DRIFT_MINUTES + 1)], axis=0)
    share = pd.Series(reported.mean(axis=0)[minute], time.index)
    usual = nearby.mean(axis=0)[minute] >= _DRIFTING_SHARE
    slot = (time[usual].diff() > dt.timedelta(minutes=2 * _DRIFT_MINUTES)).cumsum()
    return (share >= _SCHEDULED_SHARE) | time.index.isin(share[usual].groupby(slot).idxmax())
