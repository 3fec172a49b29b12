"""Which parameters a recipe has on given rows, and so the function that is minimised."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from emos.core.arrays import Array
from emos.core.units import from_celsius
from emos.features.recipes import Recipe
from emos.features.table import Features
from emos.model.equations import CONSTANT, VARIANCE_TERMS, Inputs, site_parameter
from emos.model.optimise import Objective

_DEGREE_C = {"C": 1.0, "F": 1 / 1.8}
_MOSTLY_WHOLE = 0.8
BLOCK_OF_LEVEL = {"L1": "lead_variance", "L2": "site"}


def objective_for(rows: Features, recipe: Recipe, levels: Collection[str]) -> Objective:
    """L1 gives each lead its own variances, and L2 each site its own coefficients, or in `classic` an intercept."""
    days = rows.days
    sources = _columns(rows.corrected_c, ~np.isnan(rows.corrected_c.to_numpy()))
    site, site_names = pd.factorize(days["site"])
    leads = sorted(days["lead"].unique())
    sites = sorted(site_names) if "L2" in levels else []
    site_terms = _in_use(rows.site_terms) if recipe.is_adaptive else (CONSTANT,)
    layout = {
        "intercept": ("a",),
        "weight": sources,
        # Without debiasing, these keep a missing source from shifting the mean.
        "offset": sources if recipe.debias == "none" else (),
        "skill": ("power",) if "skill" in recipe.parts else (),
        "mean": _in_use(rows.mean_terms),
        "variance": VARIANCE_TERMS,
        "lead_variance": tuple(f"{lead}/{term}" for lead in leads for term in VARIANCE_TERMS if "L1" in levels),
        "scale": tuple(sorted(rows.scale_terms)),
        "nu": ("nu",) if recipe.family == "t" else (),
        # Last, as the search's coordinates expect.
        "site": tuple(site_parameter(site, term) for site in sites for term in site_terms),
    }
    layout = {block: names for block, names in layout.items() if names}
    inputs = Inputs.of(rows, layout)
    if "rounding" in recipe.parts:
        inputs = replace(inputs, absence_variance=inputs.absence_variance + rounding_variance(days, site))
    fixed = () if recipe.learn_weights else ("weight",)
    return Objective(
        layout,
        inputs,
        days["observed_c"].to_numpy(),
        recipe.family,
        relevance(days, site) if recipe.is_adaptive else np.ones(len(days)),
        fixed,
    )


def with_only(objective: Objective, levels: Collection[str]) -> Objective:
    """The same rows, without the parameters of its other levels."""
    dropped = [block for level, block in BLOCK_OF_LEVEL.items() if level not in levels]
    layout = {block: names for block, names in objective.layout.items() if block not in dropped}
    return replace(objective, layout=layout)


def _in_use(terms: pd.DataFrame) -> tuple[str, ...]:
    """A term that has been 0 throughout, such as a later source's, gets no parameter."""
    values = terms.to_numpy()
    return _columns(terms, (values > 0) | (values < 0))


def _columns(table: pd.DataFrame, marked: Array) -> tuple[str, ...]:
    """The sorted names of the columns that are marked in any row."""
    return tuple(sorted(table.columns.to_numpy()[marked.any(axis=0)]))


def relevance(days: pd.DataFrame, site: Array) -> Array:
    """min(1, K then ÷ K now)², for the usual number K of a site's sources at a lead. Days are in order of time.

    A history with three sources says less about how to blend and spread today's eight.
    """
    lead, usual = days["lead"].to_numpy(), days["usual_sources"].to_numpy()
    series = site * (lead.max() + 1) + lead
    last_row = np.zeros(series.max() + 1, int)
    np.maximum.at(last_row, series, np.arange(len(series)))
    return np.asarray(np.fmin(usual / usual[last_row][series], 1) ** 2)


def rounding_variance(days: pd.DataFrame, site: Array) -> Array:
    """step² ÷ 12, where the step is a degree of the unit that the site's series is rounded to, or 0 if it is not.

    Whole-degree observations scatter more than the temperature does, and bins add that again. So it
    is allowed for in training, and left out of the forecast. A single value says nothing of its unit,
    since 50 °F is 10 °C.
    """
    observed_c, step_c = days["observed_c"].to_numpy(), np.zeros(len(days))
    for unit, degree_c in _DEGREE_C.items():
        degrees = from_celsius(observed_c, unit)
        share_whole = np.bincount(site, np.abs(degrees - np.round(degrees)) < 1e-6) / np.bincount(site)
        # A series that is whole in both units is in its market's.
        step_c[(share_whole[site] >= _MOSTLY_WHOLE) & ((step_c == 0) | (days["unit"].array == unit))] = degree_c
    return np.asarray(step_c**2 / 12)
