"""Putting finished jobs into the store, with the daily values that follow from them."""

import datetime as dt

import pandas as pd

from emos.core.stations import Stations
from ingest.observations import metar
from ingest.store import Transaction, schema
from ingest.transport.jobs import Batch


def save(transaction: Transaction, batches: list[Batch], stations: Stations, now: dt.datetime) -> None:
    for name in dict.fromkeys(name for batch in batches for name in batch.rows):
        rows = pd.concat([part for batch in batches for part in batch.rows.get(name, [])], ignore_index=True)
        transaction.upsert(schema.TABLES[name], rows)
        if name == schema.REPORTS.name:
            metar.derive_maxima(transaction, rows, stations, now)
