"""Paired percentile bootstrap intervals, resampling blocks of dates.

Stations share their weather on a date and neighbouring dates are alike, so neither is split.
"""

import functools
from dataclasses import dataclass

import numpy as np
from scipy import special

from emos.core.arrays import Array, ratio

RESAMPLES = 10_000
MIN_DATES = 8
_SEED = 0
_MAX_BLOCKS = 500


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval, which is NaN where there are too few dates for one."""

    value: float
    low: float
    high: float
    crosses_zero: bool

    def negated(self) -> "Estimate":
        return Estimate(-self.value, -self.high, -self.low, self.crosses_zero)


def mean_with_interval(values: Array, dates: Array) -> Estimate:
    return ratio_with_interval(values, np.ones(len(values)), dates)


def ratio_with_interval(numerator: Array, denominator: Array, dates: Array) -> Estimate:
    """Σ numerator ÷ Σ denominator."""
    days, day = np.unique(dates, return_inverse=True)
    value = float(ratio(numerator.sum(), denominator.sum()))
    if len(days) < MIN_DATES:
        return Estimate(value, np.nan, np.nan, True)
    length, starts = block_starts(len(days))
    top, bottom = (_block_sums(np.bincount(day, part), length)[starts].sum(axis=1) for part in (numerator, denominator))
    # Plain percentiles are too narrow for few blocks. This is Hesterberg's (2015) expansion.
    blocks = starts.shape[1]
    tail = special.ndtr(np.sqrt(blocks / (blocks - 1)) * special.stdtrit(blocks - 1, 0.025))
    low, high = np.quantile(ratio(top, bottom, value), [tail, 1 - tail])
    return Estimate(value, float(low), float(high), not (low > 0 or high < 0))


@functools.lru_cache(maxsize=4)
def block_starts(days: int) -> tuple[int, Array]:
    """The length of a block, and where each resample's blocks begin."""
    length = max(round(days ** (1 / 3)), days // _MAX_BLOCKS)
    return length, np.random.default_rng(_SEED).integers(days, size=(RESAMPLES, days // length))


def wilson(successes: Array, trials: Array) -> tuple[Array, Array]:
    """The 95% interval of a share of independent trials."""
    z = 1.96
    centre = (successes + z**2 / 2) / (trials + z**2)
    half = z * np.sqrt(ratio(successes * (trials - successes), trials, 0.0) + z**2 / 4) / (trials + z**2)
    return centre - half, centre + half


def _block_sums(daily: Array, length: int) -> Array:
    """Blocks wrap round the end, so that every date is drawn equally often."""
    running = np.cumsum(np.concatenate([[0], daily, daily[: length - 1]]))
    return np.asarray(running[length:] - running[:-length])
