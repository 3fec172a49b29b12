"""Combining the sources of a row. Arguments are [row, source], with NaN for a source that is absent."""

import numpy as np

from emos.core.arrays import Array, filled, ratio


def consensus(values: Array, weights: Array | float = 1.0) -> Array:
    """[row]: Σ weight·value ÷ Σ weight, over the sources present."""
    weights = np.where(np.isnan(values), 0.0, weights)
    return ratio((filled(values) * weights).sum(axis=1), weights.sum(axis=1))


def count_present(values: Array) -> Array:
    """[row]."""
    return np.asarray((~np.isnan(values)).sum(axis=1))


def deviation_of_sources(values: Array) -> Array:
    """[row]: the root mean square distance from the day's mean."""
    return np.asarray(np.sqrt(consensus((values - consensus(values)[:, None]) ** 2)))


def admitted(values: Array, verified_days: Array, probation_days: int) -> Array:
    """[row, source]: the values without those of sources on probation, unless there are no others."""
    proven = ~np.isnan(values) & (verified_days >= probation_days)
    return np.where(proven | ~proven.any(axis=1, keepdims=True), values, np.nan)
