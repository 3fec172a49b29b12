"""Ranking markets by partial pooling, so that a few lucky events do not top the list.

    mean_i ~ N(θ_i, error_i²)        θ_i ~ N(m, τ²)        τ ~ half-normal,  m flat

The posterior of θ_i is a mixture of normals, one for each τ on a grid.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from emos.core.arrays import Array
from emos.evaluation.verdicts import MIN_DAYS, standard_error

# In Brier. The gap between a good model and a market is itself about this large.
_TAU_SCALE = 0.03
_TAUS = _TAU_SCALE * special.ndtri(0.5 + (np.arange(40) + 0.5) / 80)
_GRID_POINTS = 2_001


@dataclass(frozen=True)
class Ranked:
    """A market's lead with its 95% interval, and the chance that it is above zero."""

    value: float
    low: float
    high: float
    chance_ahead: float


def ranked(markets: Sequence[pd.DataFrame]) -> list[Ranked | None]:
    """Each market's events have `date`, `brier_lead` and `lead_variance`. It needs 30 dates among them all."""
    priced = [position for position, events in enumerate(markets) if len(events)]
    if not priced or (everything := pd.concat(markets))["date"].nunique() < MIN_DAYS:
        return [None] * len(markets)
    # A market's few events cannot show their own scatter, so it is at least what all markets' events have.
    scatter = max(everything["brier_lead"].var(), everything["lead_variance"].mean())
    alike = max(_error(everything) / np.sqrt(scatter / len(everything)), 1) if scatter > 0 else 1
    means = np.array([markets[position]["brier_lead"].mean() for position in priced])
    errors = np.array([max(_error(markets[one]), alike * np.sqrt(scatter / len(markets[one])), 1e-9) for one in priced])
    found = dict(zip(priced, partially_pooled(means, errors), strict=True))
    return [found.get(position) for position in range(len(markets))]


def partially_pooled(means: Array, errors: Array) -> list[Ranked]:
    # Arrays are [τ, market].
    precision = 1 / (errors**2 + _TAUS[:, None] ** 2)
    total = precision.sum(axis=1, keepdims=True)
    common = (precision * means).sum(axis=1, keepdims=True) / total
    fit = (np.log(precision) - precision * (means - common) ** 2).sum(axis=1, keepdims=True) - np.log(total)
    weight = special.softmax(fit / 2, axis=0)
    shrinkage = errors**2 * precision
    centre = means + shrinkage * (common - means)
    spread = np.sqrt((1 - shrinkage) * errors**2 + shrinkage**2 / total)

    found = []
    for centres, spreads in zip(centre.T[..., None], spread.T[..., None], strict=True):
        grid = np.linspace((centres - 3 * spreads).min(), (centres + 3 * spreads).max(), _GRID_POINTS)
        low, high = np.interp([0.025, 0.975], (weight * special.ndtr((grid - centres) / spreads)).sum(axis=0), grid)
        found.append(Ranked((weight * centres).sum(), low, high, (weight * special.ndtr(centres / spreads)).sum()))
    return found


def _error(events: pd.DataFrame) -> float:
    return standard_error(*(events[name].to_numpy() for name in ("brier_lead", "lead_variance", "date")))
