"""The user's own trades."""

import numpy as np
import pandas as pd

from emos.core.records import FILL
from emos.core.timeline import instants, is_public
from ingest.store import schema
from ingest.store.snapshot import Snapshot


def read_fills(snapshot: Snapshot, now: np.datetime64) -> pd.DataFrame:
    """Those made by `now`."""
    return snapshot.read(schema.FILLS, list(FILL), reduce=lambda rows: rows[is_public(instants(rows["time"]), now)])


def repeats(fills: pd.DataFrame) -> pd.Series:
    """Numbers the fills that are alike, from 0. They go by their fees, so that their order does not matter."""
    alike = [name for name in schema.FILLS.key if name != "repeat"]
    return fills.sort_values("fee", kind="stable").groupby(alike, observed=True).cumcount().sort_index()
