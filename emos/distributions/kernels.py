"""The three location-scale families, and their CRPS in closed form."""

from typing import Literal, get_args

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from emos.core.arrays import Array

Family = Literal["t", "normal", "logistic"]
FAMILIES: tuple[Family, ...] = get_args(Family)


def standard_cdf(z: Array, nu: ArrayLike, family: Family) -> Array:
    if family == "t":
        return np.asarray(special.stdtr(nu, z))
    return np.asarray(special.ndtr(z) if family == "normal" else special.expit(z))


def standard_quantile(level: ArrayLike, nu: ArrayLike, family: Family) -> Array:
    if family == "t":
        # The inverse is slow, and most rows share their ν and level.
        pairs = np.add(nu, np.multiply(1j, level))
        position, distinct = pd.factorize(pairs.ravel(), use_na_sentinel=False)
        return np.asarray(special.stdtrit(distinct.real, distinct.imag)[position].reshape(pairs.shape))
    return np.asarray(special.ndtri(level) if family == "normal" else special.logit(level))


def standard_draws(random: np.random.Generator, count: int, nu: Array, family: Family) -> Array:
    """[draw, row]."""
    shape = (count, len(nu))
    if family == "t":
        return random.standard_t(nu, shape)
    return random.standard_normal(shape) if family == "normal" else random.logistic(size=shape)


def standard_deviation(nu: Array, family: Family) -> Array:
    if family == "t":
        return np.asarray(np.sqrt(nu / (nu - 2)))
    return np.full(np.shape(nu), 1.0 if family == "normal" else np.pi / np.sqrt(3))


def standard_crps(z: Array, nu: ArrayLike, family: Family) -> tuple[Array, Array]:
    """The CRPS of the standard distribution at `z`, and its derivative in `z`.

    Jordan, Krüger and Lerch (2019), "Evaluating probabilistic forecasts with scoringRules".
    """
    slope = 2 * standard_cdf(z, nu, family) - 1
    if family == "normal":
        return z * slope + np.sqrt(2 / np.pi) * np.exp(-(z**2) / 2) - 1 / np.sqrt(np.pi), slope
    if family == "logistic":
        return z - 2 * special.log_expit(z) - 1, slope
    nu = np.asarray(nu, float)
    beta = special.beta(0.5, nu / 2)
    factor = 2 * np.sqrt(nu) / ((nu - 1) * beta)
    tail = factor * (1 + z**2 / nu) ** ((1 - nu) / 2)
    half_mean_difference = factor * special.beta(0.5, nu - 0.5) / beta
    return z * slope + tail - half_mean_difference, slope


class TabulatedCrps:
    """`standard_crps` for many rows that share one ν.

    The t distribution function costs more than all the rest of a fit, so the closed form is
    evaluated on a grid and joined by cubics, which agree with it to 1e-9.
    """

    _INTERVALS = 384
    _STRETCH = 2.0
    _NU_STEP = 1e-4
    # Even in u = |z| / (|z| + stretch). The last node stands for infinity.
    _U = np.minimum(np.linspace(0, 1, _INTERVALS + 1), 1 - 1e-6)
    _Z = _STRETCH * _U / (1 - _U)

    def __init__(self, nu: float, family: Family) -> None:
        value, slope = standard_crps(self._Z, nu, family)
        excess = value - self._Z
        tangent = (slope - 1) * self._STRETCH / (1 - self._U) ** 2 / self._INTERVALS
        tangent[-1] = 0.0
        rise, left, right = np.diff(excess), tangent[:-1], tangent[1:]
        self._cubic = (excess[:-1], left, 3 * rise - 2 * left - right, left + right - 2 * rise)
        self._d_nu = np.zeros_like(value)
        if family == "t":
            above, below = (standard_crps(self._Z, nu + step, family)[0] for step in (self._NU_STEP, -self._NU_STEP))
            self._d_nu = (above - below) / (2 * self._NU_STEP)
            self._d_nu[-1] = self._d_nu[-2]
        self._d_nu_rise = np.diff(self._d_nu)

    def __call__(self, z: Array) -> tuple[Array, Array, Array]:
        """The score, its derivative in `z` and its derivative in ν."""
        distance = np.abs(z)
        shrink = 1 / (distance + self._STRETCH)
        position = distance * shrink * self._INTERVALS
        interval = np.minimum(position.astype(np.intp), self._INTERVALS - 1)
        t = position - interval
        c0, c1, c2, c3 = (coefficient.take(interval) for coefficient in self._cubic)
        value = distance + c0 + t * (c1 + t * (c2 + t * c3))
        slope = 1 + (c1 + t * (2 * c2 + 3 * t * c3)) * (self._STRETCH * self._INTERVALS) * shrink * shrink
        d_nu = self._d_nu.take(interval) + t * self._d_nu_rise.take(interval)
        return value, np.copysign(slope, z), d_nu
