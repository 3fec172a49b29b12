"""Running sums down the first axis, which is consecutive days, in which the past fades."""

import numpy as np

from emos.core.arrays import Array


def decaying_sum(values: Array, half_life_days: float) -> Array:
    """s[t] = Σ_{u ≤ t} ½^((t − u) ÷ half-life) · values[u], in a number of passes that grows as the log of the days."""
    if np.isinf(half_life_days):
        return np.cumsum(values, axis=0, dtype=float)
    result, span = values.astype(float), 1
    while span < len(result):
        result[span:] += 0.5 ** (span / half_life_days) * result[:-span]
        span *= 2
    return result


def fading(days: int, half_life_days: float) -> Array:
    """[day]: ½^(its age in days ÷ half-life), the oldest first. The last has a weight of 1."""
    return np.asarray(0.5 ** (np.arange(days)[::-1] / half_life_days))
