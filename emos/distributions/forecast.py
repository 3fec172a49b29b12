"""The forecast as an object. Nothing else needs to know about its family, or its floor."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from emos.core.arrays import Array, ratio
from emos.core.targets import signs_of
from emos.core.units import to_celsius, whole_degrees
from emos.distributions.kernels import (
    FAMILIES,
    Family,
    standard_cdf,
    standard_crps,
    standard_deviation,
    standard_quantile,
)

# No possible outcome gets probability zero.
MIN_PROBABILITY = 1e-12
LEAST_CHANCE_OF_LESS = 0.005
# The edge of the next bin down lies at most 1½ °F under a report.
_NEXT_BIN_WITHIN_C = 0.85


@dataclass(frozen=True)
class Forecast:
    """Location-scale distributions of a temperature, one to a row. Arguments hold one value a row, or one for all.

    `family` holds positions in `FAMILIES`. `floor_c` is the day's highest report so far, or NaN, and
    `chance_of_less` is how often this station's day has ended below such a report. A low is the mirror
    image of a high: its `sign` is −1, and its floor is the lowest report, which it seldom ends above.
    """

    mu_c: Array
    sigma_c: Array
    nu: Array
    family: Array
    floor_c: Array
    chance_of_less: Array
    sign: Array

    @classmethod
    def of(cls, table: pd.DataFrame) -> "Forecast":
        """From a table with these columns, of which the floor's may be absent. `target` gives the sign."""
        absent = np.full(len(table), np.nan)
        codes, names = pd.factorize(table["family"])
        return cls(
            mu_c=table["mu_c"].to_numpy(float),
            sigma_c=table["sigma_c"].to_numpy(float),
            nu=table["nu"].to_numpy(float),
            family=np.array([FAMILIES.index(name) for name in names], int)[codes],
            floor_c=np.asarray(table.get("floor_c", absent), float),
            chance_of_less=np.asarray(table.get("chance_of_less", absent), float),
            sign=signs_of(table["target"]) if "target" in table else np.ones(len(table)),
        )

    def __len__(self) -> int:
        return len(self.mu_c)

    def __getitem__(self, rows: Array) -> "Forecast":
        return Forecast(**{name: values[rows] for name, values in vars(self).items()})

    def centred_on(self, mu_c: Array) -> "Forecast":
        """The same shape and floor, as one source alone would place it."""
        return replace(self, mu_c=mu_c, chance_of_less=np.full(len(self), np.nan))

    @property
    def centre_c(self) -> Array:
        """The median."""
        return self._held_to_floor(self.mu_c)

    @property
    def spread_c(self) -> Array:
        """The standard deviation, before any floor."""
        return np.asarray(self.sigma_c * self._by_family(lambda _, nu, family: standard_deviation(nu, family), self.nu))

    def cdf(self, celsius: ArrayLike) -> Array:
        """The chance of at most this temperature. What lay below the floor moves onto it, but for a little."""
        if np.isnan(self.floor_c).all():
            return self._cdf_without_floor(celsius)
        of_highs = self._as_highs()._cdf_of_highs(self.sign * np.asarray(celsius))
        return np.where(self.sign > 0, of_highs, 1 - of_highs)

    def quantile(self, level: ArrayLike) -> Array:
        """Never past the floor."""
        z = self._by_family(standard_quantile, np.broadcast_to(level, len(self)))
        return self._held_to_floor(self.mu_c + self.sigma_c * z)

    def edge_cdfs(self, low: ArrayLike, high: ArrayLike, unit: ArrayLike) -> tuple[Array, Array]:
        """F(low − ½) and F(high + ½), for a bin of inclusive whole degrees."""
        return self.cdf(to_celsius(np.subtract(low, 0.5), unit)), self.cdf(to_celsius(np.add(high, 0.5), unit))

    def probability(self, low: ArrayLike, high: ArrayLike, unit: ArrayLike) -> Array:
        below, above = self.edge_cdfs(low, high, unit)
        return np.asarray(np.maximum(above - below, MIN_PROBABILITY))

    def pit(self, observed_c: ArrayLike, unit: ArrayLike) -> tuple[Array, Array]:
        """The range of the probability integral transform: F just below and just above the observed whole degree."""
        degree = whole_degrees(observed_c, unit)
        return self.edge_cdfs(degree, degree, unit)

    def crps(self, observed_c: ArrayLike) -> Array:
        """∫ (F(x) − 1{x ≥ observed})² dx in °C, with all that lay below a floor taken to be on it."""
        return self._as_highs()._crps_of_highs(self.sign * np.asarray(observed_c, float))

    def _as_highs(self) -> "Forecast":
        return replace(self, mu_c=self.sign * self.mu_c, floor_c=self.sign * self.floor_c, sign=np.ones(len(self)))

    def _held_to_floor(self, celsius: Array) -> Array:
        return np.asarray(self.sign * np.fmax(self.sign * celsius, self.sign * self.floor_c))

    def _cdf_of_highs(self, celsius: Array) -> Array:
        values = self._cdf_without_floor(celsius)
        kept_below = np.minimum(1, ratio(LEAST_CHANCE_OF_LESS, self._cdf_without_floor(self.floor_c), 1.0))
        values = np.where(celsius < self.floor_c, values * kept_below, values)
        return np.asarray(np.fmax(values, self._cdf_if_the_report_falls(celsius)))

    def _crps_of_highs(self, observed_c: Array) -> Array:
        raised_c = np.where(self.floor_c > observed_c, self.floor_c, observed_c)
        scores = self._by_family(lambda *given: standard_crps(*given)[0], self._standardised(raised_c))
        if (floored := ~np.isnan(self.floor_c)).any():
            scores[floored] = np.maximum(scores[floored] - self[floored]._squared_cdf_below_floor(), 0)
        return np.asarray(self.sigma_c * scores + raised_c - observed_c)

    def _cdf_without_floor(self, celsius: ArrayLike) -> Array:
        return self._by_family(standard_cdf, self._standardised(celsius))

    def _cdf_if_the_report_falls(self, celsius: ArrayLike) -> Array:
        """A report can be corrected, or the market can pay on less, however sure the weather is.

            c · min(1, 2·F) · exp(−2·d)

        c is `chance_of_less`, in full once the chance F that the report stays the day's high reaches
        a half. d is how far in °C the temperature lies under the next bin down.
        """
        stays_the_high = self._cdf_without_floor(self.floor_c + 0.5)
        depth_c = np.maximum(self.floor_c - np.asarray(celsius) - _NEXT_BIN_WITHIN_C, 0)
        return np.asarray(self.chance_of_less * np.minimum(1, 2 * stays_the_high) * np.exp(-2 * depth_c))

    def _squared_cdf_below_floor(self) -> Array:
        """∫ F² dz up to the floor, by Gauss-Legendre over u = depth ÷ (1 + depth)."""
        nodes, weights = np.polynomial.legendre.leggauss(64)
        u, top = (nodes + 1) / 2, self._standardised(self.floor_c)
        squares = np.array([self._by_family(standard_cdf, top - depth) ** 2 for depth in u / (1 - u)])
        return np.asarray((weights / 2 / (1 - u) ** 2) @ squares)

    def _standardised(self, celsius: ArrayLike) -> Array:
        return np.asarray((np.asarray(celsius) - self.mu_c) / self.sigma_c)

    def _by_family(self, kernel: Callable[[Array, Array, Family], Array], values: Array) -> Array:
        results = np.empty(len(self))
        for position, family in enumerate(FAMILIES):
            if (rows := self.family == position).any():
                results[rows] = kernel(values[rows], self.nu[rows], family)
        return results


def bin_probability(bins: pd.DataFrame) -> Array:
    """For bins that carry their forecast's columns."""
    return Forecast.of(bins).probability(bins["low"].to_numpy(), bins["high"].to_numpy(), bins["unit"])


def observed_pit(forecasts: pd.DataFrame) -> tuple[Array, Array]:
    return Forecast.of(forecasts).pit(forecasts["observed_c"], forecasts["unit"])


def observed_crps(forecasts: pd.DataFrame) -> Array:
    return Forecast.of(forecasts).crps(forecasts["observed_c"])
