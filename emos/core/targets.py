"""What is forecast about a day. A target is part of every key."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from emos.core.arrays import Array


@dataclass(frozen=True)
class Target:
    """`extreme` picks, of two temperatures, the one that counts. Multiplied by `sign`, a low behaves as a high."""

    name: str
    word: str
    extreme: np.ufunc
    sign: int
    # The stretches of the day, in hours from its start, in which it mostly comes.
    likely_hours: tuple[tuple[int, int], ...]
    # The local hour of the closing line: the last at which the day's own reports still say little.
    closing_hour: int


TMAX = Target("tmax", "high", np.maximum, 1, ((10, 18),), closing_hour=8)
TMIN = Target("tmin", "low", np.minimum, -1, ((0, 9), (18, 25)), closing_hour=0)
TARGETS = {target.name: target for target in (TMAX, TMIN)}


def signs_of(names: ArrayLike) -> Array:
    """For a column of targets' names."""
    return np.where(np.asarray(names == TMIN.name), float(TMIN.sign), float(TMAX.sign))
