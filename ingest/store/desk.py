"""What the desk reads: paper trades, books, contracts, and which ladders are listed."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from emos.core.ladders import EVENT_KEY
from emos.core.records import BIN, empty
from emos.core.timeline import DAY, instants, is_public
from ingest.store import schema
from ingest.store.snapshot import Snapshot

_OF_AN_ISSUE = ["station", "truth", "target", "date", "decided_at", "family", "mu_c", "sigma_c", "nu", "floor_c"]


def read_booked(snapshot: Snapshot, now: np.datetime64) -> pd.DataFrame:
    """The paper trades from before `now`."""
    return snapshot.read(schema.TRADES, reduce=lambda rows: rows[instants(rows["decided_at"]) < now])


def listed_ladders(snapshot: Snapshot, now: np.datetime64) -> pd.DataFrame:
    """The events that had a price by `now`, on any date that can be a station's today or one of its coming days."""
    return snapshot.read(
        schema.PRICES,
        [*EVENT_KEY, "time"],
        first=now - 2 * DAY,
        last=now + 3 * DAY,
        reduce=lambda rows: rows.loc[is_public(instants(rows["time"]), now), EVENT_KEY].drop_duplicates(),
    ).drop_duplicates()


def read_levels(snapshot: Snapshot, quotes: pd.DataFrame) -> pd.DataFrame:
    """The levels of the books that were saved at the `time` of these bins' quotes."""
    times = quotes["time"].dropna().unique()
    return _about(snapshot, schema.BOOKS, quotes, reduce=lambda rows: rows[rows["time"].isin(times)])


def with_contracts(snapshot: Snapshot, bins: pd.DataFrame) -> pd.DataFrame:
    """Add `yes_id`, `no_id` and `tick`, which are missing for imported prices."""
    return bins.merge(_about(snapshot, schema.CONTRACTS, bins), "left", on=list(BIN))


def read_distributions(snapshot: Snapshot, first: np.datetime64, last: np.datetime64) -> pd.DataFrame:
    """The distribution of every forecast issued for these dates."""
    return snapshot.read(schema.ISSUED, _OF_AN_ISSUE, first=first, last=last)


def _about(
    snapshot: Snapshot,
    table: schema.Table,
    bins: pd.DataFrame,
    reduce: Callable[[pd.DataFrame], pd.DataFrame] = lambda rows: rows,
) -> pd.DataFrame:
    if bins.empty:
        return empty(table.columns)
    dates, stations = instants(bins["date"]), list(bins["station"].unique())
    return snapshot.read(table, first=dates.min(), last=dates.max(), stations=stations, reduce=reduce)
