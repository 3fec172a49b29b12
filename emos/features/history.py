"""One station's past, and what each decision could know of it. Every feature starts here.

Features are computed for rows: a day, and a moment of deciding about it. The first rows are the
same whatever is asked: every day, at local noon of each training lead, or when its first run came if
that was later that day. They alone teach, so one history serves any hour, and a forecast does not
depend on which others are asked for.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from emos.core.arrays import Array, filled, ratio
from emos.core.targets import TMAX, Target
from emos.core.timeline import DAY, count_public, instants, is_public
from emos.features.constants import Constants, Memory
from emos.features.decay import decaying_sum
from emos.features.past import Past, faded_total, last_days
from emos.features.runs import Runs


@dataclass(frozen=True)
class Rows:
    """[row]: a day's position in the history, its lead, and the moment of deciding.

    `so_far_c` is the day's most extreme report by then, where reports cover the day so far.
    """

    day: Array
    lead: Array
    decided_at: Array
    so_far_c: Array

    @classmethod
    def of(cls, day: Array, lead: int, decided_at: Array, so_far_c: ArrayLike = np.nan) -> "Rows":
        return cls(day, np.full(len(day), lead), decided_at, np.full(len(day), so_far_c))

    @classmethod
    def joined(cls, parts: Sequence["Rows"]) -> "Rows":
        return cls(**{name: np.concatenate([vars(part)[name] for part in parts]) for name in vars(parts[0])})


@dataclass(frozen=True)
class History:
    """`dates` are consecutive. `rows` begins with all of them at the first of `leads`, then at the next."""

    runs: Runs
    predictors: Runs
    # [day]
    dates: Array
    ends: Array
    observed_c: Array
    observed_at: Array
    leads: tuple[int, ...]
    rows: Rows
    constants: Constants
    target: Target = TMAX
    past: Past = field(default_factory=Past)

    def taught(self, values: Array) -> Array:
        """[lead, day, ...]: the teaching rows of [row, ...] values."""
        shape = (len(self.leads), len(self.dates))
        return values[: shape[0] * shape[1]].reshape(*shape, *values.shape[1:])

    def daily(self, values: Array) -> Array:
        """[day, ...]: the mean over the leads that have a value, so that every day counts once."""
        taught = self.taught(values)
        return ratio(filled(taught).sum(axis=0), (~np.isnan(taught)).sum(axis=0))

    def running_total(self, daily: Array, half_life_days: float) -> Array:
        """[known, ...]: the decaying sum of [day, ...] values after 0, 1, 2… days have become public."""
        total = self._decaying_sum(filled(daily[self.arrival_order]), half_life_days)
        return np.concatenate([np.zeros_like(total[:1]), total])[-len(daily) - 1 :]

    @cached_property
    def arrival_order(self) -> Array:
        return np.argsort(self.observed_at, kind="stable")

    @cached_property
    def known(self) -> Array:
        """[row]: how many days' observations are public at its decision."""
        return count_public(self.observed_at[self.arrival_order], self.rows.decided_at)

    def verified_sum(self, daily: Array, half_life_days: float = np.inf) -> tuple[Array, Array]:
        """[row, ...]: the decaying sum of the [day, ...] values that are public by then, and their weight."""
        both = self.running_total(np.stack([daily, ~np.isnan(daily)], axis=1), half_life_days)[self.known]
        return both[:, 0], both[:, 1]

    def verified_mean(self, values: Array, memory: Memory, prior: ArrayLike = 0.0) -> Array:
        """[row, ...]: the decaying mean over all leads, shrunk toward `prior`."""
        return _shrunk(*self.verified_sum(self.daily(values), memory.half_life_days), memory, prior)

    def verified_mean_by_horizon(self, values: Array, horizon_days: Array, memory: Memory, prior: ArrayLike) -> Array:
        """[row, ...]: the decaying mean over the runs that looked about as far ahead, shrunk toward `prior`.

        A value is shared between the two knots on either side of its horizon, and read back from them.
        """
        knots = self.constants.horizon_knots_days
        taught = self.taught(values)
        # [lead, day, sum or weight, ...]
        counted = np.stack([filled(taught), ~np.isnan(taught)], axis=2)
        total, weight = np.zeros((2, *values.shape))
        for at_knot in np.eye(len(knots)):
            share = filled(np.interp(horizon_days, knots, at_knot))
            daily = (self.taught(share)[:, :, None] * counted).sum(axis=0)
            both = self.running_total(daily, memory.half_life_days)[self.known]
            total += share * both[:, 0]
            weight += share * both[:, 1]
        return _shrunk(total, weight, memory, prior)

    def earlier_mean(self, values: Array, half_life_days: float) -> Array:
        """[row]: the decaying mean of the days before, at the row's own lead. For what needs no observation."""
        day_by_lead = self.taught(values).T
        both = self._decaying_sum(np.stack([filled(day_by_lead), ~np.isnan(day_by_lead)], axis=1), half_life_days)
        return self._of_the_day_before(ratio(both[:, 0], both[:, 1])[-len(self.dates) :].T)

    def earlier_most(self, values: Array, days: int) -> Array:
        """[row]: the greatest of the values, none of them negative, over that many days before, at the row's lead."""
        day_by_lead = self.past.before(self.taught(values).T, last_days(days))
        padded = filled(last_days(len(self.dates) + days - 1)(day_by_lead))
        return self._of_the_day_before(sliding_window_view(padded, days, axis=0).max(axis=-1).T)

    def verified_median(self, daily: Array, days: int) -> Callable[[], Array]:
        """[row, ...]: the median of that many of the latest public [day, ...] values. It is slow, and so put off."""
        arrived = self.past.before(daily[self.arrival_order], last_days(days))

        def median() -> Array:
            medians = pd.DataFrame(arrived).rolling(days, 1).median()
            return np.asarray(np.vstack([np.full(daily.shape[1], np.nan), medians])[-len(daily) - 1 :][self.known])

        return median

    def day_before(self, values: Array) -> Array:
        """[row, ...]: the values of the day before, at noon of the row's own lead."""
        return self._of_the_day_before(self.taught(values))

    def seasonal_sum(self, daily: Array, half_window_days: int) -> tuple[Array, Array]:
        """[row, ...]: the sum and count of the public [day, ...] values near the row's time of year, in any year."""
        days = len(self.dates)
        # One day more, which has no value, stands for every day that is outside the history or not yet public.
        padded = np.concatenate([daily, np.full_like(daily[:1], np.nan)])
        values, present = filled(padded), ~np.isnan(padded)
        total, count = np.zeros((2, len(self.rows.day), *daily.shape[1:]))
        for years in range(days // 365 + 2):
            same_day = (instants(pd.Series(self.dates) - pd.DateOffset(years=years)) - self.dates[0]) // DAY
            near = same_day[self.rows.day, None] + np.arange(-half_window_days, half_window_days + 1)
            public = is_public(self.observed_at[near.clip(0, days - 1)], self.rows.decided_at[:, None])
            near = np.where((near >= 0) & (near < days) & public, near, days)
            total += values[near].sum(axis=1)
            count += present[near].sum(axis=1)
        return total, count

    def _decaying_sum(self, by_day: Array, half_life_days: float) -> Array:
        return decaying_sum(self.past.before(by_day, faded_total(half_life_days)), half_life_days)

    @cached_property
    def _lead_position(self) -> Array:
        return np.searchsorted(self.leads, self.rows.lead)

    def _of_the_day_before(self, lead_by_day: Array) -> Array:
        padded = np.concatenate([np.full_like(lead_by_day[:, :1], np.nan), lead_by_day], axis=1)
        return np.asarray(padded[self._lead_position, self.rows.day])


def _shrunk(total: Array, weight: Array, memory: Memory, prior: ArrayLike) -> Array:
    """(total + prior days · prior) ÷ (weight + prior days), or the prior while both are 0."""
    return ratio(total + np.multiply(memory.prior_days, prior), weight + memory.prior_days, prior)
