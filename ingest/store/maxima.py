"""Daily maxima, derived from the stored reports. Their rows in `observations` are a cache."""

import datetime as dt

import pandas as pd

from emos.core.settlement.metar import daily_maxima
from emos.core.stations import Stations
from emos.core.timeline import DAY, HOUR, OBSERVATION_DELAY, instant, instants, is_public, local_dates
from emos.core.truths import METAR
from ingest.store import schema
from ingest.store.records import read_reports
from ingest.store.tables import Transaction

_DERIVED = ("all_reports", "routine_reports")


def derive_maxima(transaction: Transaction, new: pd.DataFrame, stations: Stations, now: dt.datetime) -> None:
    """Store the maxima of the finished days that `new` reports belong to."""
    times = instants(new["time"])
    stored = read_reports(transaction, times.min() - 2 * DAY, times.max() + 2 * DAY)
    tables = []
    for icao, added in new.groupby("station"):
        # Elsewhere the reports only say how warm today has been so far.
        if METAR not in stations[icao].truths:
            continue
        zone = stations[icao].timezone
        maxima = daily_maxima(stored[stored["station"] == icao], zone)
        dates = instants(maxima["date"])
        starts, ends, span = METAR.starts(dates, zone), METAR.ends(dates, zone), instants(added["time"])
        touched = (ends + OBSERVATION_DELAY > span.min() - 6 * HOUR) & (starts <= span.max())
        tables.append(maxima[touched & is_public(ends + OBSERVATION_DELAY, instant(now))].assign(station=icao))
    if tables:
        transaction.upsert(schema.OBSERVATIONS, pd.concat(tables))


def forget_maxima(transaction: Transaction, reports: pd.DataFrame, stations: Stations) -> None:
    """Delete the maxima of the days that these reports belong to."""
    days = {
        (icao, day)
        for icao, rows in reports.groupby("station")
        for day in pd.to_datetime(local_dates(instants(rows["time"]), stations[icao].timezone)).unique()
    }
    transaction.delete(
        schema.OBSERVATIONS,
        lambda rows: rows["basis"].isin(_DERIVED) & pd.MultiIndex.from_frame(rows[["station", "date"]]).isin(days),
    )
