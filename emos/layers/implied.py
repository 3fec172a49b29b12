"""The Student-t that a ladder's own prices imply. Arrays are [event, bin], padded with zeros.

Neighbouring bins' prices carry separate noise, and a smooth curve through them averages it out.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from emos.core.arrays import Array, ratio
from emos.core.ladders import as_matrix
from emos.distributions.t6 import NU, cdf_and_density

_SD_PER_SCALE = (NU / (NU - 2)) ** 0.5
# In the market's degrees. A ladder with one sure bin, or all in an open end, says no more than this.
_LEAST_SCALE, _LARGEST_SCALE = 0.15, 15.0
_STEPS = 12
_DAMPING = 0.01


@dataclass(frozen=True)
class Implied:
    """[event]: the location and scale in the market's degrees. `probability` is [event, bin]."""

    centre: Array
    scale: Array
    probability: Array

    @property
    def standard_deviation(self) -> Array:
        return np.asarray(self.scale * _SD_PER_SCALE)


def implied(ladders: pd.DataFrame) -> Implied:
    """Fisher scoring on the Poisson deviance Σ trust·(q − price·ln q), where q is a bin's probability under the t.

    `ladders` are whole, and have `p_market` and `doubt`. With equal trust this is the cross-entropy.
    """
    price, trust = as_matrix(ladders, "p_market"), as_matrix(ladders.assign(trust=1 - ladders["doubt"]), "trust")
    # [lower or upper, event, bin]
    edges = np.stack([as_matrix(ladders, "low") - 0.5, as_matrix(ladders, "high") + 0.5]) * (trust > 0)
    middle = np.where(np.isinf(edges[0]), edges[1] - 1, np.where(np.isinf(edges[1]), edges[0] + 1, edges.mean(axis=0)))
    centre = (price * middle).sum(axis=1)
    scale = np.sqrt((price * (middle - centre[:, None]) ** 2).sum(axis=1)) / _SD_PER_SCALE + _LEAST_SCALE
    for _ in range(_STEPS):
        probability, slopes = _bins_and_slopes(edges, centre, scale)
        weight = ratio(trust, probability, 0.0)
        # p and q are the two parameters, e is the event and b the bin.
        information = np.einsum("peb,qeb,eb->epq", slopes, slopes, weight) + _DAMPING * np.eye(2)
        score = np.einsum("peb,eb->ep", slopes, weight * (price - probability))
        step = np.clip(np.linalg.solve(information, score[..., None])[..., 0], -1, 1)
        centre, scale = centre + scale * step[:, 0], np.clip(scale * np.exp(step[:, 1]), _LEAST_SCALE, _LARGEST_SCALE)
    return Implied(centre, scale, _bins_and_slopes(edges, centre, scale)[0])


def _bins_and_slopes(edges: Array, centre: Array, scale: Array) -> tuple[Array, Array]:
    """Each bin's probability, and its [2, event, bin] derivatives by the centre in scales and by the log scale."""
    z = (edges - centre[:, None]) / scale[:, None]
    (below, above), density = cdf_and_density(z)
    return above - below, -np.diff([density, density * np.where(np.isinf(z), 0, z)], axis=1)[:, 0]
