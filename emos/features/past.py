"""Taking a history up where an earlier pass left it, so that its old days need not be read again.

Every feature looks back through a running sum or a moving window. One pass keeps what each of those has
gathered, in the order in which they are asked for, and a later pass over the last few days is handed that.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from emos.core.arrays import Array
from emos.core.timeline import count_public
from emos.features.decay import fading

# A few rows that stand for any number of [day, ...] values at the start of a series.
Summary = Callable[[Array], Array]


class Past:
    """For a history that has all of its days."""

    def before(self, by_day: Array, summary: Summary) -> Array:
        """[day, ...] values, after whatever stands for earlier days."""
        return by_day


@dataclass
class Keeping(Past):
    """The days before `first` are summarised. Those from there to `settled` are kept as they are."""

    first: int
    settled: int
    parts: list[Array] = field(default_factory=list)

    @classmethod
    def at(cls, cutoff: np.datetime64, observed_at: Array, decided_at: Array) -> "Keeping":
        """Days that were observed by the cutoff are settled. `decided_at` is each day's earliest decision.

        The history is cut only where the days before arrived before all the days after, and far
        enough back that the last settled day's decision saw everything that is summarised.
        """
        order = np.argsort(observed_at, kind="stable")
        cuts = np.append(0, np.flatnonzero(np.maximum.accumulate(order) == np.arange(len(order))) + 1)
        settled = cuts[cuts <= count_public(observed_at[order], np.asarray(cutoff))].max()
        seen = count_public(observed_at[order], decided_at[max(settled - 1, 0)])
        return cls(int(cuts[cuts <= min(seen, settled)].max()), int(settled))

    def before(self, by_day: Array, summary: Summary) -> Array:
        self.parts += [summary(by_day[: self.first]).ravel(), by_day[self.first : self.settled].ravel()]
        return by_day


@dataclass
class Resuming(Past):
    """For a history that begins at a `Keeping`'s first day. `kept` is its parts, joined."""

    settled: int
    kept: Array

    def before(self, by_day: Array, summary: Summary) -> Array:
        shape = (len(summary(by_day[:0])) + self.settled, *by_day.shape[1:])
        ours, self.kept = self.kept[: math.prod(shape)], self.kept[math.prod(shape) :]
        return np.concatenate([ours.reshape(shape), by_day[self.settled :]])


def faded_total(half_life_days: float) -> Summary:
    """One row, Σ ½^(age ÷ half-life) · values, from which a decaying sum goes on as it would from them all."""
    return lambda by_day: np.tensordot(fading(len(by_day), half_life_days), by_day, 1)[None]


def last_days(days: int) -> Summary:
    return lambda by_day: np.concatenate([np.full((days, *by_day.shape[1:]), np.nan), by_day])[-days:]
