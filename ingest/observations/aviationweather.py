"""Recent METARs from aviationweather.gov, with their labels and the times they were received."""

import datetime as dt
import math
from typing import Any

import pandas as pd

from ingest.transport.answers import CamelContract, Instant, UnixSeconds, listed
from ingest.transport.http import Service
from ingest.transport.jobs import Feeds

SERVICE = Service("aviationweather.gov", concurrency=2, windows=((90, 60),))
_MOST_REPORTS = 400


class _Report(CamelContract):
    icao_id: str
    obs_time: UnixSeconds
    receipt_time: Instant
    raw_ob: str
    metar_type: str | None = None


def reports(feeds: Feeds, icao: str, start: dt.datetime, end: dt.datetime) -> pd.DataFrame:
    hours = max(1, math.ceil((end - start) / dt.timedelta(hours=1)))
    query = {"ids": icao, "format": "json", "date": f"{end:%Y-%m-%dT%H:%M:%SZ}", "hours": hours}
    answer = feeds.http.json(SERVICE, f"{feeds.settings.aviationweather_url}/api/data/metar", query)
    answer = [] if answer is None else listed(answer)
    # The feed cuts its answer short without saying so.
    if len(answer) >= _MOST_REPORTS and hours > 1:
        middle = start + dt.timedelta(hours=hours // 2)
        return pd.concat([reports(feeds, icao, start, middle), reports(feeds, icao, middle, end)], ignore_index=True)
    return parse(answer, icao)


def parse(answer: list[dict[str, Any]], icao: str) -> pd.DataFrame:
    # reportTime is nominal, and can move a report into the next day.
    rows = [
        (
            dt.datetime.fromtimestamp(report.obs_time, dt.UTC),
            report.receipt_time,
            not (report.raw_ob.startswith("SPECI") or report.metar_type == "SPECI"),
            report.raw_ob,
        )
        for report in _Report.each_of(answer)
        if report.icao_id == icao
    ]
    return pd.DataFrame(rows, columns=["time", "available_at", "routine", "raw"]).assign(labelled=True)
