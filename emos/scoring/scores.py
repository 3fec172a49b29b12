"""Scores of probability forecasts. The forecast comes first, and each event gets its own score.

Binary forecasts are arrays of one dimension. Multiclass ones are [event, class], with a 1 in each
row of `outcome`.
"""

import numpy as np

from emos.arrays import Array

LOG_LOSS_FLOOR = 1e-6


def brier(probability: Array, outcome: Array) -> Array:
    """(p − o)², summed over an event's classes."""
    squares: Array = (probability - outcome) ** 2
    return squares if squares.ndim == 1 else squares.sum(axis=1)


def log_loss(probability: Array, outcome: Array) -> Array:
    """−ln of the probability given to what happened, in nats."""
    if probability.ndim == 1:
        given = np.where(outcome == 1, probability, 1 - probability)
    else:
        given = (probability * outcome).sum(axis=1)
    return np.asarray(-np.log(np.maximum(given, LOG_LOSS_FLOOR)))
