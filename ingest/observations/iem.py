"""The Iowa Environmental Mesonet's archive of METARs."""

import datetime as dt
import io

import pandas as pd

from ingest.observations.labels import RECEIPT_DELAY, is_correction, is_routine
from ingest.transport.answers import ContractError
from ingest.transport.http import Service
from ingest.transport.jobs import Feeds

SERVICE = Service("IEM", concurrency=1, windows=((1, 1),), throttled_text=b"Too many requests")


def reports(feeds: Feeds, icao: str, start: dt.datetime, end: dt.datetime) -> pd.DataFrame:
    query = {"station": icao, "data": "metar", "tz": "UTC", "format": "onlycomma", "report_type": [3, 4]}
    return parse(
        feeds.http.content(SERVICE, f"{feeds.settings.iem_url}/cgi-bin/request/asos.py", query | span(start, end)), icao
    )


def span(start: dt.datetime, end: dt.datetime) -> dict[str, str]:
    return {"sts": f"{start:%Y-%m-%dT%H:%MZ}", "ets": f"{end:%Y-%m-%dT%H:%MZ}"}


def parse(body: bytes, icao: str, zone: str = "UTC") -> pd.DataFrame:
    """The archive keeps neither the SPECI label nor the time of receipt."""
    rows = _table(body).dropna(subset=["valid", "metar"])
    rows = rows[rows["station"].isin([icao, icao.removeprefix("K")])]
    rows = rows[~rows["metar"].str.contains("MADISHF|IEM_GHCNH") & (rows["metar"] != "M")]
    try:
        time = pd.to_datetime(rows["valid"], format="%Y-%m-%d %H:%M").dt.tz_localize(zone).dt.tz_convert("UTC")
    except ValueError:
        raise ContractError("valid holds something that is no time") from None
    raw = rows["metar"]
    found = pd.DataFrame(
        {"time": time, "available_at": time + RECEIPT_DELAY, "routine": is_routine(time, raw), "raw": raw}
    )
    corrections_last = is_correction(raw).sort_values(kind="stable").index
    return found.loc[corrections_last].drop_duplicates("time", keep="last").sort_index().assign(labelled=False)


def _table(body: bytes) -> pd.DataFrame:
    try:
        rows = pd.read_csv(io.BytesIO(body), dtype=str, comment="#", encoding_errors="replace", on_bad_lines="skip")
    except (pd.errors.EmptyDataError, pd.errors.ParserError):
        raise ContractError(f"it is no table: {body[:120]!r}") from None
    if not {"station", "valid", "metar"} <= set(rows):
        raise ContractError(f"no columns station, valid and metar in {body[:120]!r}")
    return rows.reset_index(drop=True)
