"""Fitting the model on what was public at a cutoff, and choosing its levels."""

from dataclasses import replace

import numpy as np
import pandas as pd

from emos.core.arrays import Array
from emos.core.errors import NotEnoughDataError
from emos.core.timeline import DAY, instants, is_public, moment_of, period_start
from emos.core.units import from_celsius
from emos.features.recipes import Recipe
from emos.features.table import Features
from emos.model.equations import VARIANCE_TERMS, Inputs
from emos.model.fit import Fit, Level, natural
from emos.model.optimise import Objective, minimise

MIN_TRAINING_ROWS = 10
_VALIDATION_WEEKS = 12
_MIN_VALIDATION_WEEKS = 3
# Held-out scores settle long before the parameters do.
_VALIDATION_TOLERANCE = 3e-2
_DEGREE_C = {"C": 1.0, "F": 1 / 1.8}
_MOSTLY_WHOLE = 0.8


class Trainer:
    """Fits one recipe to one table of features, at any cutoff."""

    def __init__(self, features: Features, recipe: Recipe) -> None:
        days = features.days
        usable = days[days["observed_c"].notna() & ~days["disputed"]].sort_values(["observed_at", "site", "lead"])
        self._rows = features.rows(usable.index)
        self._rows = replace(self._rows, days=usable.astype({"site": "category", "unit": "category"}))
        self._observed_at = instants(usable["observed_at"])
        self._recipe = recipe
        self._levels: dict[np.datetime64, tuple[Level, ...]] = {}

    def rows_known(self, cutoff: np.datetime64) -> int:
        return int(is_public(self._observed_at, cutoff).sum())

    def can_fit(self, cutoff: np.datetime64) -> bool:
        return self.rows_known(cutoff) >= MIN_TRAINING_ROWS

    def fit(self, cutoff: np.datetime64, near: Fit | None = None) -> Fit:
        """The search starts from `near`, an earlier fit, where there is one."""
        if not self.can_fit(cutoff):
            raise NotEnoughDataError(f"A fit needs {MIN_TRAINING_ROWS} days with a forecast and an observation.")
        monday = period_start(np.array([cutoff]), 7)[0]
        if monday not in self._levels:
            self._levels[monday] = () if self._recipe.is_adaptive else self._validate(monday)
        levels = self._levels[monday]
        rows = self._known(cutoff)
        # The adaptive features leave nothing for a station's intercept to do.
        adopted = {"L1"} if self._recipe.is_adaptive else {str(level.name) for level in levels if level.adopted}
        objective = objective_for(rows, self._recipe, adopted)
        optimum = minimise(objective, objective.point_at(near.free_parameters()) if near else None)
        scores = pd.Series(objective.row_scores(optimum.point)).groupby(rows.days["lead"].to_numpy()).mean()
        parameters = objective.unpack(optimum.point)
        return Fit(
            recipe=self._recipe,
            cutoff=moment_of(cutoff),
            first_date=rows.days["date"].min().date(),
            last_date=rows.days["date"].max().date(),
            rows=len(rows),
            levels=levels,
            converged=optimum.converged,
            iterations=optimum.iterations,
            training_crps_c=scores.to_dict(),
            parameters={
                block: dict(zip(names, natural(block, parameters[block]).tolist(), strict=True))
                for block, names in objective.layout.items()
            },
        )

    def _known(self, cutoff: np.datetime64) -> Features:
        return self._rows.head(self.rows_known(cutoff))

    def _validate(self, monday: np.datetime64) -> tuple[Level, ...]:
        """Try each level on top of those already adopted, leaving out one recent week at a time."""
        rows = self._known(monday)
        week = period_start(instants(rows.days["date"]), 7)
        folds = [week == start for start in np.unique(week[week >= monday - _VALIDATION_WEEKS * 7 * DAY])]
        if len(folds) < _MIN_VALIDATION_WEEKS:
            return ()
        adopted: set[str] = set()
        best = _held_out_crps(objective_for(rows, self._recipe, adopted), folds)
        levels = []
        for name, group in (("L1", "lead"), ("L2", "site")):
            gain = 0.0
            if rows.days[group].nunique() > 1:
                gain = best - _held_out_crps(objective_for(rows, self._recipe, adopted | {name}), folds)
            if gain > 0:
                adopted, best = adopted | {name}, best - gain
            levels.append(Level(name=name, adopted=gain > 0, gain_c=gain, decided_on=moment_of(monday).date()))
        return tuple(levels)


def objective_for(rows: Features, recipe: Recipe, levels: set[str]) -> Objective:
    """L1 gives each lead its own variances, and L2 each site an intercept."""
    days = rows.days
    sources = tuple(sorted(rows.corrected_c.columns[~np.isnan(rows.corrected_c.to_numpy()).all(axis=0)]))
    leads = sorted(days["lead"].unique())
    layout = {
        "intercept": ("a",),
        "weight": sources,
        # Without debiasing, these keep a missing source from shifting the mean.
        "offset": sources if recipe.debias == "none" else (),
        "skill": ("power",) if "skill" in recipe.parts else (),
        "mean": tuple(sorted(rows.mean_terms)),
        "site": tuple(sorted(days["site"].unique())) if "L2" in levels else (),
        "variance": VARIANCE_TERMS,
        "lead_variance": tuple(f"{lead}/{term}" for lead in leads for term in VARIANCE_TERMS if "L1" in levels),
        "scale": tuple(sorted(rows.scale_terms)),
        "nu": ("nu",) if recipe.family == "t" else (),
    }
    layout = {block: names for block, names in layout.items() if names}
    inputs = Inputs.of(rows, layout)
    if "rounding" in recipe.parts:
        inputs = replace(inputs, absence_variance=inputs.absence_variance + rounding_variance(days))
    fixed = () if recipe.learn_weights else ("weight",)
    return Objective(layout, inputs, days["observed_c"].to_numpy(), recipe.family, fixed=fixed)


def rounding_variance(days: pd.DataFrame) -> Array:
    """step² ÷ 12, where the step is a degree of the unit that the site's series is rounded to, or 0 if it is not.

    Whole-degree observations scatter more than the temperature does, and bins add that again. So it
    is allowed for in training, and left out of the forecast. A single value says nothing of its unit,
    since 50 °F is 10 °C. A maximum that has probably been reported already has no rounding left to come.
    """
    site, step_c = pd.factorize(days["site"])[0], np.zeros(len(days))
    for unit, degree_c in _DEGREE_C.items():
        degrees = from_celsius(days["observed_c"], unit)
        share_whole = np.bincount(site, np.abs(degrees - np.round(degrees)) < 1e-6) / np.bincount(site)
        # A series that is whole in both units is in its market's.
        step_c[(share_whole[site] >= _MOSTLY_WHOLE) & ((step_c == 0) | (days["unit"] == unit).to_numpy())] = degree_c
    return np.where(days["floor_c"].isna(), step_c**2 / 12, 0)


def _held_out_crps(objective: Objective, folds: list[Array]) -> float:
    everything = minimise(objective, tolerance=_VALIDATION_TOLERANCE).point
    curvature = objective.curvature(everything)
    scores = []
    for fold in folds:
        rest = minimise(objective.leaving_out(fold), everything, curvature=curvature, tolerance=_VALIDATION_TOLERANCE)
        scores.append(objective.row_scores(rest.point)[fold])
    return float(np.concatenate(scores).mean())
