"""Running sums down the first axis, which is consecutive days, in which the past fades."""

import numpy as np

from emos.core.arrays import Array, filled, ratio


def decaying_sum(values: Array, half_life_days: float) -> Array:
    """s[t] = Σ_{u ≤ t} ½^((t − u) ÷ half-life) · values[u]."""
    if np.isinf(half_life_days):
        return np.cumsum(values, axis=0)
    return decaying(np.add, values, half_life_days)


def decaying(combine: np.ufunc, values: Array, half_life_days: float) -> Array:
    """Combine each day with all the faded days before it, in a number of passes that grows as their log."""
    result = values.astype(float)
    span = 1
    while span < len(result):
        combine(result[span:], 0.5 ** (span / half_life_days) * result[:-span], out=result[span:])
        span *= 2
    return result


def day_before(values: Array) -> Array:
    return np.concatenate([np.full_like(values[:1], np.nan), values[:-1]])


def departure(values: Array, half_life_days: float) -> Array:
    """Each day's value less the decaying mean of the days before it. For what needs no observation."""
    earlier = day_before(values)
    total, weight = decaying_sum(np.stack([filled(earlier), ~np.isnan(earlier)], axis=1), half_life_days).T
    return np.asarray(values - ratio(total, weight))
