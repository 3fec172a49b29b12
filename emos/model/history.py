"""One station's past as it looked from each day's decision. Every predictor starts here."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from emos.arrays import Array
from emos.timeline import DAY, HOUR, UNDOCUMENTED_RUN_DELAY, first_use, instants, is_public

# A run with fewer members than this share of its source's recent runs is still arriving.
_COMPLETE_SHARE = 0.8


@dataclass(frozen=True)
class Runs:
    """A station's runs, least preferred first: a complete run beats any other, then a newer one."""

    sources: tuple[str, ...]
    source: Array
    date: Array
    available_at: Array
    aged_from: Array
    tmax_c: Array
    variance: Array
    whole_day: Array

    @classmethod
    def of(cls, forecasts: pd.DataFrame) -> "Runs":
        available_at = instants(forecasts["available_at"])
        init_time = instants(forecasts["init_time"])
        began = np.where(np.isnat(init_time), available_at - UNDOCUMENTED_RUN_DELAY, init_time)
        source, names = pd.factorize(forecasts["source"].astype(str), sort=True)
        complete = _is_complete(source, available_at, forecasts["members"].to_numpy())
        order = np.lexsort((available_at, began, complete))
        columns = [forecasts[name].to_numpy() for name in ("tmax_c", "variance", "whole_day")]
        arrays = (source, instants(forecasts["date"]), available_at, np.fmin(init_time, available_at), *columns)
        return cls(tuple(names), *(values[order] for values in arrays))


@dataclass(frozen=True)
class Newest:
    """The newest run of each source for each day, as [day, source] arrays with NaN for none."""

    tmax_c: Array
    variance: Array
    age_hours: Array


@dataclass(frozen=True)
class History:
    """Consecutive days, each with its decision and its observation."""

    runs: Runs
    dates: Array
    decided_at: Array
    observed_c: Array
    observed_at: Array

    def newest(self, days_later: int = 0) -> Newest:
        """Each day's runs as they stood at the decision for the day `days_later` after it."""
        runs, days = self.runs, len(self.dates)
        day = (runs.date - self.dates[0]) // DAY
        inside = (day >= max(0, -days_later)) & (day < min(days, days - days_later))
        decided_at = self.decided_at[np.clip(day + days_later, 0, days - 1)]
        usable = np.flatnonzero(inside & is_public(runs.available_at, decided_at) & runs.whole_day)
        chosen = np.full((days, len(runs.sources)), -1)
        np.maximum.at(chosen, (day[usable], runs.source[usable]), usable)
        age_hours = (decided_at - runs.aged_from) / HOUR
        return Newest(*(np.append(values, np.nan)[chosen] for values in (runs.tmax_c, runs.variance, age_hours)))

    def verified_from(self) -> Array:
        """For each day, the first day whose decision may use its observation."""
        return first_use(self.observed_at, self.decided_at)

    def arrivals(self, values: Array) -> Array:
        """Move values that depend on a day's observation to the day on which they become known."""
        arrived = np.zeros((len(values) + 1, *values.shape[1:]))
        np.add.at(arrived, self.verified_from(), np.where(np.isnan(values), 0.0, values))
        return arrived[:-1]

    def verified_sum(self, values: Array, half_life_days: float = np.inf) -> tuple[Array, Array]:
        """The decaying sum and count, at each decision, of the verified `values` that are not NaN."""
        count = self.arrivals((~np.isnan(values)).astype(float))
        return decaying_sum(self.arrivals(values), half_life_days), decaying_sum(count, half_life_days)

    def seasonal_sum(self, values: Array, half_window_days: int) -> tuple[Array, Array]:
        """The sum and count of the verified `values` near each day's time of year, in any year."""
        days = np.arange(len(values))
        # One sentinel day, never verified, stands for every day outside the history.
        verified_from = np.append(self.verified_from(), len(values))
        present = np.concatenate([~np.isnan(values), np.zeros_like(values[:1], bool)])
        padded = np.where(present, np.concatenate([values, values[:1]]), 0.0)
        total, count = np.zeros(values.shape), np.zeros(values.shape)
        for years in range(len(values) // 365 + 2):
            same_day = instants(pd.Series(self.dates) - pd.DateOffset(years=years))
            near = ((same_day - self.dates[0]) // DAY)[:, None] + np.arange(-half_window_days, half_window_days + 1)
            near = np.where((near >= 0) & (near < len(values)), near, len(values))
            near = np.where(verified_from[near] <= days[:, None], near, len(values))
            total += padded[near].sum(axis=1)
            count += present[near].sum(axis=1)
        return total, count


def decaying_sum(values: Array, half_life_days: float) -> Array:
    """A running sum down the first axis in which each day's weight halves every half-life."""
    if np.isinf(half_life_days):
        return np.cumsum(values, axis=0)
    total = values.astype(float)
    span = 1
    while span < len(total):
        total[span:] += 0.5 ** (span / half_life_days) * total[:-span]
        span *= 2
    return total


def _is_complete(source: Array, available_at: Array, members: Array) -> Array:
    complete = np.ones(len(members), bool)
    for ensemble in np.unique(source[members > 1]):
        rows = np.flatnonzero(source == ensemble)
        rows = rows[np.lexsort((-members[rows], available_at[rows]))]
        usual = pd.Series(members[rows], index=available_at[rows]).rolling("7D").max().to_numpy()
        complete[rows] = members[rows] >= _COMPLETE_SHARE * usual
    return complete
