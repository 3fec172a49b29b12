"""Choosing the model's levels on days that the parameters have not seen."""

import numpy as np

from emos.core.arrays import Array
from emos.core.timeline import DAY, instants, moment_of, period_start
from emos.distributions.kernels import TabulatedCrps
from emos.features.recipes import Recipe
from emos.features.table import Features
from emos.model.fit import Level
from emos.model.layout import objective_for, with_only
from emos.model.optimise import Objective, minimise, nu_and_slope

_VALIDATION_WEEKS, _MIN_VALIDATION_WEEKS = 12, 3
# Held-out scores settle long before the parameters do.
_TOLERANCE = 3e-2
_HELD_OUT_SHARE, _MOST_HELD_OUT = 0.5, 364 * DAY
_FORWARD_STEPS = 6
# In °C of total CRPS, as the other ridges are.
_SITE_RIDGES = (100.0, 200.0, 400.0, 800.0, 1_600.0)
_SPARED_GAIN = 0.2
# The mean curvature of the CRPS in μ is about this ÷ σ.
_CURVATURE = 0.53


def weekly_cross_validation(rows: Features, recipe: Recipe, monday: np.datetime64) -> tuple[Level, ...]:
    """Try each level on top of those already adopted, leaving out one recent week at a time."""
    week = period_start(instants(rows.days["date"]), 7)
    folds = [week == start for start in np.unique(week[week >= monday - _VALIDATION_WEEKS * 7 * DAY])]
    if len(folds) < _MIN_VALIDATION_WEEKS:
        return ()
    # A level has nothing to gain where there is one lead, or one site.
    tried = {name for name, group in (("L1", "lead"), ("L2", "site")) if rows.days[group].nunique() > 1}
    adopted: set[str] = set()
    if tried:
        fullest = objective_for(rows, recipe, tried)
        best = _cross_validated(with_only(fullest, adopted), folds)
    levels = []
    for name in ("L1", "L2"):
        gain = best - _cross_validated(with_only(fullest, adopted | {name}), folds) if name in tried else 0.0
        if gain > 0:
            adopted, best = adopted | {name}, best - gain
        levels.append(Level(name=name, adopted=gain > 0, gain_c=gain, decided_on=moment_of(monday).date()))
    return tuple(levels)


def forward_validation(rows: Features, recipe: Recipe, cutoff: np.datetime64) -> tuple[Level, ...]:
    """Fit on the earlier days and score on the later. L1 is always kept, and L2 gets the ridge that scores best."""
    dates = instants(rows.days["date"])
    if not len(dates) or np.ptp(dates) < 2 * _MIN_VALIDATION_WEEKS * 7 * DAY:
        return ()
    later = dates > dates.max() - min(_HELD_OUT_SHARE * np.ptp(dates), _MOST_HELD_OUT)
    fullest = objective_for(rows, recipe, ("L1", "L2"))
    everywhere, by_lead = with_only(fullest, ()), with_only(fullest, ("L1",))
    shared = minimise(everywhere.leaving_out(later), tolerance=_TOLERANCE).point
    point = minimise(by_lead.leaving_out(later), by_lead.point_at(everywhere.named(shared)), tolerance=_TOLERANCE).point
    at_l0 = everywhere.mean_score(everywhere.row_scores(shared)[later], later)
    at_l1 = by_lead.mean_score(by_lead.row_scores(point)[later], later)
    decided_on = moment_of(cutoff).date()
    levels = [Level(name="L1", adopted=True, gain_c=at_l0 - at_l1, decided_on=decided_on)]
    if "station" in recipe.parts:
        scores = _site_ridge_scores(by_lead, point, fullest, dates, later)
        # The best of several flatters, so the strongest ridge that keeps most of its gain is taken.
        best = min(scores.values())
        ridge = max(one for one, score in scores.items() if score <= best + _SPARED_GAIN * max(at_l1 - best, 0))
        gain = at_l1 - scores[ridge]
        levels.append(Level(name="L2", adopted=gain > 0, gain_c=gain, decided_on=decided_on, ridge=ridge))
    return tuple(levels)


def _site_ridge_scores(
    above: Objective, point: Array, own: Objective, dates: Array, later: Array
) -> dict[float, float]:
    """The mean CRPS of the `later` rows for each ridge, walking forward through them in a few steps.

    Each step fits the sites' coefficients on all earlier days, by one Newton step from the levels above:

        δ = (Σ c·x·xᵀ + ridge·I)⁻¹ Σ g·x,    with g = 2F(z) − 1 and c the curvature of the CRPS in μ
    """
    parameters = above.unpack(point)
    crps = TabulatedCrps(nu_and_slope(parameters)[0], above.family)
    sigma, z = np.hstack([(fitted.sigma, z) for _, fitted, z in above.batches(parameters)])
    pull, curvature = above.row_weight * crps(z)[1], above.row_weight * _CURVATURE / sigma
    starts = dates[later].min() + np.arange(_FORWARD_STEPS) * np.ptp(dates[later]) / _FORWARD_STEPS
    step = np.searchsorted(starts, dates, side="right")

    # [ridge, row]
    moves = np.zeros((len(_SITE_RIDGES), len(z)))
    ridges = np.multiply.outer(_SITE_RIDGES, np.eye(len(own.inputs.site_terms)))
    for of_site in own.rows_of_site:
        gram, moment = np.zeros_like(ridges[0]), np.zeros(len(ridges[0]))
        for number in range(_FORWARD_STEPS + 1):
            rows = of_site[step[of_site] == number]
            terms = own.inputs.site_terms[:, rows]
            moves[:, rows] = np.linalg.solve(gram + ridges, moment) @ terms
            gram, moment = gram + (terms * curvature[rows]) @ terms.T, moment + terms @ pull[rows]
    sigma = sigma[later]
    return {
        ridge: above.mean_score(sigma * crps(z[later] - move[later] / sigma)[0], later)
        for ridge, move in zip(_SITE_RIDGES, moves, strict=True)
    }


def _cross_validated(objective: Objective, folds: list[Array]) -> float:
    everything = minimise(objective, tolerance=_TOLERANCE).point
    curvature = objective.curvature(everything)
    scores = []
    for fold in folds:
        rest = minimise(objective.leaving_out(fold), everything, curvature=curvature, tolerance=_TOLERANCE)
        scores.append(objective.row_scores(rest.point)[fold])
    return float(np.concatenate(scores).mean())
