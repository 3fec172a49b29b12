"""The same day: the high is the larger of the highest report so far and of what is still to come.

What is still to come is a Student-t, which the forecast censors at that report:

    μ = floor + Σ β·x        ln σ = Σ γ·z

It starts from the day-ahead forecast (β and γ at their centres) and never feeds back into it.
Its parameters are for one time of day, and maximise the likelihood of the observed whole degree.
A low is the same with every temperature negated.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict

from emos.core.arrays import Array
from emos.core.units import to_celsius, whole_degrees
from emos.distributions.t6 import NU, cdf_and_density
from emos.model.curvature import Curvature
from emos.model.equations import MIN_SIGMA_C
from emos.model.optimise import minimise

MIN_ROWS = 30
# In nats of total log loss.
_RIDGE = 8.0
_LEAST_RISE_C = 0.1
_CENTRES = {"excess": 1.0, "day-ahead scale": 1.0}
# No outcome is taken to be less likely than this, so that one wrong observation cannot steer the fit.
_LEAST_PROBABILITY = 1e-4


class RestOfDay(BaseModel):
    model_config = ConfigDict(frozen=True)

    rows: int
    converged: bool
    mean: dict[str, float]
    scale: dict[str, float]
    sign: int = 1

    def predict(self, day_ahead: pd.DataFrame, floor_c: pd.Series, signs: pd.DataFrame) -> pd.DataFrame:
        """`mu_c`, `sigma_c` and `nu`."""
        mean_terms, scale_terms = _terms(day_ahead, floor_c, signs, self.sign)
        mu_c = floor_c + self.sign * sum(beta * mean_terms[name] for name, beta in self.mean.items())
        sigma_c = MIN_SIGMA_C + np.exp(sum(gamma * scale_terms[name] for name, gamma in self.scale.items()))
        return pd.DataFrame({"mu_c": mu_c, "sigma_c": sigma_c, "nu": NU})

    def parts(
        self, day_ahead: pd.DataFrame, floor_c: pd.Series, signs: pd.DataFrame
    ) -> tuple[dict[str, float], dict[str, float]]:
        """For one row: how far each term moves μ from the day-ahead μ, and σ once each term is applied."""
        x, z = (pd.DataFrame(terms).iloc[0] for terms in _terms(day_ahead, floor_c, signs, self.sign))
        # floor + β·excess = day-ahead μ + (β − 1)·excess
        moves_c = {name: self.sign * (beta - _CENTRES.get(name, 0.0)) * x[name] for name, beta in self.mean.items()}
        names = sorted(self.scale, key=lambda name: name not in _CENTRES)
        sigmas_c = MIN_SIGMA_C + np.exp(np.cumsum([self.scale[name] * z[name] for name in names]))
        return moves_c, dict(zip(names, sigmas_c.tolist(), strict=True))


def fit_rest_of_day(days: pd.DataFrame, signs: pd.DataFrame, sign: int) -> RestOfDay:
    """`days` has the day-ahead `mu_c` and `sigma_c`, and `floor_c`, `observed_c` and `unit`."""
    mean_terms, scale_terms = _terms(days, days["floor_c"], signs, sign)
    floor, degree = (whole_degrees(sign * days[name], days["unit"]) for name in ("floor_c", "observed_c"))
    edges = np.stack([np.where(degree > floor, degree - 0.5, -np.inf), np.maximum(degree, floor) + 0.5])
    edges_c = np.stack([to_celsius(edge, days["unit"]) for edge in edges]) - sign * days["floor_c"].to_numpy()
    centre = np.array([_CENTRES.get(name, 0.0) for name in (*mean_terms, *scale_terms)])
    best = minimise(_Likelihood(np.stack([*mean_terms.values()]), np.stack([*scale_terms.values()]), edges_c, centre))
    mean, scale = np.split(best.point, [len(mean_terms)])
    return RestOfDay(
        rows=len(days),
        converged=best.converged,
        mean=dict(zip(mean_terms, mean.tolist(), strict=True)),
        scale=dict(zip(scale_terms, scale.tolist(), strict=True)),
        sign=sign,
    )


def _terms(
    day_ahead: pd.DataFrame, floor_c: pd.Series, signs: pd.DataFrame, sign: int
) -> tuple[dict[str, Array], dict[str, Array]]:
    """x and z. The excess is how far the day-ahead forecast lies above the floor."""
    excess_c, sigma_c = sign * (day_ahead["mu_c"].to_numpy() - floor_c.to_numpy()), day_ahead["sigma_c"].to_numpy()
    seen = {str(name): column.to_numpy() for name, column in signs.items()}
    still_expected_c, fallen_c = np.maximum(excess_c, 0), np.maximum(seen["fall"], 0)
    mean_terms = {
        "constant": np.ones(len(signs)),
        "excess": excess_c,
        "positive excess": still_expected_c,
        **seen,
        "log fall": np.log1p(fallen_c),
        # Late in the day, or where little usually comes, the day-ahead forecast says less.
        "excess × log usual rise": excess_c * np.log1p(seen["usual rise"]),
        "excess × day-ahead scale": excess_c * sigma_c,
        "log usual rise": np.log(seen["usual rise"] + _LEAST_RISE_C),
    }
    scale_terms = {
        "unit scale": np.ones(len(signs)),
        "day-ahead scale": np.log(sigma_c),
        "log excess": np.log1p(still_expected_c),
        "log fall": np.log1p(fallen_c),
        "log usual rise": np.log1p(seen["usual rise"]),
    }
    return mean_terms, scale_terms


@dataclass(frozen=True)
class _Likelihood:
    """−Σ ln(F(upper edge) − F(lower edge)) plus a ridge. Terms are [term, row], and edges [2, row] above the floor."""

    mean_terms: Array
    scale_terms: Array
    edges_c: Array
    centre: Array

    def __call__(self, point: Array) -> tuple[float, Array]:
        probability, by_row = self._at(point)
        pull = _RIDGE * (point - self.centre)
        return float(pull @ (point - self.centre) / 2 - np.log(probability).sum()), by_row.sum(axis=1) + pull

    def curvature(self, point: Array) -> Curvature:
        """The outer product of the rows' gradients."""
        return Curvature.of(self._at(point)[1], np.full(len(point), _RIDGE))

    @cached_property
    def _is_open(self) -> Array:
        return np.asarray(np.isinf(self.edges_c))

    def _at(self, point: Array) -> tuple[Array, Array]:
        """Each row's probability, and the [parameter, row] gradient of its loss."""
        mean, scale = np.split(point, [len(self.mean_terms)])
        learned_c = np.exp(np.clip(scale @ self.scale_terms, -10, 10))
        sigma_c = MIN_SIGMA_C + learned_c
        z = np.where(self._is_open, 0, (self.edges_c - mean @ self.mean_terms) / sigma_c)
        (below, above), density = np.where(self._is_open, 0, cdf_and_density(z))
        probability = above - below + _LEAST_PROBABILITY
        by_mu = (density[1] - density[0]) / (sigma_c * probability)
        by_log_scale = (density[1] * z[1] - density[0] * z[0]) * learned_c / (sigma_c * probability)
        return probability, np.vstack([self.mean_terms * by_mu, self.scale_terms * by_log_scale])
