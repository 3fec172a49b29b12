"""From distributions to the probabilities of bins."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from emos.core.arrays import Array, ratio
from emos.core.ladders import numbered
from emos.core.units import to_celsius, whole_degrees
from emos.distributions.kernels import Family, standard_cdf, standard_crps, standard_quantile
from emos.scores.probability import log_loss

# No possible outcome gets probability zero.
MIN_PROBABILITY = 1e-12
LEAST_CHANCE_OF_LESS = 0.005
# The edge of the next bin down lies at most 1½ °F under a report.
_NEXT_BIN_WITHIN_C = 0.85
_PLAIN_LADDER_TAIL = 0.005


def cdf(forecasts: pd.DataFrame, celsius: Array) -> Array:
    """Each forecast's distribution function at one temperature per row.

    What lay below the day's highest report so far, `floor_c`, moves onto it, but for a little.
    """
    values = _of_family(standard_cdf, forecasts, _standardised(forecasts, celsius))
    floor = _floor(forecasts)
    if (below := celsius < floor).any():
        at_floor = _of_family(standard_cdf, forecasts, _standardised(forecasts, floor))
        values = np.where(below, values * np.minimum(1, ratio(LEAST_CHANCE_OF_LESS, at_floor, 1.0)), values)
    if "chance_of_less" in forecasts and not np.isnan(floor).all():
        values = np.fmax(values, _cdf_if_the_report_falls(forecasts, celsius, floor))
    return values


def _cdf_if_the_report_falls(forecasts: pd.DataFrame, celsius: Array, floor: Array) -> Array:
    """A report can be corrected, or the market can pay on less, however sure the weather is.

        c · min(1, 2·F) · exp(−2·d)

    c is the station's `chance_of_less`, in full once the chance F that the report stays the day's
    high reaches a half. d is how far in °C the temperature lies under the next bin down.
    """
    stays_the_high = _of_family(standard_cdf, forecasts, _standardised(forecasts, floor + 0.5))
    chance = forecasts["chance_of_less"].to_numpy(float) * np.minimum(1, 2 * stays_the_high)
    return np.asarray(chance * np.exp(-2 * np.maximum(floor - celsius - _NEXT_BIN_WITHIN_C, 0)))


def quantile(forecasts: pd.DataFrame, level: float) -> Array:
    z = _of_family(standard_quantile, forecasts, np.full(len(forecasts), level))
    return np.asarray(np.fmax(forecasts["mu_c"].to_numpy() + forecasts["sigma_c"].to_numpy() * z, _floor(forecasts)))


def forecast_crps(forecasts: pd.DataFrame) -> Array:
    floor, observed = _floor(forecasts), forecasts["observed_c"].to_numpy()
    raised = np.where(floor > observed, floor, observed)
    scores = _of_family(lambda *given: standard_crps(*given)[0], forecasts, _standardised(forecasts, raised))
    if (cut := ~np.isnan(floor)).any():
        # A floor removes the integral of F² below it, taken here over u = depth / (1 + depth).
        nodes, weights = np.polynomial.legendre.leggauss(64)
        rows, u = forecasts[cut], (nodes + 1) / 2
        top = _standardised(rows, floor[cut])
        squares = np.array([_of_family(standard_cdf, rows, top - depth) ** 2 for depth in u / (1 - u)])
        scores[cut] = np.maximum(scores[cut] - (weights / 2 / (1 - u) ** 2) @ squares, 0)
    return np.asarray(forecasts["sigma_c"].to_numpy() * scores + raised - observed)


def observed_cdfs(forecasts: pd.DataFrame) -> tuple[Array, Array]:
    """The distribution function just below and just above the observed whole degree."""
    degree = whole_degrees(forecasts["observed_c"], forecasts["unit"])
    below, above = (cdf(forecasts, to_celsius(degree + half, forecasts["unit"])) for half in (-0.5, 0.5))
    return below, above


def whole_degree_log_loss(forecasts: pd.DataFrame) -> Array:
    given = between(*observed_cdfs(forecasts))
    return log_loss(given, np.ones(len(given)))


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


def _floor(forecasts: pd.DataFrame) -> Array:
    return np.asarray(forecasts["floor_c"], float) if "floor_c" in forecasts else np.full(len(forecasts), np.nan)


def _standardised(forecasts: pd.DataFrame, celsius: Array) -> Array:
    return np.asarray((celsius - forecasts["mu_c"].to_numpy()) / forecasts["sigma_c"].to_numpy())


def _of_family(function: Callable[[Array, Array, Family], Array], forecasts: pd.DataFrame, values: Array) -> Array:
    results, nu = np.empty(len(forecasts)), forecasts["nu"].to_numpy(float)
    codes, families = pd.factorize(forecasts["family"])
    for code, family in enumerate(families):
        results[codes == code] = function(values[codes == code], nu[codes == code], family)
    return results
