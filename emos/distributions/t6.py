"""The standard Student-t with ν = 6. Its closed form is many times quicker than the general one."""

import numpy as np

from emos.core.arrays import Array

NU = 6.0
_AS_GOOD_AS_INFINITE = 1e100


def cdf_and_density(z: Array) -> tuple[Array, Array]:
    """With c = ν ÷ (ν + z²) and s = √(1 − c), in a form that keeps its precision far out:

    tail = (c ÷ (1 + s))³ · (3s² + 9s + 8) ÷ 16        density = 15 · c^3.5 ÷ (16·√ν)
    """
    size = np.minimum(np.abs(z), _AS_GOOD_AS_INFINITE)
    c = NU / (NU + size * size)
    s, cubed = size * np.sqrt(c / NU), c * c * c
    tail = cubed * ((3 * s + 9) * s + 8) / (16 * (1 + s) * (1 + s) * (1 + s))
    return np.where(z < 0, tail, 1 - tail), 15 / (16 * np.sqrt(NU)) * cubed * np.sqrt(c)
