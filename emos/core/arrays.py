"""Array types, and the array idioms that many modules need."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array: TypeAlias = NDArray[Any]


def ratio(numerator: ArrayLike, denominator: ArrayLike, otherwise: ArrayLike = np.nan) -> Array:
    """Divide, giving `otherwise` wherever the denominator is not positive."""
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        return np.where(np.greater(denominator, 0), np.divide(numerator, denominator), otherwise)


def filled(values: Array, otherwise: ArrayLike = 0.0) -> Array:
    """Replace NaN."""
    return np.where(np.isnan(values), otherwise, values)


def row_medians(values: Array) -> Array:
    """Of a table, as one column. NaN is left out."""
    ordered, present = np.sort(values, axis=1), (~np.isnan(values)).sum(axis=1, keepdims=True)
    lower, upper = (np.take_along_axis(ordered, np.maximum(present - half, 0) // 2, axis=1) for half in (1, 0))
    return np.asarray((lower + upper) / 2)
