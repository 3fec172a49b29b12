"""Fitting the model on what was public at a cutoff."""

from dataclasses import replace

import numpy as np
import pandas as pd

from emos.core.arrays import Array
from emos.core.errors import NotEnoughDataError
from emos.core.timeline import count_public, instants, is_public, moment_of, period_start
from emos.features.recipes import Recipe
from emos.features.table import Features
from emos.model.fit import Fit, Level, natural
from emos.model.layout import objective_for
from emos.model.optimise import minimise
from emos.model.validation import forward_validation, weekly_cross_validation

MIN_TRAINING_ROWS = 10
# With this many rows, parameters change slowly.
_SETTLED_ROWS = 5_000
# With this many, a week adds next to nothing to them.
_WEEKLY_ROWS = 100_000


class Trainer:
    """Fits one recipe to one table of features, at any cutoff."""

    def __init__(self, features: Features, recipe: Recipe) -> None:
        days = features.days
        usable = np.flatnonzero(
            days["teaches"].to_numpy() & ~np.isnan(days["observed_c"].to_numpy()) & ~days["disputed"].to_numpy()
        )
        observed_at, site = instants(days["observed_at"]), pd.factorize(days["site"], sort=True)[0]
        usable = usable[np.lexsort((days["lead"].to_numpy()[usable], site[usable], observed_at[usable]))]
        rows = features.rows(days.index[usable])
        for name in ("site", "unit"):
            rows.days[name] = rows.days[name].astype("category")
        self._rows, self._observed_at = rows, observed_at[usable]
        self._recipe = recipe
        self._refits: dict[np.datetime64, Fit] = {}
        self._levels: dict[np.datetime64, tuple[Level, ...]] = {}

    def rows_known(self, cutoff: np.datetime64) -> int:
        return int(is_public(self._observed_at, cutoff).sum())

    def can_fit(self, cutoff: np.datetime64) -> bool:
        return self.rows_known(cutoff) >= MIN_TRAINING_ROWS

    def landmarks(self, cutoffs: Array) -> Array:
        """For each, the last of a few fixed dates: every fortnight, or every twelve weeks once the fit has settled."""
        rare, frequent = (period_start(cutoffs, days) for days in (84, 14))
        return np.where(count_public(self._observed_at, rare) >= _SETTLED_ROWS, rare, frequent)

    def landmark(self, cutoff: np.datetime64) -> np.datetime64:
        landmark: np.datetime64 = self.landmarks(np.array([cutoff]))[0]
        return landmark

    def fit(self, cutoff: np.datetime64, near: Fit | None = None) -> Fit:
        """The search starts from `near`, an earlier fit, where there is one."""
        if not self.can_fit(cutoff):
            raise NotEnoughDataError(f"A fit needs {MIN_TRAINING_ROWS} days with a forecast and an observation.")
        levels, rows = self._levels_at(cutoff), self._known(cutoff)
        adopted = {str(level.name) for level in levels if level.adopted} | (
            {"L1"} if self._recipe.is_adaptive else set()
        )
        objective = objective_for(rows, self._recipe, adopted)
        if levels and levels[-1].ridge:
            objective = replace(objective, site_ridge=levels[-1].ridge)
        optimum = minimise(objective, objective.point_at(near.free_parameters()) if near else None)
        scores, lead = objective.row_scores(optimum.point), rows.days["lead"].to_numpy()
        dates = instants(rows.days["date"])
        parameters = objective.unpack(optimum.point)
        return Fit(
            recipe=self._recipe,
            cutoff=moment_of(cutoff),
            first_date=moment_of(dates.min()).date(),
            last_date=moment_of(dates.max()).date(),
            rows=len(rows),
            levels=levels,
            converged=optimum.converged,
            iterations=optimum.iterations,
            training_crps_c={int(one): scores[lead == one].mean() for one in np.unique(lead)},
            parameters={
                block: dict(zip(names, natural(block, parameters[block]).tolist(), strict=True))
                for block, names in objective.layout.items()
            },
        )

    def refit(self, cutoff: np.datetime64) -> Fit:
        """From its landmark's fit. Yesterday's would be nearer, but would tie it to where a replay began."""
        if self.rows_known(monday := period_start(cutoff, 7)) >= _WEEKLY_ROWS:
            cutoff = monday
        if cutoff not in self._refits:
            landmark = self.landmark(cutoff)
            near = self.refit(landmark) if landmark < cutoff and self.can_fit(landmark) else None
            self._refits[cutoff] = self.fit(cutoff, near)
        return self._refits[cutoff]

    def _known(self, cutoff: np.datetime64) -> Features:
        return self._rows.head(self.rows_known(cutoff))

    def _levels_at(self, cutoff: np.datetime64) -> tuple[Level, ...]:
        """`classic` chooses them each Monday, and the adaptive recipe at its landmarks."""
        adaptive = self._recipe.is_adaptive
        when = self.landmark(cutoff) if adaptive else period_start(cutoff, 7)
        if when not in self._levels:
            validate = forward_validation if adaptive else weekly_cross_validation
            self._levels[when] = validate(self._known(when), self._recipe, when)
        return self._levels[when]
