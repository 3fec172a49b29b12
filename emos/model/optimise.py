"""Minimising the penalised CRPS with L-BFGS-B and analytic gradients."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np
from scipy import optimize, sparse

from emos.core.arrays import Array
from emos.distributions.kernels import Family, TabulatedCrps
from emos.model.curvature import Curvature
from emos.model.equations import Evaluation, Inputs, Layout, Parameters, evaluate, free_nu, nu_of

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
# So many rows' intermediate arrays stay in the processor's cache.
_ROWS_AT_A_TIME = 12_000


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
    row_weight: Array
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

    def batches(self, parameters: Parameters) -> Iterator[tuple[slice, Evaluation, Array]]:
        """Some rows at a time, their forecasts, and their standardised errors."""
        for start in range(0, len(self.observed), _ROWS_AT_A_TIME):
            rows = slice(start, start + _ROWS_AT_A_TIME)
            prediction = evaluate(parameters, self.inputs[rows])
            yield rows, prediction, (self.observed[rows] - prediction.mu) / prediction.sigma

    def row_scores(self, point: Array) -> Array:
        parameters = self.unpack(point)
        crps = TabulatedCrps(nu_and_slope(parameters)[0], self.family)
        return np.concatenate([prediction.sigma * crps(z)[0] for _, prediction, z in self.batches(parameters)])

    def mean_score(self, scores: Array, rows: Array) -> float:
        """Of the marked rows' `scores`, weighted as in training."""
        return float(np.average(scores, weights=self.row_weight[rows]))

    def __call__(self, point: Array) -> tuple[float, Array]:
        parameters = self.unpack(point)
        nu, d_nu = nu_and_slope(parameters)
        crps = TabulatedCrps(nu, self.family)
        gradient = self.ridge * (point - self.centre)
        value, by_mu = 0.5 * gradient @ (point - self.centre), np.empty(len(self.observed))
        for rows, prediction, z in self.batches(parameters):
            score, slope, score_by_nu = crps(z)
            weighted_sigma = self.row_weight[rows] * prediction.sigma
            by_mu[rows] = -self.row_weight[rows] * slope
            by_log_sigma = weighted_sigma * (score - z * slope)

            parts = {block: derivative @ by_mu[rows] for block, derivative in prediction.d_mu.items()}
            parts |= {block: derivative @ by_log_sigma for block, derivative in prediction.d_log_sigma.items()}
            parts["nu"] = weighted_sigma @ score_by_nu * d_nu
            for block in self._shared_blocks:
                gradient[self.slices[block]] += parts[block]
            value += weighted_sigma @ score
        if "site" in self.layout:
            gradient[self.slices["site"]] += (self._by_site(by_mu) @ self.inputs.site_terms.T).ravel()
        return float(value), gradient

    def curvature(self, point: Array) -> Curvature:
        """A Gauss-Newton estimate of the Hessian. It only sets the coordinates of the search."""
        parameters = self.unpack(point)
        nu, d_nu = nu_and_slope(parameters)
        root = np.empty(len(self.observed))
        shared = np.empty((self.slices[self._shared_blocks[-1]].stop, len(root)), order="F")
        for rows, prediction, z in self.batches(parameters):
            z = np.clip(z, -5, 5)
            density = 0.39 * (1 + z**2 / nu) ** (-(nu + 1) / 2)
            root[rows] = np.sqrt(2 * self.row_weight[rows] * density / prediction.sigma)
            # Each parameter acts by moving the forecast's quantile at the observation.
            moves = {block: (derivative, root[rows]) for block, derivative in prediction.d_mu.items()}
            stretch = root[rows] * z * prediction.sigma
            moves |= {block: (derivative, stretch) for block, derivative in prediction.d_log_sigma.items()}
            moves["nu"] = (-(z[None] ** 2 + 1) * d_nu / (4 * nu**2), stretch)
            shared[:, rows] = np.vstack([np.multiply(*moves[block]) for block in self._shared_blocks])
        if "site" not in self.layout:
            return Curvature.of(shared, self.ridge)
        return Curvature.of(shared, self.ridge, self.inputs.site_terms * root, self.rows_of_site)

    @cached_property
    def rows_of_site(self) -> list[Array]:
        if "site" not in self.layout:
            return []
        marks = self._by_site(np.ones(len(self.observed))).tocsr()
        return np.split(marks.indices, marks.indptr[1:-1])

    @cached_property
    def _shared_blocks(self) -> list[str]:
        return [block for block in self.slices if block != "site"]

    def _by_site(self, values: Array) -> sparse.csc_array:
        """[site, row], with each row's value at its own site."""
        sites = len(self.layout["site"]) // len(self.inputs.site_terms)
        return sparse.csc_array((values, self.inputs.site, np.arange(len(values) + 1)), (sites, len(values)))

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
