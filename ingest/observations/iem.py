"""The Iowa Environmental Mesonet's archive of METARs."""

import datetime as dt
import io
from collections.abc import Collection

import pandas as pd

from ingest.fetching.http import FeedError, Service
from ingest.fetching.jobs import Feeds

SERVICE = Service("IEM", concurrency=1, windows=((1, 1),), throttled_text=b"Too many requests")
# The archive keeps no time of receipt. Reports are public within about this long.
_RECEIPT_DELAY = dt.timedelta(minutes=10)
# A minute is on the station's schedule if this share of a month's hours has a report at it.
_SCHEDULED_SHARE = 0.3


def reports(feeds: Feeds, icao: str, start: dt.datetime, end: dt.datetime) -> pd.DataFrame:
    query = {"station": icao, "data": "metar", "tz": "UTC", "format": "onlycomma", "report_type": [3, 4]}
    return parse(
        feeds.http.content(SERVICE, f"{feeds.settings.iem_url}/cgi-bin/request/asos.py", query | span(start, end)), icao
    )


def span(start: dt.datetime, end: dt.datetime) -> dict[str, str]:
    return {"sts": f"{start:%Y-%m-%dT%H:%MZ}", "ets": f"{end:%Y-%m-%dT%H:%MZ}"}


def table(body: bytes, columns: Collection[str]) -> pd.DataFrame:
    rows = pd.read_csv(io.BytesIO(body), dtype=str, comment="#", encoding_errors="replace", on_bad_lines="skip")
    if not set(columns) <= set(rows):
        raise FeedError(f"the answer has no columns {', '.join(columns)}: {body[:120]!r}")
    return rows


def parse(body: bytes, icao: str, zone: str = "UTC") -> pd.DataFrame:
    """The archive drops the SPECI label, so a report off the station's schedule is taken for one."""
    rows = table(body, ("station", "valid", "metar")).dropna(subset="metar")
    rows = rows[rows["station"].isin([icao, icao.removeprefix("K")])]
    rows = rows[~rows["metar"].str.contains("MADISHF|IEM_GHCNH") & (rows["metar"] != "M")]
    raw, time = (
        rows["metar"],
        pd.to_datetime(rows["valid"], format="%Y-%m-%d %H:%M").dt.tz_localize(zone).dt.tz_convert("UTC"),
    )
    month, hour = time.dt.year * 12 + time.dt.month, time.dt.floor("h")
    share = hour.groupby([month, time.dt.minute]).transform("nunique") / hour.groupby(month).transform("nunique")
    routine = raw.str.startswith("METAR") | (~raw.str.startswith("SPECI") & (share >= _SCHEDULED_SHARE))
    found = pd.DataFrame({"time": time, "available_at": time + _RECEIPT_DELAY, "routine": routine, "raw": raw})
    corrections_last = raw.str.contains(r"\b(?:COR|CC[A-Z])\b").sort_values(kind="stable").index
    return found.loc[corrections_last].drop_duplicates("time", keep="last").sort_index().assign(labelled=False)
