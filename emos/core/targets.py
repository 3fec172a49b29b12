"""What is forecast about a day. A target is part of every key."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Target:
    """`extreme` picks, of two temperatures, the one that counts."""

    name: str
    extreme: np.ufunc


TMAX = Target("tmax", np.maximum)
TARGETS = {target.name: target for target in (TMAX,)}
