"""Which sources take part on a day, and the variance terms that come from their disagreement."""

import numpy as np
import pandas as pd

from emos.core.arrays import Array, filled, ratio
from emos.features.history import decaying_sum

# A new source waits for this many verified days, or its unknown bias would move the mean.
PROBATION_DAYS = 5
_USUAL_DAYS = 30


def admitted(forecast: Array, verified_days: Array) -> Array:
    """Leave out the sources on probation, unless there are no others."""
    proven = ~np.isnan(forecast) & (verified_days >= PROBATION_DAYS)
    return np.where(proven | ~proven.any(axis=1, keepdims=True), forecast, np.nan)


def spread(forecast: Array, ensemble_variance: Array) -> dict[str, Array]:
    """A missing source counts as one that disagrees by the usual amount."""
    present = (~np.isnan(forecast)).sum(axis=1)
    usual = pd.Series(present).rolling(_USUAL_DAYS, min_periods=1).max().to_numpy()
    squares = np.nansum((forecast - consensus(forecast)[:, None]) ** 2, axis=1)
    typical = _recent_mean(squares, np.maximum(present - 1, 0))

    ensemble_variance = np.where(np.isnan(forecast), np.nan, ensemble_variance)
    ensembles = (~np.isnan(ensemble_variance)).sum(axis=1)
    within = np.nansum(ensemble_variance, axis=1)
    return {
        "sources": present,
        "usual_sources": usual,
        "variance:between": ratio(squares + (usual - present) * typical, usual - 1, 0.0),
        "variance:within": ratio(within, ensembles, _recent_mean(within, ensembles)),
        # How far the mean of the sources present is expected to lie from the mean of them all.
        "absence_variance": filled(typical * (ratio(1, present) - ratio(1, usual))),
    }


def consensus(values: Array, weights: Array | float = 1.0) -> Array:
    """The weighted mean of each day's sources that are present."""
    weights = np.where(np.isnan(values), 0.0, weights)
    return ratio((filled(values) * weights).sum(axis=1), weights.sum(axis=1))


def _recent_mean(total: Array, count: Array) -> Array:
    return ratio(decaying_sum(total, _USUAL_DAYS), decaying_sum(count, _USUAL_DAYS), 0.0)
