"""The log pool of market and model, and its control: the market merely sharpened.

    p ∝ (market^(1 − w) · model^w)^s

Probabilities are [event, bin] arrays, padded with zeros.
"""

import numpy as np
from pydantic import BaseModel
from scipy import optimize

from emos.core.arrays import Array

# The prior is the market alone, and this is how far s and s·w are expected to lie from that.
_PRIOR_SD = 0.2
# Half the smallest tick: a price of zero says "less than that", not "impossible".
_FLOOR = 5e-4


class Pool(BaseModel):
    sharpness: float = 1.0
    model_weight: float = 0.0
    events: int = 0

    def apply(self, market: Array, model: Array) -> Array:
        point = np.array([self.sharpness, self.sharpness * self.model_weight])
        return np.asarray(np.exp(_log_pool(point, _features(market, model), model > 0)))


def fit_pool(market: Array, model: Array, outcome: Array, *, use_model: bool = True) -> Pool:
    features, listed, prior = _features(market, model), model > 0, np.array([1.0, 0.0])

    def loss(point: Array) -> tuple[float, Array]:
        logs, pull = _log_pool(point, features, listed), (point - prior) / _PRIOR_SD**2
        slope = features.reshape(2, -1) @ (np.exp(logs) - outcome).ravel()
        return pull @ (point - prior) / 2 - logs[outcome == 1].sum(), slope + pull

    if not len(outcome):
        return Pool()
    bounds = [(0.25, 4.0), (0.0, 2.0 if use_model else 0.0)]
    sharpness, weight = optimize.minimize(
        loss, prior, jac=True, method="L-BFGS-B", bounds=bounds, options={"gtol": 1e-2}
    ).x
    return Pool(sharpness=sharpness, model_weight=weight / sharpness, events=len(outcome))


def _features(market: Array, model: Array) -> Array:
    market_logs, model_logs = (np.log(np.maximum(probability, _FLOOR)) for probability in (market, model))
    return np.stack([market_logs, model_logs - market_logs])


def _log_pool(point: Array, features: Array, listed: Array) -> Array:
    # The floor and the bounds keep these logs above −50, so they need no rescaling.
    logs = np.where(listed, point[0] * features[0] + point[1] * features[1], -np.inf)
    return np.asarray(logs - np.log(np.exp(logs) @ np.ones(logs.shape[1]))[:, None])
