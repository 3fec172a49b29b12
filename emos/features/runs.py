"""A station's runs, and which of them a decision may use."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from emos.core.arrays import Array
from emos.core.timeline import UNDOCUMENTED_RUN_DELAY, instants, is_public

# A run with fewer members than this share of its source's recent runs is still arriving.
_COMPLETE_SHARE = 0.8
NO_RUN = -1


@dataclass(frozen=True)
class Runs:
    """One value for each run and date, least preferred first: a complete run beats any other, then a newer one.

    `source` holds positions in `sources`. A run with no init time is taken to have `began` 12 hours
    before it was public, but its age is told from the latter.
    """

    sources: tuple[str, ...]
    source: Array
    date: Array
    available_at: Array
    began: Array
    aged_from: Array
    value: Array
    variance: Array
    whole_day: Array

    @classmethod
    def of(cls, forecasts: pd.DataFrame) -> "Runs":
        available_at, init_time = instants(forecasts["available_at"]), instants(forecasts["init_time"])
        began = np.where(np.isnat(init_time), available_at - UNDOCUMENTED_RUN_DELAY, init_time)
        source, names = pd.factorize(forecasts["source"], sort=True)
        complete = _is_complete(source, available_at, forecasts["members"].to_numpy())
        order = np.lexsort((available_at, began, complete))
        values = [forecasts[name].to_numpy() for name in ("value_c", "variance", "whole_day")]
        arrays = (source, instants(forecasts["date"]), available_at, began, np.fmin(init_time, available_at), *values)
        return cls(tuple(names), *(array[order] for array in arrays))

    @classmethod
    def of_series(cls, rows: pd.DataFrame, name: str, value: str) -> "Runs":
        """Other values than temperatures are chosen as a source's are. Each `name` stands as a source, in order."""
        (source, names), at = pd.factorize(rows[name], sort=True), instants(rows["available_at"])
        unknown, whole_day = np.full(len(rows), np.nan), np.ones(len(rows), bool)
        arrays = (source, instants(rows["date"]), at, at, at, rows[value].to_numpy(float), unknown, whole_day)
        order = np.argsort(at, kind="stable")
        return cls(tuple(map(str, names)), *(array[order] for array in arrays))

    @classmethod
    def one_a_day(
        cls, sources: Sequence[str], dates: Array, available_at: Array, values: Array, variance: Array
    ) -> "Runs":
        """From [day, source] values, each public at its day's `available_at`."""
        day, source = np.nonzero(~np.isnan(values))
        public, whole_day = available_at[day], np.ones(len(day), bool)
        began = public - UNDOCUMENTED_RUN_DELAY
        return cls(
            tuple(sources),
            source,
            dates[day],
            public,
            began,
            public,
            values[day, source],
            variance[day, source],
            whole_day,
        )

    def over(self, sources: Sequence[str]) -> "Runs":
        """The same runs, placed among these sources, which include their own."""
        positions = np.array([sources.index(name) for name in self.sources], int)
        return replace(self, sources=tuple(sources), source=positions[self.source])

    def best(self, dates: Array, decided_at: Array, partial_days: Array) -> Array:
        """[row, source]: the position of the best run for each date that is public at its decision, or `NO_RUN`.

        A run that began after local midnight counts only for the rows marked in `partial_days`.
        """
        by_date, ascending = self._by_date
        first, end = np.searchsorted(ascending, dates), np.searchsorted(ascending, dates, "right")
        # Every pair of a row and a run for its date.
        row = np.repeat(np.arange(len(dates)), end - first)
        run = by_date[np.arange(len(row)) - np.repeat(np.cumsum(end - first) - end, end - first)]
        usable = is_public(self.available_at[run], decided_at[row]) & (self.whole_day[run] | partial_days[row])
        best = np.full(len(dates) * len(self.sources), NO_RUN)
        np.maximum.at(best, row[usable] * len(self.sources) + self.source[run[usable]], run[usable])
        return best.reshape(len(dates), len(self.sources))

    @cached_property
    def _by_date(self) -> tuple[Array, Array]:
        order = np.argsort(self.date, kind="stable")
        return order, self.date[order]


def picked(values: Array, best: Array) -> Array:
    """Each run's value at the positions that `Runs.best` gave, with NaN for none."""
    return np.where(best == NO_RUN, np.nan, values[best]) if len(values) else np.full(best.shape, np.nan)


def _is_complete(source: Array, available_at: Array, members: Array) -> Array:
    complete = np.ones(len(members), bool)
    for ensemble in np.unique(source[members > 1]):
        rows = np.flatnonzero(source == ensemble)
        if members[rows].min() >= _COMPLETE_SHARE * members[rows].max():
            continue
        rows = rows[np.lexsort((-members[rows], available_at[rows]))]
        usual = pd.Series(members[rows], index=available_at[rows]).rolling("7D").max().to_numpy()
        complete[rows] = members[rows] >= _COMPLETE_SHARE * usual
    return complete
