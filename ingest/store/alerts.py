"""What each address has been told, and when each feed was last heard from."""

import datetime as dt
from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from emos.core.timeline import DAY
from ingest.store import schema
from ingest.store.snapshot import Snapshot
from ingest.store.transaction import Transaction

# A feed that has been silent for longer is no news.
_REMEMBERED = 30 * DAY


def last_told(snapshot: Snapshot, address: int) -> dict[str, float]:
    rows = snapshot.read(schema.ALERTS).sort_values("time", kind="stable")
    rows = rows[rows["address"] == address]
    return dict(zip(rows["subject"], rows["value"], strict=True))


def record(transaction: Transaction, address: int, values: Mapping[str, float], now: dt.datetime) -> None:
    rows = pd.DataFrame({"subject": list(values), "value": list(values.values())})
    transaction.upsert(schema.ALERTS, rows.assign(address=address, time=now))


def take_back(transaction: Transaction, address: int, subjects: Collection[str], now: dt.datetime) -> None:
    transaction.delete(
        schema.ALERTS,
        lambda rows: (rows["address"] == address) & (rows["time"] == now) & rows["subject"].isin(subjects),
    )


def newest_runs(snapshot: Snapshot, codes: Collection[str], now: dt.datetime) -> pd.Series:
    """By source."""
    runs = snapshot.read(schema.FORECASTS, ["source", "init_time", "imported"], first=_since(now), stations=codes)
    return runs[~runs["imported"]].groupby("source")["init_time"].max()


def newest_rows(
    snapshot: Snapshot, table: schema.Table, by: str, codes: Collection[str], now: dt.datetime
) -> pd.Series:
    """The last `time` for each value of the column `by`."""
    return snapshot.read(table, [by, "time"], first=_since(now), stations=codes).groupby(by)["time"].max()


def _since(now: dt.datetime) -> np.datetime64:
    return np.datetime64(now.date()) - _REMEMBERED
