"""Fitting the model on what was public at a cutoff, and choosing its levels."""

from dataclasses import replace

import numpy as np
import pandas as pd

from emos.core.arrays import Array
from emos.core.errors import NotEnoughDataError
from emos.core.timeline import DAY, instants, is_public, moment_of
from emos.core.units import from_celsius
from emos.features.recipes import Recipe
from emos.model.equations import VARIANCE_TERMS, Inputs, named
from emos.model.fit import Fit, Level, natural
from emos.model.optimise import Objective, minimise

MIN_TRAINING_ROWS = 10
# Kinds of column that explain a forecast, and do not enter it.
DESCRIPTIVE = ("bias", "shift", "raw", "raw_variance", "age_hours", "set_aside")
_VALIDATION_WEEKS = 12
_MIN_VALIDATION_WEEKS = 3
# Held-out scores settle long before the parameters do.
_VALIDATION_TOLERANCE = 3e-2
_DEGREE_C = {"C": 1.0, "F": 1 / 1.8}
_MOSTLY_WHOLE = 0.8
_A_MONDAY = np.datetime64("1970-01-05", "us")


def period_start(moments: Array, days: int) -> Array:
    """The start, at 00:00 UTC, of each instant's period. Periods of whole weeks begin on Mondays."""
    starts: Array = _A_MONDAY + (moments - _A_MONDAY) // (days * DAY) * (days * DAY)
    return starts


class Trainer:
    """Fits one recipe to one table of predictors, at any cutoff."""

    def __init__(self, predictors: pd.DataFrame, recipe: Recipe) -> None:
        observed = predictors[predictors["observed_c"].notna() & ~predictors["disputed"]]
        unused = [column for column in observed if column.partition(":")[0] in DESCRIPTIVE]
        self._rows = observed.drop(columns=unused).sort_values(["observed_at", "site", "lead"], ignore_index=True)
        self._observed_at = instants(self._rows["observed_at"])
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
        # The adaptive predictors leave nothing for a station's intercept to do.
        adopted = {"L1"} if self._recipe.is_adaptive else {str(level.name) for level in levels if level.adopted}
        objective = objective_for(rows, self._recipe, adopted)
        optimum = minimise(objective, objective.point_at(near.free_parameters()) if near else None)
        scores = pd.Series(objective.row_scores(optimum.point)).groupby(rows["lead"].to_numpy()).mean()
        parameters = objective.unpack(optimum.point)
        return Fit(
            recipe=self._recipe,
            cutoff=moment_of(cutoff),
            first_date=rows["date"].min().date(),
            last_date=rows["date"].max().date(),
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

    def _known(self, cutoff: np.datetime64) -> pd.DataFrame:
        return self._rows.iloc[: self.rows_known(cutoff)]

    def _validate(self, monday: np.datetime64) -> tuple[Level, ...]:
        """Try each level on top of those already adopted, leaving out one recent week at a time."""
        rows = self._known(monday)
        week = period_start(instants(rows["date"]), 7)
        folds = [week == start for start in np.unique(week[week >= monday - _VALIDATION_WEEKS * 7 * DAY])]
        if len(folds) < _MIN_VALIDATION_WEEKS:
            return ()
        adopted: set[str] = set()
        best = _held_out_crps(objective_for(rows, self._recipe, adopted), folds)
        levels = []
        for name, group in (("L1", "lead"), ("L2", "site")):
            gain = 0.0
            if rows[group].nunique() > 1:
                gain = best - _held_out_crps(objective_for(rows, self._recipe, adopted | {name}), folds)
            if gain > 0:
                adopted, best = adopted | {name}, best - gain
            levels.append(Level(name=name, adopted=gain > 0, gain_c=gain, decided_on=moment_of(monday).date()))
        return tuple(levels)


def objective_for(rows: pd.DataFrame, recipe: Recipe, levels: set[str]) -> Objective:
    sources = tuple(name for name in named(rows, "forecast") if rows[f"forecast:{name}"].notna().any())
    leads = sorted(rows["lead"].unique())
    layout = {
        "intercept": ("a",),
        "weight": sources,
        # Without debiasing, these keep a missing source from shifting the mean.
        "offset": sources if recipe.debias == "none" else (),
        "skill": ("power",) if named(rows, "skill") else (),
        "mean": named(rows, "mean"),
        "site": tuple(sorted(rows["site"].unique())) if "L2" in levels else (),
        "variance": VARIANCE_TERMS,
        "lead_variance": tuple(f"{lead}/{term}" for lead in leads for term in VARIANCE_TERMS if "L1" in levels),
        "scale": named(rows, "scale"),
        "nu": ("nu",) if recipe.family == "t" else (),
    }
    layout = {block: names for block, names in layout.items() if names}
    fixed = () if recipe.learn_weights else ("weight",)
    inputs, observed = Inputs.of(rows, layout), rows["observed_c"].to_numpy()
    if "rounding" in recipe.parts:
        inputs = replace(inputs, absence_variance=inputs.absence_variance + _rounding_variance(rows, observed))
    return Objective(layout, inputs, observed, recipe.family, fixed=fixed)


def _rounding_variance(rows: pd.DataFrame, observed: Array) -> Array:
    """Whole-degree observations scatter more than the temperature does, and bins add that again.

    So it is allowed for in training, and left out of the forecast. A maximum that has probably
    been reported already has no rounding left to come. The variance is step² ÷ 12, where the step is
    a degree of the unit that the site's whole series is rounded to, and 0 if it is not rounded. A
    single value says nothing: 50 °F is 10 °C.
    """
    whole = pd.DataFrame({unit: _is_whole(from_celsius(observed, unit)) for unit in _DEGREE_C})
    usually = whole.groupby(rows["site"].to_numpy()).transform("mean") >= _MOSTLY_WHOLE
    in_own_unit = [usually[unit].to_numpy() & (rows["unit"] == unit).to_numpy() for unit in _DEGREE_C]
    step_c = np.select([*in_own_unit, *usually.to_numpy().T], [*_DEGREE_C.values()] * 2, 0)
    return np.asarray(np.where(rows["floor_c"].isna(), step_c**2 / 12, 0))


def _is_whole(degrees: Array) -> Array:
    return np.asarray(np.abs(degrees - np.round(degrees)) < 1e-6)


def _held_out_crps(objective: Objective, folds: list[Array]) -> float:
    everything = minimise(objective, tolerance=_VALIDATION_TOLERANCE).point
    curvature = objective.curvature(everything)
    scores = []
    for fold in folds:
        rest = minimise(objective.leaving_out(fold), everything, curvature=curvature, tolerance=_VALIDATION_TOLERANCE)
        scores.append(objective.row_scores(rest.point)[fold])
    return float(np.concatenate(scores).mean())
