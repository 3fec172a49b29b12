"""Scores of probability forecasts. The forecast comes first, and each event gets its own score.

Binary forecasts are arrays of one dimension. Multiclass ones are [event, class], with a 1 in each
row of `outcome`.
"""

import numpy as np

from emos.core.arrays import Array, ratio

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


def ranked_probability_score(probability: Array, outcome: Array) -> Array:
    """The squared gaps between the cumulative distributions, summed over ordered classes."""
    return brier(np.cumsum(probability, axis=1), np.cumsum(outcome, axis=1))


def top_one(probability: Array, outcome: Array) -> Array:
    """1 where the favourite won. Joint favourites share the credit."""
    favourite = probability == probability.max(axis=1, keepdims=True)
    return np.asarray((favourite * outcome).sum(axis=1) / favourite.sum(axis=1))


def skill(score: Array, reference: Array) -> float:
    """1 − score ÷ reference: positive is better than the reference."""
    return float(1 - ratio(score.sum(), reference.sum()))


def base_rate(outcome: Array) -> Array:
    """The forecast that knows only how often each class happened in this sample."""
    return np.broadcast_to(outcome.mean(axis=0), outcome.shape)


def roc_auc(probability: Array, outcome: Array) -> float:
    """The chance that a yes has a higher forecast than a no, a tie counting half."""
    level = np.unique(probability, return_inverse=True)[1]
    yes, no = np.bincount(level, outcome), np.bincount(level, 1 - outcome)
    return float(ratio(yes @ (np.cumsum(no) - no / 2), yes.sum() * no.sum()))


def randomised_pit(below: Array, above: Array) -> Array:
    """A seeded draw between F just below and just above each whole-degree observation."""
    return np.asarray(below + np.random.default_rng(0).random(len(below)) * (above - below))


def coverage(below: Array, above: Array, level: float = 0.8) -> Array:
    """The chance that each randomised PIT lies in the central interval, with no draw needed."""
    tail = (1 - level) / 2
    inside = np.maximum(np.minimum(above, 1 - tail) - np.maximum(below, tail), 0)
    return ratio(inside, above - below, (tail < below) & (below < 1 - tail))


def variance_of_gap(gaps: Array, one: Array, other: Array) -> Array:
    """For each event, the variance of the gap between two forecasts' scores if neither were better.

    `gaps` is [event, class]: that gap if each class wins. The truth is taken to lie midway between
    the forecasts, where their expected Brier scores are equal.
    """
    midway = (one + other) / 2
    return np.asarray((midway * gaps**2).sum(axis=1) - (midway * gaps).sum(axis=1) ** 2).clip(min=0)
