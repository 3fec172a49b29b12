"""A fitted model: readable data that can be saved, loaded and applied."""

import datetime as dt
import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, Field

from emos.core.arrays import Array
from emos.features.recipes import Recipe
from emos.features.table import Features
from emos.model import equations
from emos.model.rest_of_day import RestOfDay


class Level(BaseModel):
    """One validation's verdict. `gain_c` is the fall in mean held-out CRPS, and `ridge` the shrinkage chosen."""

    name: Literal["L1", "L2"]
    adopted: bool
    gain_c: float
    decided_on: dt.date
    ridge: float | None = None


@dataclass(frozen=True)
class Prediction:
    """By row: `mu_c`, `sigma_c` and `nu`; each source's weight; and the named terms that sum to μ."""

    parameters: pd.DataFrame
    weights: pd.DataFrame
    terms_c: pd.DataFrame


class Fit(BaseModel):
    """`parameters` are on their natural scales: weights sum to one and variances are positive."""

    model_config = ConfigDict(frozen=True)

    version: Literal[1] = 1
    recipe: Recipe = Field(repr=False)
    cutoff: dt.datetime
    first_date: dt.date
    last_date: dt.date
    rows: int
    levels: tuple[Level, ...]
    converged: bool
    iterations: int
    training_crps_c: dict[int, float]
    parameters: dict[str, dict[str, float]] = Field(repr=False)
    # For same-day forecasts at one time of day.
    rest_of_day: RestOfDay | None = Field(None, repr=False)

    @cached_property
    def id(self) -> str:
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:16]

    def free_parameters(self) -> dict[tuple[str, str], float]:
        return {
            (block, name): equations.free_nu(value) if block == "nu" else value
            for block, values in self.parameters.items()
            for name, value in zip(values, _free(block, np.array(list(values.values()))), strict=True)
        }

    def predict(self, features: Features) -> Prediction:
        prediction, signs = self.day_ahead(features), features.day_so_far.dropna()
        if self.rest_of_day is None or signs.empty:
            return prediction
        day_ahead = prediction.parameters.loc[signs.index]
        parameters = self.rest_of_day.predict(day_ahead, features.days.loc[signs.index, "floor_c"], signs)
        moved_c = (parameters["mu_c"] - day_ahead["mu_c"]).reindex(features.days.index, fill_value=0.0)
        parameters = parameters.combine_first(prediction.parameters).loc[features.days.index, list(day_ahead)]
        return Prediction(parameters, prediction.weights, prediction.terms_c.assign(reports=moved_c))

    def arranged(self, features: Features) -> tuple[equations.Layout, dict[str, Array], equations.Inputs]:
        """What the equations take: the layout, the free parameters, and the features in their order."""
        layout = {block: tuple(values) for block, values in self.parameters.items()}
        free = {block: _free(block, np.array(list(values.values()))) for block, values in self.parameters.items()}
        # A source that the fit never saw gets a middling weight and no offset.
        unseen = tuple(name for name in sorted(features.corrected_c) if name not in layout["weight"])
        for block in {"weight", "offset"} & set(layout):
            layout[block] += unseen
            free[block] = np.append(free[block], np.zeros(len(unseen)))
        return layout, free, equations.Inputs.of(features, layout)

    def day_ahead(self, features: Features) -> Prediction:
        """The forecast before any of the day's reports."""
        layout, free, inputs = self.arranged(features)
        found = equations.evaluate(free, inputs)

        terms_c = {"sources": (found.weights * inputs.corrected_c).sum(axis=0), "intercept": free["intercept"][0]}
        if "offset" in free:
            terms_c["offsets"] = -free["offset"] @ found.weights
        for name, coefficient, values in zip(
            layout.get("mean", ()), free.get("mean", ()), inputs.mean_terms, strict=True
        ):
            terms_c[name] = coefficient * values
        if "site" in free:
            terms_c["station"] = equations.site_effect(free, inputs)

        rows, family = features.days.index, self.recipe.family
        nu = self.parameters["nu"]["nu"] if family == "t" else np.inf if family == "normal" else np.nan
        return Prediction(
            parameters=pd.DataFrame({"mu_c": found.mu, "sigma_c": found.sigma, "nu": nu}, rows),
            weights=pd.DataFrame(found.weights.T, rows, list(layout["weight"])),
            terms_c=pd.DataFrame(terms_c, rows),
        )


def natural(block: str, free: Array) -> Array:
    if block == "weight":
        weights: Array = np.exp(free - free.max())
        return np.asarray(weights / weights.sum())
    if block == "nu":
        return np.array([equations.nu_of(free[0])])
    return np.exp(free) if block.endswith("variance") else free


def _free(block: str, values: Array) -> Array:
    if block == "weight":
        return np.asarray(np.log(values) - np.log(values).mean())
    return np.log(values) if block.endswith("variance") else values
