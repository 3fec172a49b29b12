"""The variance terms that come from the sources' disagreement, in °C². Arguments are [day, source], results [day]."""

import numpy as np
import pandas as pd

from emos.core.arrays import Array, filled, ratio
from emos.features.blend import consensus, count_present
from emos.features.constants import Constants
from emos.features.decay import decaying_sum


def usual_sources(corrected_c: Array, constants: Constants) -> Array:
    """K: the most sources present on any recent day."""
    return np.asarray(pd.Series(count_present(corrected_c)).rolling(constants.usual_sources_days, 1).max())


def usual_disagreement(corrected_c: Array, constants: Constants) -> Array:
    """V: the decaying, pooled variance between the sources."""
    return _recent_mean(_squares(corrected_c), np.maximum(count_present(corrected_c) - 1, 0), constants)


def between_variance(corrected_c: Array, usual: Array, disagreement: Array) -> Array:
    """(Σ (f − mean f)² + (K − k)·V) ÷ (K − 1), so that each missing source disagrees by the usual amount."""
    return ratio(_squares(corrected_c) + (usual - count_present(corrected_c)) * disagreement, usual - 1, 0.0)


def absence_variance(corrected_c: Array, usual: Array, disagreement: Array) -> Array:
    """V·(1/k − 1/K): how far the mean of the k sources present is expected to lie from that of all K."""
    return filled(disagreement * (ratio(1, count_present(corrected_c)) - ratio(1, usual)))


def within_variance(ensemble_variance: Array, constants: Constants) -> Array:
    """The mean variance of the ensembles present, or its recent mean on a day that has none."""
    total, ensembles = np.nansum(ensemble_variance, axis=1), count_present(ensemble_variance)
    return ratio(total, ensembles, _recent_mean(total, ensembles, constants))


def _squares(corrected_c: Array) -> Array:
    return np.asarray(np.nansum((corrected_c - consensus(corrected_c)[:, None]) ** 2, axis=1))


def _recent_mean(total: Array, count: Array, constants: Constants) -> Array:
    half_life = constants.usual.half_life_days
    return ratio(decaying_sum(total, half_life), decaying_sum(count, half_life), 0.0)
