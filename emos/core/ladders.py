"""Ladders: an event's bins, in inclusive whole degrees, covering every integer once.

A table of bins is sorted by event and then by `low`, and its `event` column numbers the events.
"""

import numpy as np
import pandas as pd

from emos.core.arrays import Array

EVENT_KEY = ["venue", "station", "target", "date"]


def bin_label(low: float, high: float, unit: str) -> str:
    if np.isinf(low):
        return "any" if np.isinf(high) else f"≤{high:.0f}°{unit}"
    if np.isinf(high):
        return f"≥{low:.0f}°{unit}"
    return f"{low:.0f}°{unit}" if low == high else f"{low:.0f} to {high:.0f}°{unit}"


def numbered(bins: pd.DataFrame, key: list[str] = EVENT_KEY) -> pd.DataFrame:
    """Sort bins into ladders and number the events from 0."""
    ordered = bins.sort_values([*key, "low", "high"], ignore_index=True)
    return ordered.assign(event=ordered.groupby(key, observed=True, sort=False).ngroup())


def renumbered(bins: pd.DataFrame) -> pd.DataFrame:
    """Close the gaps in the numbering after events were left out."""
    return bins.assign(event=pd.factorize(bins["event"])[0]).reset_index(drop=True)


def is_whole(bins: pd.DataFrame) -> Array:
    """For each event, whether its bins cover every integer exactly once, in one unit."""
    one_unit = bins.groupby("event")["unit"].nunique().to_numpy() == 1
    return np.asarray(one_unit & covers_once(*(bins[column].to_numpy() for column in ("low", "high", "event"))))


def covers_once(low: Array, high: Array, event: Array) -> Array:
    first, last = np.diff(event, prepend=-1) != 0, np.diff(event, append=-1) != 0
    sound = (low == np.where(first, -np.inf, np.roll(high, 1) + 1)) & (np.isposinf(high) == last)
    return np.asarray(np.bincount(event, ~sound) == 0)


def first_overlap(bins: pd.DataFrame) -> tuple[pd.Series, pd.Series] | None:
    """Two distinct bins of one event that overlap or differ in unit, if there are any."""
    ladders = numbered(bins.drop_duplicates([*EVENT_KEY, "unit", "low", "high"]))
    before = ladders.groupby("event")[["high", "unit"]].shift()
    clash = before["unit"].notna() & ((ladders["low"] <= before["high"]) | (ladders["unit"] != before["unit"]))
    if not clash.any():
        return None
    position = int(clash.to_numpy().argmax())
    return ladders.iloc[position - 1], ladders.iloc[position]


def as_matrix(bins: pd.DataFrame, column: str) -> Array:
    """One column as an [event, bin] array, with short ladders padded with zeros."""
    event, position = _cells(bins)
    matrix = np.zeros((event.max(initial=-1) + 1, position.max(initial=0) + 1))
    matrix[event, position] = bins[column].to_numpy(float)
    return matrix


def as_column(bins: pd.DataFrame, matrix: Array) -> Array:
    return matrix[_cells(bins)]


def _cells(bins: pd.DataFrame) -> tuple[Array, Array]:
    event = pd.factorize(bins["event"])[0]
    return event, np.arange(len(event)) - np.searchsorted(event, event)
