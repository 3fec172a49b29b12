"""Minimising the penalised CRPS with L-BFGS-B and analytic gradients."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import linalg, optimize, sparse

from emos.core.arrays import Array
from emos.distributions.kernels import Family, TabulatedCrps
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
    "scale": 10.0,
}
# Where each source's recent skill sets its weight, the fixed part of it has less to do.
_WEIGHT_RIDGE_BESIDE_SKILL = 2.0
# Parameters are drawn toward zero, except these. Errors grow by about an eighth with each day of age.
_CENTRES = {
    ("variance", "between"): -1.2,
    ("variance", "within"): -1.2,
    ("nu", "nu"): free_nu(8.0),
    ("skill", "power"): 1.5,
    ("scale", "station"): 0.7,
    ("scale", "age"): 0.12,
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


@dataclass(frozen=True)
class Objective:
    """Total CRPS plus ridges, as a function of all free parameters in one vector."""

    layout: Layout
    inputs: Inputs
    observed: Array
    family: Family
    row_weight: Array | float = 1.0
    fixed: tuple[str, ...] = ()

    @cached_property
    def slices(self) -> dict[str, slice]:
        free = {block: len(names) for block, names in self.layout.items() if block not in self.fixed}
        ends = np.cumsum(list(free.values()))
        return {block: slice(end - size, end) for (block, size), end in zip(free.items(), ends, strict=True)}

    @cached_property
    def ridge(self) -> Array:
        ridges = RIDGES | ({"weight": _WEIGHT_RIDGE_BESIDE_SKILL} if "skill" in self.layout else {})
        return np.array([ridges[block] for block in self.slices for _ in self.layout[block]])

    @cached_property
    def centre(self) -> Array:
        return self.point_at({})

    def point_at(self, values: Mapping[tuple[str, str], float]) -> Array:
        """Free parameters by block and name, with those not given at their prior."""
        given = {**_CENTRES, **values}
        return np.array([given.get((block, name), 0.0) for block in self.slices for name in self.layout[block]])

    def unpack(self, point: Array) -> Parameters:
        held = {block: np.zeros(len(self.layout[block])) for block in self.fixed}
        return held | {block: point[part] for block, part in self.slices.items()}

    def row_scores(self, point: Array) -> Array:
        parameters = self.unpack(point)
        prediction = evaluate(parameters, self.inputs)
        z = (self.observed - prediction.mu) / prediction.sigma
        scores: Array = prediction.sigma * TabulatedCrps(_nu(parameters)[0], self.family)(z)[0]
        return scores

    def __call__(self, point: Array) -> tuple[float, Array]:
        parameters = self.unpack(point)
        prediction = evaluate(parameters, self.inputs)
        nu, d_nu = _nu(parameters)
        z = (self.observed - prediction.mu) / prediction.sigma
        score, slope, score_by_nu = TabulatedCrps(nu, self.family)(z)
        weighted_sigma = self.row_weight * prediction.sigma
        by_mu = -self.row_weight * slope
        by_log_sigma = weighted_sigma * (score - z * slope)

        gradients = {block: derivative @ by_mu for block, derivative in prediction.d_mu.items()}
        gradients |= {block: derivative @ by_log_sigma for block, derivative in prediction.d_log_sigma.items()}
        gradients["nu"] = np.array([weighted_sigma @ score_by_nu * d_nu])
        if "site" in self.layout:
            gradients["site"] = np.bincount(self.inputs.site, by_mu, len(self.layout["site"]))
        pull = self.ridge * (point - self.centre)
        value = weighted_sigma @ score + 0.5 * pull @ (point - self.centre)
        return float(value), np.concatenate([gradients[block] for block in self.slices]) + pull

    def curvature(self, point: Array) -> Array:
        """A Gauss-Newton estimate of the Hessian. It only sets the coordinates of the search."""
        parameters = self.unpack(point)
        prediction = evaluate(parameters, self.inputs)
        nu, d_nu = _nu(parameters)
        z = np.clip((self.observed - prediction.mu) / prediction.sigma, -5, 5)
        density = 0.39 * (1 + z**2 / nu) ** (-(nu + 1) / 2)
        root = np.sqrt(2 * self.row_weight * density / prediction.sigma)
        # Each parameter acts by moving the forecast's quantile at the observation.
        moves = {block: (derivative, root) for block, derivative in prediction.d_mu.items()}
        stretch = root * z * prediction.sigma
        moves |= {block: (derivative, stretch) for block, derivative in prediction.d_log_sigma.items()}
        moves["nu"] = (-(z[None] ** 2 + 1) * d_nu / (4 * nu**2), stretch)
        dense = np.vstack([np.multiply(*moves[block]) for block in self.slices if block != "site"])
        hessian = np.diag(self.ridge)
        is_site = np.zeros(len(point), bool)
        if "site" in self.layout:
            is_site[self.slices["site"]] = True
            sites = sparse.csr_array((root, (self.inputs.site, np.arange(len(root)))), (is_site.sum(), len(root)))
            cross = sites @ dense.T
            hessian[np.ix_(is_site, ~is_site)] = cross
            hessian[np.ix_(~is_site, is_site)] = cross.T
            hessian[is_site, is_site] += sites @ root
        hessian[np.ix_(~is_site, ~is_site)] += dense @ dense.T
        return hessian

    def leaving_out(self, rows: Array) -> "Objective":
        return replace(self, row_weight=(~rows).astype(float))


def minimise(
    objective: Objective, start: Array | None = None, *, curvature: Array | None = None, tolerance: float = _TOLERANCE
) -> Optimum:
    """Search in coordinates whitened by the curvature, renewing it every few steps.

    The parameters are nearly collinear, and whitening cuts hundreds of steps to about twenty.
    """
    point = objective.centre if start is None else start
    iterations = 0
    for renewal in range(_MAX_METRICS):
        hessian = objective.curvature(point) if curvature is None or renewal else curvature
        basis = linalg.solve_triangular(np.linalg.cholesky(hessian).T, np.eye(len(point)))

        def whitened(step: Array, origin: Array = point, basis: Array = basis) -> tuple[float, Array]:
            value, gradient = objective(origin + basis @ step)
            return value, gradient @ basis

        options = {"maxiter": _STEPS_PER_METRIC, "gtol": tolerance, "ftol": 0.0}
        result = optimize.minimize(whitened, np.zeros(len(point)), jac=True, method="L-BFGS-B", options=options)
        point, iterations = point + basis @ result.x, iterations + result.nit
        converged = bool(np.abs(result.jac).max() <= tolerance)
        if converged or not result.nit:
            break
    return Optimum(point, converged, iterations)


def _nu(parameters: Parameters) -> tuple[float, float]:
    """ν and its derivative in the free parameter. Other families get a ν that only shapes the search."""
    if "nu" not in parameters:
        return 30.0, 0.0
    free, step = parameters["nu"][0], 1e-5
    return nu_of(free), (nu_of(free + step) - nu_of(free - step)) / (2 * step)
