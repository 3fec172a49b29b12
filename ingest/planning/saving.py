"""Putting finished jobs into the store, with the daily values that follow from them."""

import datetime as dt

import pandas as pd

from emos.core.rows import among
from emos.core.stations import Stations
from emos.core.timeline import instants
from emos.core.truths import TRUTH_COUNTED
from ingest.store import Transaction, day_parts, schema
from ingest.store.daily import daily_values
from ingest.store.day_parts import DETAILED_SOURCE
from ingest.store.extremes import derive_extremes
from ingest.store.runs import source_of
from ingest.transport.jobs import Batch


def save(transaction: Transaction, batches: list[Batch], stations: Stations, now: dt.datetime) -> None:
    derived = Batch()
    for name in dict.fromkeys(name for batch in batches for name in batch.runs):
        stored = transaction.add_runs(name, [run for batch in batches for run in batch.runs.get(name, [])])
        derived.add(schema.FORECASTS, daily_values(source_of(name), stored, stations))
        if name == DETAILED_SOURCE:
            derived.add(schema.PREDICTORS, day_parts.predictors(stored, stations))
            derived.add(schema.RISES, day_parts.rises(stored, stations))

    parts: dict[str, list[pd.DataFrame]] = {}
    for batch in (*batches, derived):
        for name, frames in batch.rows.items():
            for frame in frames:
                parts.setdefault(name, []).append(frame)
    for name, frames in parts.items():
        rows = pd.concat(frames, ignore_index=True)
        if name == schema.PRICES.name:
            rows = _yielding_to_books(transaction, rows)
        if name == schema.OBSERVATIONS.name:
            rows = _yielding_to_first_published(transaction, rows)
        transaction.upsert(schema.TABLES[name], rows)
        if name == schema.REPORTS.name:
            derive_extremes(transaction, rows, stations, now)


def _yielding_to_first_published(transaction: Transaction, observations: pd.DataFrame) -> pd.DataFrame:
    """Where markets ignore revisions, a day that is fetched again keeps the value that was seen first."""
    unrevised = observations["basis"].isin([counts for counts, one in TRUTH_COUNTED.items() if one.first_published])
    if not unrevised.any():
        return observations
    key = list(schema.OBSERVATIONS.key)
    stored = transaction.read(schema.OBSERVATIONS, key, stations=list(observations["station"][unrevised].unique()))
    return observations[~(unrevised & among(observations, stored, key))]


def _yielding_to_books(transaction: Transaction, prices: pd.DataFrame) -> pd.DataFrame:
    """A venue's history must not replace a book's price of the same instant, which a forecast has used."""
    from_history = prices["bid_size"].isna() & prices["ask_size"].isna()
    if not from_history.any():
        return prices
    key, dates = list(schema.PRICES.key), instants(prices["date"][from_history])
    books = transaction.read(
        schema.BOOKS, key, first=dates.min(), last=dates.max(), reduce=pd.DataFrame.drop_duplicates
    )
    return prices[~(from_history & among(prices, books, key))]
