"""Whether outcomes lean away from their stated probabilities by more than chance would have them.

The test takes its variance from the probabilities and not from the outcomes, so a streak of wins at
95%, which has no variance of its own, proves nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from emos.core.arrays import Array
from emos.scores.probability import LOG_LOSS_FLOOR

# In log-odds, far beyond any evidence that matters.
_STEEPEST_TILT = 50.0


@dataclass(frozen=True)
class Lean:
    """`size` is Σ w·(p − o) ÷ Σ |w|. `z` has no sign, and `chance` is two-sided."""

    size: float
    standard_error: float
    z: float
    chance: float


def lean(weights: Array, probability: Array, outcome: Array, groupings: Sequence[Array]) -> Lean:
    """Test the sum S = Σ w·o against what it would be if each o came true with its p.

        z² = 2 · maxₜ [t·S − Σ ln(1 − p + p·exp(t·w))] ÷ D

    This is the likelihood ratio, which unlike a normal approximation holds for lopsided p. S is first
    moved half a step toward its expectation. Each grouping numbers the rows that may move together,
    D is the largest of their design effects, and z is read as Student's t on the fewest groups.
    """
    if not weights.any():
        return Lean(0.0, 0.0, 0.0, 1.0)
    weights = weights / np.abs(weights).max()
    total, excess = np.abs(weights).sum(), float(weights @ (probability - outcome))
    probability = np.clip(probability, LOG_LOSS_FLOOR, 1 - LOG_LOSS_FLOOR)
    spread = np.abs(weights) * np.sqrt(probability * (1 - probability))
    residual = weights * (probability - outcome) - np.abs(weights) * excess / total
    effect = max(_design_effect(residual, spread, groups) for groups in groupings)

    half_step = effect * (weights @ weights) / total / 2
    shortfall = max(abs(excess) - half_step, 0.0)
    z = np.sqrt(2 * _log_ratio(-np.sign(excess) * weights, probability, shortfall) / effect)
    freedom = min(len(np.unique(groups[weights != 0])) for groups in groupings) - 1
    error = np.sqrt(effect * max(spread @ spread, residual @ residual)) / total
    return Lean(excess / total, float(error), float(z), float(2 * special.stdtr(freedom, -z)) if freedom else 1.0)


def _log_ratio(weights: Array, probability: Array, surplus: float) -> float:
    """The log likelihood ratio for Σ w·o being `surplus` above its expectation."""
    reached = weights @ probability + surplus

    def loss(tilt: float) -> float:
        return float(np.log1p(probability * np.expm1(tilt * weights)).sum() - tilt * reached)

    return max(-float(optimize.minimize_scalar(loss, bounds=(0, _STEEPEST_TILT), method="bounded").fun), 0.0)


def _design_effect(residual: Array, spread: Array, groups: Array) -> float:
    """How many times the variance of the groups' sums is that of independent rows, and at least 1.

    One more group is imagined whose rows all move as one. It decides where the outcomes show nothing,
    as when every favourite won.
    """
    sums, as_one = np.bincount(groups, residual), np.bincount(groups, spread)
    count = np.count_nonzero(as_one)
    together = sums @ sums + as_one @ as_one / count
    apart = residual @ residual + spread @ spread / count
    return max(float(together / apart), 1.0)
