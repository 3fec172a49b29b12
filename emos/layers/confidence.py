"""How far to rely on a bin's yes/no call. It measures reliability, and never edge.

    φ = |p − ½| − λ·z,    confidence = g(φ)

z is the standardised disagreement between the single sources, and g is a rising fit of how often
the call (yes if p ≥ ½) was right.
"""

from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel

from emos.core.arrays import Array, filled
from emos.distributions.forecast import Forecast
from emos.features.blend import count_present, deviation_of_sources
from emos.layers.recalibration import isotonic
from emos.scores.intervals import wilson
from emos.scores.probability import roc_auc

TIERS = 10
MIN_CALLS = 200
VERY_SURE = 0.9
_CONTESTED = (0.1, 0.9)
_PENALTIES = (0.0, 0.005, 0.01, 0.02, 0.04, 0.08, 0.16)


class Confidence(BaseModel):
    penalty: float
    disagreement_mean: float
    disagreement_sd: float
    knots: list[list[float]]
    tier_edges: list[float]
    # The record of forecasts above `VERY_SURE`.
    very_sure_calls: int
    very_sure_wins: int
    # Only these probabilities get a tier. Layers in format 1 gave one to all.
    tiered: tuple[float, float] = (0.0, 1.0)

    def apply(self, probability: Array, disagreement: Array) -> tuple[Array, Array]:
        """Each call's confidence, and its tier from 1 up."""
        z = _standardised(disagreement, self.disagreement_mean, self.disagreement_sd)
        phi = np.abs(probability - 0.5) - self.penalty * z
        has_tier = (probability >= self.tiered[0]) & (probability <= self.tiered[1])
        tier = np.where(has_tier, np.searchsorted(self.tier_edges, phi) + 1, np.nan)
        return np.interp(phi, self.knots[0], self.knots[1]), tier


def fit_confidence(probability: Array, disagreement: Array, outcome: Array, tiers: int = TIERS) -> Confidence | None:
    """λ and the tiers are set on the contested calls, since far tails are trivially right."""
    contested = is_contested(probability)
    if contested.sum() < MIN_CALLS:
        return None
    known = disagreement[contested & ~np.isnan(disagreement)]
    mean, sd = (float(known.mean()), float(known.std())) if len(known) else (0.0, 0.0)
    z, margin, right = _standardised(disagreement, mean, sd), np.abs(probability - 0.5), is_right(probability, outcome)
    penalty = max(_PENALTIES, key=lambda penalty: roc_auc((margin - penalty * z)[contested], right[contested]))
    phi = margin - penalty * z
    return Confidence(
        penalty=penalty,
        disagreement_mean=mean,
        disagreement_sd=sd,
        knots=[part.tolist() for part in isotonic(np.round(phi, 3), right)],
        tier_edges=np.quantile(phi[contested], np.arange(1, tiers) / tiers).tolist(),
        very_sure_calls=int((probability > VERY_SURE).sum()),
        very_sure_wins=int(outcome[probability > VERY_SURE].sum()),
        tiered=_CONTESTED,
    )


def tier_record(
    probability: Array, outcome: Array, confidence: Array, tier: Array, event: Array
) -> list[dict[str, Any]]:
    """How often the contested calls of each tier were right, beside how often their own probability said."""
    said, right = np.maximum(probability, 1 - probability), is_right(probability, outcome)
    calls = pd.DataFrame({"tier": tier, "confidence": confidence, "said": said, "right": right, "event": event})
    groups = calls[is_contested(probability)].dropna().astype({"tier": int}).groupby("tier", as_index=False)
    table = groups.agg(
        calls=("right", "size"),
        events=("event", "nunique"),
        confidence=("confidence", "mean"),
        said=("said", "mean"),
        accuracy=("right", "mean"),
    )
    low, high = wilson((table["accuracy"] * table["events"]).to_numpy(), table["events"].to_numpy())
    return list(table.assign(low=low, high=high).to_dict("records"))


def gain_over_probability(probability: Array, outcome: Array, confidence: Array) -> Array:
    """For each contested call, how much better than its own probability the confidence foretold that it was right.

    gain = (right − max(p, 1 − p))² − (right − confidence)²
    """
    right = is_right(probability, outcome)
    gain = (right - np.maximum(probability, 1 - probability)) ** 2 - (right - confidence) ** 2
    return np.where(is_contested(probability), gain, np.nan)


def source_disagreement(forecast: Forecast, centres_c: Array, edges_c: Array) -> Array:
    """[row, bin]: the spread of the probabilities that the [row, source] centres imply between [row, edge] edges."""
    rows, sources = np.nonzero(~np.isnan(centres_c))
    single = forecast[rows].centred_on(centres_c[rows, sources])
    implied = np.full((*centres_c.shape, edges_c.shape[1] - 1), np.nan)
    implied[rows, sources] = np.diff([single.cdf(edge[rows]) for edge in edges_c.T], axis=0).T
    return np.column_stack([spread_between(implied[..., position]) for position in range(implied.shape[2])])


def spread_between(probabilities: Array) -> Array:
    """The standard deviation across each row, or NaN where it has fewer than two values."""
    return np.where(count_present(probabilities) > 1, deviation_of_sources(probabilities), np.nan)


def is_contested(probability: Array) -> Array:
    return (probability >= _CONTESTED[0]) & (probability <= _CONTESTED[1])


def is_right(probability: Array, outcome: Array) -> Array:
    return np.asarray((probability >= 0.5) == (outcome == 1), float)


def _standardised(disagreement: Array, mean: float, sd: float) -> Array:
    return filled((disagreement - mean) / sd) if sd > 0 else np.zeros(len(disagreement))
