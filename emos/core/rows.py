"""Picking rows of a table."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from emos.core.arrays import Array


def among(rows: pd.DataFrame, others: pd.DataFrame, key: Sequence[str]) -> Array:
    """Which of `rows` have a `key` that one of `others` has."""
    found = rows[list(key)].merge(others[list(key)].drop_duplicates(), "left", indicator=True)
    return np.asarray(found["_merge"] == "both")


def of_target(target: str, rows: pd.DataFrame) -> pd.DataFrame:
    wanted = rows["target"] == target
    return rows if wanted.all() else rows[wanted].reset_index(drop=True)
