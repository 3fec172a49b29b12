"""Temperatures are °C inside emos. Markets settle on whole degrees of their own unit."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from emos.core.arrays import Array

Unit = Literal["C", "F"]

# Just beyond the records for air temperature on Earth, −89.2 and 56.7 °C.
POSSIBLE_C = (-90.0, 60.0)
KELVIN_AT_0C = 273.15

# Far below any reported precision and far above float error, so that exact halves stay halves.
_HALF_TOLERANCE = 1e-7


def to_celsius(degrees: ArrayLike, unit: ArrayLike) -> Array:
    degrees = np.asarray(degrees, float)
    return np.where(np.asarray(unit == "F"), (degrees - 32) / 1.8, degrees)


def from_celsius(celsius: ArrayLike, unit: ArrayLike) -> Array:
    celsius = np.asarray(celsius, float)
    return np.where(np.asarray(unit == "F"), celsius * 1.8 + 32, celsius)


def whole_degrees(celsius: ArrayLike, unit: ArrayLike, *, floored: bool = False) -> Array:
    """The whole degree that a market would settle on. Unless it is `floored`, halves go toward +∞."""
    return np.floor(from_celsius(celsius, unit) + (0 if floored else 0.5) + _HALF_TOLERANCE)


def is_impossible(celsius: Array) -> Array:
    return (celsius < POSSIBLE_C[0]) | (celsius > POSSIBLE_C[1])


def is_placeholder(values: Array) -> Array:
    """What programs write for a missing number: ±9999 and its like, or something enormous."""
    nines = np.isin(np.abs(values), [9999, 9999.9, 99999, 999999]) | np.isin(values, [-999, -999.9, -999.99, -99.9])
    return np.asarray(nines | (np.abs(values) > 1e19))
