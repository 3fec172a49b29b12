"""The log pool of the market's prices m, the Student-t that they imply t, and the model r.

    ln p = s·(ln m + (a + b·doubt)·ln(t ÷ m) + w·ln(r ÷ m)) + constant

With w = 0 it is the fair price, which knows no weather. With a = b = 0 too, it is the market merely
sharpened. Probabilities are [event, bin] arrays, padded with zeros.
"""

from collections.abc import Collection

import numpy as np
import pandas as pd
from pydantic import BaseModel
from scipy import optimize

from emos.core.arrays import Array
from emos.core.ladders import as_matrix
from emos.layers.implied import implied

POOLED = ("sharpness", "smoothing", "smoothing_in_doubt", "model_weight")
FAIR, SHARPENED = POOLED[:3], POOLED[:1]
# For s, s·a, s·b and s·w. The prior is the market alone, and the second is how far each is expected to lie from that.
_PRIOR, _PRIOR_SD = np.array([1.0, 0, 0, 0]), np.array([0.2, 0.5, 0.5, 0.2])
_BOUNDS = ((0.25, 4.0), (0.0, 2.0), (0.0, 2.0), (0.0, 2.0))
# Half the smallest tick: a price of zero says "less than that", not "impossible".
_FLOOR = 5e-4


class Pool(BaseModel):
    sharpness: float = 1.0
    smoothing: float = 0.0
    smoothing_in_doubt: float = 0.0
    model_weight: float = 0.0
    events: int = 0

    def apply(self, terms: Array) -> Array:
        point = self.sharpness * np.array([1, self.smoothing, self.smoothing_in_doubt, self.model_weight])
        weights = _weights(point, *_by_term(terms))
        return np.asarray((weights / weights.sum(axis=0)).T)


def pool_terms(ladders: pd.DataFrame) -> Array:
    """[event, bin, term], from whole ladders with `p_market`, `doubt` and `p_raw`. The padding's first term is 0."""
    market, smooth, model = (
        np.log(np.clip(probability, _FLOOR, 1 - 1e-15))
        for probability in (as_matrix(ladders, "p_market"), implied(ladders).probability, as_matrix(ladders, "p_raw"))
    )
    terms = np.stack([market, smooth - market, as_matrix(ladders, "doubt") * (smooth - market), model - market], -1)
    return np.asarray(terms * as_matrix(ladders.assign(listed=1), "listed")[..., None])


def fit_pool(terms: Array, outcome: Array, free: Collection[str] = POOLED) -> Pool:
    if not len(outcome):
        return Pool()
    by_term, listed = _by_term(terms)
    of_winners = terms[outcome == 1].sum(axis=0)

    def loss(point: Array) -> tuple[float, Array]:
        weights, pull = _weights(point, by_term, listed), (point - _PRIOR) / _PRIOR_SD**2
        totals = weights.sum(axis=0)
        slope = by_term @ (weights / totals).ravel() - of_winners
        return pull @ (point - _PRIOR) / 2 + np.log(totals).sum() - of_winners @ point, slope + pull

    bounds = [ends if name in free else (0.0, 0.0) for name, ends in zip(POOLED, _BOUNDS, strict=True)]
    point = optimize.minimize(loss, _PRIOR, jac=True, method="L-BFGS-B", bounds=bounds, options={"gtol": 1e-2}).x
    return Pool(**dict(zip(POOLED, [point[0], *point[1:] / point[0]], strict=True)), events=len(outcome))


def _by_term(terms: Array) -> tuple[Array, Array]:
    """[term, bin × event], and which [bin, event] are no padding. Sums over bins are quickest this way round."""
    turned = np.ascontiguousarray(terms.T)
    return turned.reshape(len(turned), -1), turned[0] < 0


def _weights(point: Array, by_term: Array, listed: Array) -> Array:
    """[bin, event]. The floor and the bounds keep the logs within ±80, so they need no rescaling."""
    return np.asarray(np.exp(point @ by_term).reshape(listed.shape) * listed)
