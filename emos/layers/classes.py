"""Recalibration's classes: whole degrees counted from a forecast's centre.

Every station-day has them, priced or not, so a map learns from all of them and fits any ladder.
"""

import numpy as np
import pandas as pd

from emos.core.arrays import Array, ratio
from emos.core.units import to_celsius, whole_degrees
from emos.distributions.forecast import Forecast
from emos.layers.confidence import source_disagreement
from emos.layers.recalibration import Map
from emos.scores.calibration import Reliability

_EDGES = np.arange(-4, 4)


def class_probabilities(forecasts: pd.DataFrame) -> Array:
    return np.diff(_class_cdfs(forecasts), axis=1)


def class_outcomes(forecasts: pd.DataFrame) -> Array:
    observed = whole_degrees(forecasts["observed_c"], forecasts["unit"])
    return np.asarray(np.eye(len(_EDGES) + 1)[(observed[:, None] > _edges(forecasts)).sum(axis=1)])


def class_reliability(observed: pd.DataFrame) -> Reliability:
    return Reliability.of(class_probabilities(observed).ravel(), class_outcomes(observed).ravel())


def class_disagreement(forecasts: pd.DataFrame, centres_c: Array) -> Array:
    """`centres_c` are the corrected sources, as [row, source]."""
    edges = np.pad(_edges(forecasts), ((0, 0), (1, 1)), constant_values=(-np.inf, np.inf))
    edges_c = to_celsius(edges, forecasts["unit"].to_numpy()[:, None])
    return source_disagreement(Forecast.of(forecasts), centres_c, edges_c)


def recalibrated(bins: pd.DataFrame, class_map: Map) -> Array:
    """Each class is scaled as a whole, and a bin takes its share of each class that it overlaps."""
    cdfs, (below, above) = _class_cdfs(bins), Forecast.of(bins).edge_cdfs(bins["low"], bins["high"], bins["unit"])
    classes = np.diff(cdfs, axis=1)
    overlap = np.minimum(above[:, None], cdfs[:, 1:]) - np.maximum(below[:, None], cdfs[:, :-1])
    return np.asarray((ratio(np.maximum(overlap, 0), classes, 0.0) * class_map.apply(classes)).sum(axis=1))


def _edges(forecasts: pd.DataFrame) -> Array:
    """[row, edge] in the market's unit. Two degrees Fahrenheit stand for one Celsius."""
    width = np.where(forecasts["unit"] == "F", 2, 1)[:, None]
    lowest = whole_degrees(forecasts["mu_c"].to_numpy() + np.where(width[:, 0] == 2, 0.5 / 1.8, 0), forecasts["unit"])
    return np.asarray(lowest[:, None] + 0.5 + width * _EDGES)


def _class_cdfs(forecasts: pd.DataFrame) -> Array:
    forecast = Forecast.of(forecasts)
    inner = [forecast.cdf(to_celsius(edge, forecasts["unit"])) for edge in _edges(forecasts).T]
    return np.column_stack([np.zeros(len(forecasts)), *inner, np.ones(len(forecasts))])
