"""Paired percentile bootstrap intervals, resampling blocks of dates.

Stations share their weather on a date and neighbouring dates are alike, so neither is split.
"""

from dataclasses import dataclass

import numpy as np

from emos.arrays import Array, ratio

RESAMPLES = 10_000
MIN_DATES = 5
_SEED = 0
_MAX_BLOCKS = 500


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval, which is NaN where there are too few dates for one."""

    value: float
    low: float
    high: float
    crosses_zero: bool


def mean_with_interval(values: Array, dates: Array) -> Estimate:
    return ratio_with_interval(values, np.ones(len(values)), dates)


def ratio_with_interval(numerator: Array, denominator: Array, dates: Array) -> Estimate:
    """Σ numerator ÷ Σ denominator."""
    days, day = np.unique(dates, return_inverse=True)
    value = float(ratio(numerator.sum(), denominator.sum()))
    if len(days) < MIN_DATES:
        return Estimate(value, np.nan, np.nan, True)
    length = max(round(len(days) ** (1 / 3)), len(days) // _MAX_BLOCKS)
    starts = np.random.default_rng(_SEED).integers(len(days), size=(RESAMPLES, len(days) // length))
    top, bottom = (_block_sums(np.bincount(day, part), length)[starts].sum(axis=1) for part in (numerator, denominator))
    low, high = np.quantile(ratio(top, bottom), [0.025, 0.975])
    return Estimate(value, float(low), float(high), not (low > 0 or high < 0))


def _block_sums(daily: Array, length: int) -> Array:
    """Blocks wrap round the end, so that every date is drawn equally often."""
    return np.convolve(np.concatenate([daily, daily[: length - 1]]), np.ones(length), "valid")
