"""From distributions to the probabilities of bins."""

import numpy as np
import pandas as pd

from emos.arrays import Array
from emos.markets.ladders import numbered
from emos.model.distributions import crps, standard_cdf, standard_quantile
from emos.units import to_celsius, whole_degrees

# No possible outcome gets probability zero.
MIN_PROBABILITY = 1e-12
_PLAIN_LADDER_TAIL = 0.005


def cdf(forecasts: pd.DataFrame, celsius: Array) -> Array:
    """Each forecast's distribution function at one temperature per row."""
    z = (celsius - forecasts["mu_c"].to_numpy()) / forecasts["sigma_c"].to_numpy()
    values = np.empty(len(forecasts))
    for family, rows in forecasts.groupby("family").indices.items():
        values[rows] = standard_cdf(z[rows], forecasts["nu"].to_numpy()[rows], family)
    return values


def quantile(forecasts: pd.DataFrame, level: float) -> Array:
    z = np.empty(len(forecasts))
    for family, rows in forecasts.groupby("family").indices.items():
        z[rows] = standard_quantile(level, forecasts["nu"].to_numpy()[rows], family)
    return np.asarray(forecasts["mu_c"].to_numpy() + forecasts["sigma_c"].to_numpy() * z)


def forecast_crps(forecasts: pd.DataFrame) -> Array:
    scores = np.empty(len(forecasts))
    for family, rows in forecasts.groupby("family").indices.items():
        mu, sigma, nu, observed = (forecasts[name].to_numpy()[rows] for name in ("mu_c", "sigma_c", "nu", "observed_c"))
        scores[rows] = crps(mu, sigma, observed, nu=nu, family=family).value
    return scores


def edge_cdfs(bins: pd.DataFrame) -> tuple[Array, Array]:
    """F(low − ½) and F(high + ½) for bins that carry their forecast's columns."""
    below = cdf(bins, to_celsius(bins["low"] - 0.5, bins["unit"]))
    return below, cdf(bins, to_celsius(bins["high"] + 0.5, bins["unit"]))


def between(below: Array, above: Array) -> Array:
    return np.asarray(np.maximum(above - below, MIN_PROBABILITY))


def plain_ladders(forecasts: pd.DataFrame, key: list[str]) -> pd.DataFrame:
    """Bins of one degree around each forecast, open at both ends, with the forecast's columns."""
    first = whole_degrees(quantile(forecasts, _PLAIN_LADDER_TAIL), forecasts["unit"])
    last = whole_degrees(quantile(forecasts, 1 - _PLAIN_LADDER_TAIL), forecasts["unit"])
    first, last = np.where(first < last, first, first - 1), np.where(first < last, last, last + 1)
    row = np.repeat(np.arange(len(forecasts)), (last - first + 1).astype(int))
    degree = first[row] + np.arange(len(row)) - np.searchsorted(row, row)
    low, high = np.where(degree == first[row], -np.inf, degree), np.where(degree == last[row], np.inf, degree)
    return numbered(forecasts.iloc[row].assign(low=low, high=high), key)
