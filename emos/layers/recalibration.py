"""Three ways to recalibrate class probabilities, and the trial that decides whether to use one.

Probabilities are [event, class] arrays, and `outcome` has a 1 in each row.
"""

from typing import Literal, get_args

import numpy as np
from pydantic import BaseModel, ConfigDict
from scipy import optimize, special

from emos.core.arrays import Array
from emos.scores.intervals import Estimate, mean_with_interval
from emos.scores.probability import LOG_LOSS_FLOOR, log_loss

Method = Literal["temperature", "isotonic", "dirichlet"]
METHODS: tuple[Method, ...] = get_args(Method)

MIN_EVENTS = 1_000
# In nats. A smaller gain is not worth a second set of probabilities.
_MIN_GAIN = 0.005
# Three methods are tried every week, so a gain must be this many times its interval's margin.
_CAUTION = 1.5
_TRAINING_SHARE = 0.7
# An isotonic fit says 0 wherever it has seen no event, so some of the raw probability is kept.
_RAW_SHARE = 0.05
_DIRICHLET_RIDGE = 20.0


class Map(BaseModel):
    """For isotonic, the x and then the y knots of each class. Otherwise a matrix and its offsets."""

    method: Method
    parameters: list[list[float]]

    def apply(self, probability: Array) -> Array:
        if self.method == "isotonic":
            knots = zip(probability.T, self.parameters[::2], self.parameters[1::2], strict=True)
            mapped = (1 - _RAW_SHARE) * np.column_stack([np.interp(*one) for one in knots]) + _RAW_SHARE * probability
        else:
            mapped = special.softmax(_features(probability) @ np.array(self.parameters), axis=1)
        mapped = np.maximum(mapped, LOG_LOSS_FLOOR)
        return np.asarray(mapped / mapped.sum(axis=1, keepdims=True))


class Trial(BaseModel):
    """Each method's fall in log loss on the later events, and the map adopted, if any."""

    model_config = ConfigDict(ser_json_inf_nan="constants")

    training_events: int
    test_events: int
    gains: dict[Method, Estimate]
    adopted: Map | None


def fit_map(method: Method, probability: Array, outcome: Array) -> Map:
    classes = probability.shape[1]
    if method == "isotonic":
        knots = [
            part.tolist() for column in range(classes) for part in isotonic(probability[:, column], outcome[:, column])
        ]
        return Map(method=method, parameters=knots)
    features, identity = _features(probability), np.eye(classes + 1, classes)
    # Temperature scaling moves the whole diagonal as one. Dirichlet may also move each entry.
    free = identity.size if method == "dirichlet" else 0

    def matrix(point: Array) -> Array:
        return np.asarray(point[0] * identity + (point[1:].reshape(identity.shape) if free else 0))

    def loss(point: Array) -> tuple[float, Array]:
        logs = special.log_softmax(features @ matrix(point), axis=1)
        slope, pull = features.T @ (np.exp(logs) - outcome), _DIRICHLET_RIDGE * point[1:]
        gradient = np.append((slope * identity).sum(), slope.ravel()[:free] + pull)
        return (pull @ point[1:] / 2 - (logs * outcome).sum()) / len(outcome), gradient / len(outcome)

    bounds = [(0.0, 20.0)] + [(-20.0, 20.0)] * free
    best = optimize.minimize(
        loss, np.eye(1 + free)[0], jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-6}
    )
    return Map(method=method, parameters=matrix(best.x).tolist())


def isotonic(x: Array, y: Array) -> tuple[Array, Array]:
    """The knots of the best rising fit of y to x, one at the centre of each level stretch."""
    distinct, group, counts = np.unique(x, return_inverse=True, return_counts=True)
    fit = optimize.isotonic_regression(np.bincount(group, y) / counts, weights=counts)
    starts = fit.blocks[:-1]
    return np.add.reduceat(distinct * counts, starts) / fit.weights, fit.x[starts]


def earlier_part(dates: Array, share: float = _TRAINING_SHARE) -> Array:
    """About the first `share` of the rows in time, never splitting a date."""
    return np.asarray(dates < np.sort(dates)[int(share * len(dates))]) if len(dates) else np.zeros(0, bool)


def try_maps(probability: Array, outcome: Array, dates: Array) -> Trial:
    """Fit on the earlier events and test on the later. The best is adopted only on a clear gain."""
    train = earlier_part(dates)
    gains = {}
    for method in METHODS if train.sum() >= 20 else ():
        mapped = fit_map(method, probability[train], outcome[train]).apply(probability[~train])
        gain = log_loss(probability[~train], outcome[~train]) - log_loss(mapped, outcome[~train])
        gains[method] = mean_with_interval(gain, dates[~train])
    clear = [
        method
        for method, gain in gains.items()
        if gain.value > _CAUTION * (gain.value - gain.low) and gain.value >= _MIN_GAIN
    ]
    adopted = None
    if clear and len(dates) >= MIN_EVENTS:
        adopted = fit_map(max(clear, key=lambda method: gains[method].value), probability, outcome)
    return Trial(training_events=int(train.sum()), test_events=int((~train).sum()), gains=gains, adopted=adopted)


def _features(probability: Array) -> Array:
    return np.column_stack([np.log(np.maximum(probability, LOG_LOSS_FLOOR)), np.ones(len(probability))])
