"""Minimising the penalised CRPS with L-BFGS-B and analytic gradients."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np
from scipy import optimize, sparse

from emos.core.arrays import Array
from emos.distributions.kernels import Family, TabulatedCrps
from emos.model.curvature import Curvature
from emos.model.equations import Inputs, Layout, Parameters, evaluate, free_nu, nu_of

# Each block's ridge, in °C of total CRPS. One day's row carries a curvature of about 0.5, so a
# ridge of 10 weighs as much as 20 days.
RIDGES = {
    "intercept": 1.0,
    "weight": 0.1,
    "offset": 0.5,
    "site": 20.0,
    "variance": 0.2,
    "lead_variance": 1.0,
    "nu": 0.2,
    "skill": 5.0,
    "mean": 50.0,
    "scale": 4.0,
}
# Where each source's recent skill sets its weight, the fixed part of it has less to do.
_WEIGHT_RIDGE_BESIDE_SKILL = 8.0
# Parameters are drawn toward zero, except these.
_CENTRES = {
    ("variance", "between"): -1.2,
    ("variance", "within"): -1.2,
    ("nu", "nu"): free_nu(8.0),
    ("skill", "power"): 1.5,
    ("scale", "station"): 0.7,
}

# In coordinates where the curvature is one, this gradient is a hundredth of a standard error.
_TOLERANCE = 1e-2
_STEPS_PER_METRIC = 8
_MAX_METRICS = 25


@dataclass(frozen=True)
class Optimum:
    point: Array
    converged: bool
    iterations: int


class Smooth(Protocol):
    """A function to minimise, which gives its value and gradient."""

    @property
    def centre(self) -> Array: ...

    def __call__(self, point: Array) -> tuple[float, Array]: ...

    def curvature(self, point: Array) -> Curvature: ...


@dataclass(frozen=True)
class Objective:
    """Total CRPS plus ridges, as a function of all free parameters in one vector."""

    layout: Layout
    inputs: Inputs
    observed: Array
    family: Family
    row_weight: Array | float = 1.0
    fixed: tuple[str, ...] = ()
    site_ridge: float = RIDGES["site"]

    @cached_property
    def slices(self) -> dict[str, slice]:
        free = {block: len(names) for block, names in self.layout.items() if block not in self.fixed}
        ends = np.cumsum(list(free.values()))
        return {block: slice(end - size, end) for (block, size), end in zip(free.items(), ends, strict=True)}

    @cached_property
    def ridge(self) -> Array:
        ridges = (
            RIDGES
            | {"site": self.site_ridge}
            | ({"weight": _WEIGHT_RIDGE_BESIDE_SKILL} if "skill" in self.layout else {})
        )
        return np.array([ridges[block] for block in self.slices for _ in self.layout[block]])

    @cached_property
    def centre(self) -> Array:
        return self.point_at({})

    def point_at(self, values: Mapping[tuple[str, str], float]) -> Array:
        """Free parameters by block and name, with those not given at their prior."""
        given = {**_CENTRES, **values}
        return np.array([given.get((block, name), 0.0) for block in self.slices for name in self.layout[block]])

    def named(self, point: Array) -> dict[tuple[str, str], float]:
        """The inverse of `point_at`."""
        return dict(zip(((block, name) for block in self.slices for name in self.layout[block]), point, strict=True))

    def unpack(self, point: Array) -> Parameters:
        held = {block: np.zeros(len(self.layout[block])) for block in self.fixed}
        return held | {block: point[part] for block, part in self.slices.items()}

    def row_scores(self, point: Array) -> Array:
        parameters = self.unpack(point)
        prediction = evaluate(parameters, self.inputs)
        z = (self.observed - prediction.mu) / prediction.sigma
        scores: Array = prediction.sigma * TabulatedCrps(nu_and_slope(parameters)[0], self.family)(z)[0]
        return scores

    def mean_score(self, scores: Array, rows: Array) -> float:
        """Of the marked rows' `scores`, weighted as in training."""
        return float(np.average(scores, weights=np.broadcast_to(self.row_weight, len(rows))[rows]))

    def __call__(self, point: Array) -> tuple[float, Array]:
        parameters = self.unpack(point)
        prediction = evaluate(parameters, self.inputs)
        nu, d_nu = nu_and_slope(parameters)
        z = (self.observed - prediction.mu) / prediction.sigma
        score, slope, score_by_nu = TabulatedCrps(nu, self.family)(z)
        weighted_sigma = self.row_weight * prediction.sigma
        by_mu = -self.row_weight * slope
        by_log_sigma = weighted_sigma * (score - z * slope)

        gradients = {block: derivative @ by_mu for block, derivative in prediction.d_mu.items()}
        gradients |= {block: derivative @ by_log_sigma for block, derivative in prediction.d_log_sigma.items()}
        gradients["nu"] = np.array([weighted_sigma @ score_by_nu * d_nu])
        if "site" in self.layout:
            gradients["site"] = (self._rows_of_site @ (self.inputs.site_terms * by_mu).T).ravel()
        pull = self.ridge * (point - self.centre)
        value = weighted_sigma @ score + 0.5 * pull @ (point - self.centre)
        return float(value), np.concatenate([gradients[block] for block in self.slices]) + pull

    def curvature(self, point: Array) -> Curvature:
        """A Gauss-Newton estimate of the Hessian. It only sets the coordinates of the search."""
        parameters = self.unpack(point)
        prediction = evaluate(parameters, self.inputs)
        nu, d_nu = nu_and_slope(parameters)
        z = np.clip((self.observed - prediction.mu) / prediction.sigma, -5, 5)
        density = 0.39 * (1 + z**2 / nu) ** (-(nu + 1) / 2)
        root = np.sqrt(2 * self.row_weight * density / prediction.sigma)
        # Each parameter acts by moving the forecast's quantile at the observation.
        moves = {block: (derivative, root) for block, derivative in prediction.d_mu.items()}
        stretch = root * z * prediction.sigma
        moves |= {block: (derivative, stretch) for block, derivative in prediction.d_log_sigma.items()}
        moves["nu"] = (-(z[None] ** 2 + 1) * d_nu / (4 * nu**2), stretch)
        shared = np.vstack([np.multiply(*moves[block]) for block in self.slices if block != "site"])
        if "site" not in self.layout:
            return Curvature.of(shared, self.ridge)
        by_site = np.split(self._rows_of_site.indices, self._rows_of_site.indptr[1:-1])
        return Curvature.of(shared, self.ridge, self.inputs.site_terms * root, by_site)

    @cached_property
    def _rows_of_site(self) -> sparse.csr_array:
        """[site, row], with a 1 where the row is the site's."""
        rows, sites = len(self.observed), len(self.layout["site"]) // len(self.inputs.site_terms)
        known = np.flatnonzero(self.inputs.site < sites)
        return sparse.csr_array((np.ones(len(known)), (self.inputs.site[known], known)), (sites, rows))

    def leaving_out(self, rows: Array) -> "Objective":
        return replace(self, row_weight=self.row_weight * ~rows)


def minimise(
    objective: Smooth, start: Array | None = None, *, curvature: Curvature | None = None, tolerance: float = _TOLERANCE
) -> Optimum:
    """Search in coordinates whitened by the curvature, renewing it every few steps.

    The parameters are nearly collinear, and whitening cuts hundreds of steps to about twenty.
    """
    point = objective.centre if start is None else start
    iterations = 0
    for renewal in range(_MAX_METRICS):
        hessian = objective.curvature(point) if curvature is None or renewal else curvature

        def whitened(step: Array, origin: Array = point, hessian: Curvature = hessian) -> tuple[float, Array]:
            value, gradient = objective(origin + hessian.unwhitened(step))
            return value, hessian.whitened(gradient)

        options = {"maxiter": _STEPS_PER_METRIC, "gtol": tolerance, "ftol": 0.0}
        result = optimize.minimize(whitened, np.zeros(len(point)), jac=True, method="L-BFGS-B", options=options)
        point, iterations = point + hessian.unwhitened(result.x), iterations + result.nit
        converged = bool(np.abs(result.jac).max() <= tolerance)
        if converged or not result.nit:
            break
    return Optimum(point, converged, iterations)


def nu_and_slope(parameters: Parameters) -> tuple[float, float]:
    """ν and its derivative in the free parameter. Other families get a ν that only shapes the search."""
    if "nu" not in parameters:
        return 30.0, 0.0
    free, step = parameters["nu"][0], 1e-5
    return nu_of(free), (nu_of(free + step) - nu_of(free - step)) / (2 * step)
