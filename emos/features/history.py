"""One station's past as it looked from each day's decision. Every feature starts here."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from emos.core.arrays import Array, filled, ratio
from emos.core.timeline import DAY, HOUR, UNDOCUMENTED_RUN_DELAY, first_use, instants, is_public
from emos.features.constants import Constants, Memory
from emos.features.decay import decaying_sum
from emos.features.screening import screen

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
    value_c: Array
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
        columns = [forecasts[name].to_numpy() for name in ("value_c", "variance", "whole_day")]
        arrays = (source, instants(forecasts["date"]), available_at, np.fmin(init_time, available_at), *columns)
        return cls(tuple(names), *(values[order] for values in arrays))


@dataclass(frozen=True)
class Newest:
    """The newest run of each source for each day, as [day, source] arrays with NaN for none."""

    value_c: Array
    variance: Array
    age_hours: Array
    # The values that lay far from the other sources', and are NaN above.
    set_aside_c: Array
    # [day]: the sources are far apart, and it cannot be told which is wrong.
    disputed: Array


@dataclass(frozen=True)
class History:
    """Consecutive days, each with its decision and its observation."""

    runs: Runs
    dates: Array
    decided_at: Array
    observed_c: Array
    observed_at: Array
    # The day's highest report by its decision, where the reports cover the day so far.
    so_far_c: Array
    lead: int
    constants: Constants

    def newest(self, days_later: int = 0) -> Newest:
        """Each day's runs as they stood at the decision for the day `days_later` after it.

        A run that began after local midnight counts only where reports cover the hours before it.
        """
        runs, days = self.runs, len(self.dates)
        day = (runs.date - self.dates[0]) // DAY
        decided_at = self.decided_at[np.minimum(day + days_later, days - 1)]
        earlier_hours_c = self.so_far_c[day] if days_later == 0 else np.full(len(day), np.nan)
        covers_the_day = runs.whole_day | ~np.isnan(earlier_hours_c)
        usable = np.flatnonzero((day + days_later < days) & is_public(runs.available_at, decided_at) & covers_the_day)

        # Runs are in rising order of preference, so the best is the last usable one. −1 picks the NaN added below.
        chosen = np.full((days, len(runs.sources)), -1)
        np.maximum.at(chosen, (day[usable], runs.source[usable]), usable)
        of_the_day_c = np.where(runs.whole_day, runs.value_c, np.maximum(runs.value_c, earlier_hours_c))
        columns = (of_the_day_c, runs.variance, (decided_at - runs.aged_from) / HOUR)
        value_c, variance, age_hours = (np.append(values, np.nan)[chosen] for values in columns)

        screened = screen(value_c, self.constants)
        set_aside_c = np.where(screened.set_aside, value_c, np.nan)
        for values in (value_c, variance, age_hours):
            values[screened.set_aside] = np.nan
        return Newest(value_c, variance, age_hours, set_aside_c, screened.disputed)

    @cached_property
    def verified_from(self) -> Array:
        """For each day, the first day whose decision may use its observation."""
        return first_use(self.observed_at, self.decided_at)

    def verified_total(self, values: Array, half_life_days: float = np.inf) -> Array:
        """At each decision, the decaying sum of the values whose day's observation is public by then."""
        days = len(values)
        arrived = self._arrival @ filled(values).reshape(days, -1)
        return decaying_sum(arrived[:days].reshape(values.shape), half_life_days)

    def verified_sum(self, values: Array, half_life_days: float = np.inf) -> tuple[Array, Array]:
        """`verified_total`, with the weight of the values in it that are not NaN."""
        both = self.verified_total(np.stack([values, ~np.isnan(values)], axis=1), half_life_days)
        return both[:, 0], both[:, 1]

    def verified_mean(self, values: Array, memory: Memory, prior: ArrayLike = 0.0) -> Array:
        """(decaying sum + prior days · prior) ÷ (decaying count + prior days), or the prior while both are 0."""
        total, weight = self.verified_sum(values, memory.half_life_days)
        return ratio(total + np.multiply(memory.prior_days, prior), weight + memory.prior_days, prior)

    @cached_property
    def _arrival(self) -> sparse.csr_array:
        """Moves each day's value to the day on which it becomes known, or past the last day."""
        days = len(self.dates)
        return sparse.csr_array((np.ones(days), (self.verified_from, np.arange(days))), (days + 1, days))

    def seasonal_sum(self, values: Array, half_window_days: int) -> tuple[Array, Array]:
        """The sum and count of the verified `values` near each day's time of year, in any year."""
        days = np.arange(len(values))
        # One sentinel day, never verified, stands for every day outside the history.
        verified_from = np.append(self.verified_from, len(values))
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


def _is_complete(source: Array, available_at: Array, members: Array) -> Array:
    complete = np.ones(len(members), bool)
    for ensemble in np.unique(source[members > 1]):
        rows = np.flatnonzero(source == ensemble)
        rows = rows[np.lexsort((-members[rows], available_at[rows]))]
        usual = pd.Series(members[rows], index=available_at[rows]).rolling("7D").max().to_numpy()
        complete[rows] = members[rows] >= _COMPLETE_SHARE * usual
    return complete
