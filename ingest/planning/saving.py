"""Putting finished jobs into the store, with the daily values that follow from them."""

import datetime as dt

import pandas as pd

from emos.core.stations import Stations
from ingest.observations import metar
from ingest.store import Transaction, schema
from ingest.store.daily import daily_values
from ingest.store.runs import source_of
from ingest.transport.jobs import Batch


def save(transaction: Transaction, batches: list[Batch], stations: Stations, now: dt.datetime) -> None:
    derived = Batch()
    for name in dict.fromkeys(name for batch in batches for name in batch.runs):
        stored = transaction.add_runs(name, [run for batch in batches for run in batch.runs.get(name, [])])
        derived.add(schema.FORECASTS, daily_values(source_of(name), stored, stations))

    parts: dict[str, list[pd.DataFrame]] = {}
    for batch in (*batches, derived):
        for name, frames in batch.rows.items():
            for frame in frames:
                parts.setdefault(name, []).append(frame)
    for name, frames in parts.items():
        rows = pd.concat(frames, ignore_index=True)
        transaction.upsert(schema.TABLES[name], rows)
        if name == schema.REPORTS.name:
            metar.derive_maxima(transaction, rows, stations, now)
