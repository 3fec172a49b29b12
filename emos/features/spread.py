"""The variance terms that come from the sources' disagreement, in °C². Arguments are [row, source], results [row].

`voices` is each source's share of an independent voice, and NaN for one that is absent. k is their sum.
"""

import numpy as np

from emos.core.arrays import Array, filled, ratio
from emos.features.blend import consensus, count_present
from emos.features.history import History


def usual_count(history: History, count: Array) -> Array:
    """K: the most of a [row] count on any recent day at this lead, or today."""
    return np.asarray(np.fmax(history.earlier_most(count, history.constants.usual_sources_days), count))


def squares(corrected_c: Array, voices: Array) -> Array:
    """S = Σ voice·(f − mean f)²."""
    return np.asarray(np.nansum(voices * (corrected_c - consensus(corrected_c, voices)[:, None]) ** 2, axis=1))


def usual_disagreement(history: History, squares_c2: Array, count: Array) -> Array:
    """V: the decaying mean of S ÷ that of k − 1, over the days before."""
    half_life = history.constants.usual_half_life_days
    return ratio(
        history.earlier_mean(squares_c2, half_life), history.earlier_mean(np.maximum(count - 1, 0), half_life), 0.0
    )


def between_variance(squares_c2: Array, count: Array, usual: Array, disagreement: Array) -> Array:
    """(S + (K − k)·V) ÷ (K − 1), so that each missing source disagrees by the usual amount."""
    return np.asarray((squares_c2 + (usual - count) * disagreement) / np.maximum(usual - 1, 1))


def absence_variance(count: Array, usual: Array, disagreement: Array) -> Array:
    """V·(1/k − 1/K): how far the mean of the sources present is expected to lie from that of them all."""
    return filled(disagreement * (ratio(1, count) - ratio(1, usual)))


def within_variance(history: History, ensemble_variance: Array) -> Array:
    """The mean variance of the ensembles present, or its recent mean where there is none."""
    today = ratio(np.nansum(ensemble_variance, axis=1), count_present(ensemble_variance))
    return filled(today, filled(history.earlier_mean(today, history.constants.usual_half_life_days)))
