"""Daily highs and lows, derived from the stored reports. Their rows in `observations` are a cache."""

import datetime as dt
from collections.abc import Collection

import pandas as pd

from emos.core.settlement.metar import daily_extremes
from emos.core.stations import Stations
from emos.core.targets import TARGETS, Target
from emos.core.timeline import DAY, HOUR, OBSERVATION_DELAY, instant, instants, is_public, local_dates
from emos.core.truths import METAR, ways_to_count
from ingest.store import schema
from ingest.store.records import read_reports
from ingest.store.transaction import Transaction

_DERIVED = ways_to_count(METAR)


def derive_extremes(
    transaction: Transaction,
    new: pd.DataFrame,
    stations: Stations,
    now: dt.datetime,
    targets: Collection[Target] = TARGETS.values(),
) -> None:
    """Store the extremes of the finished days that `new` reports belong to."""
    times = instants(new["time"])
    stored = read_reports(transaction, times.min() - 2 * DAY, times.max() + 2 * DAY)
    tables = []
    for icao, added in new.groupby("station"):
        # Elsewhere the reports only tell of today so far.
        if METAR not in stations[icao].truths:
            continue
        zone = stations[icao].timezone
        extremes = daily_extremes(stored[stored["station"] == icao], zone, targets)
        dates = instants(extremes["date"])
        starts, ends, span = METAR.starts(dates, zone), METAR.ends(dates, zone), instants(added["time"])
        touched = (ends + OBSERVATION_DELAY > span.min() - 6 * HOUR) & (starts <= span.max())
        tables.append(extremes[touched & is_public(ends + OBSERVATION_DELAY, instant(now))].assign(station=icao))
    if tables:
        transaction.upsert(schema.OBSERVATIONS, pd.concat(tables))


def forget_extremes(transaction: Transaction, reports: pd.DataFrame, stations: Stations) -> None:
    """Delete the extremes of the days that these reports belong to."""
    days = {
        (icao, day)
        for icao, rows in reports.groupby("station")
        for day in pd.to_datetime(local_dates(instants(rows["time"]), stations[icao].timezone)).unique()
    }
    transaction.delete(
        schema.OBSERVATIONS,
        lambda rows: rows["basis"].isin(_DERIVED) & pd.MultiIndex.from_frame(rows[["station", "date"]]).isin(days),
    )
