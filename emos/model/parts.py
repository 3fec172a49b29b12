"""One forecast's μ and σ, taken apart by level and by feature."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from emos.features.table import Features
from emos.model import equations
from emos.model.fit import Fit

SAME_DAY = "same day"


@dataclass(frozen=True)
class Term:
    name: str
    level: str
    value_c: float


@dataclass(frozen=True)
class Parts:
    """`mu` sums to μ, and `sigma` to σ.

    σ's parts do not add, so each of its terms is the change that a part makes after those before it.
    """

    weights: pd.Series
    mu: list[Term]
    sigma: list[Term]


def parts_of(fit: Fit, features: Features) -> Parts:
    """`features` have one row."""
    day_ahead, arranged = fit.day_ahead(features), fit.arranged(features)
    shared_c = day_ahead.terms_c.iloc[0].drop("station", errors="ignore")
    mu = [Term(name, "L0", value_c) for name, value_c in shared_c.items()] + _station_terms(*arranged)
    sigmas_c = _sigma_step_by_step(*arranged)

    signs = features.day_so_far.dropna()
    if fit.rest_of_day and not signs.empty:
        moves_c, later_c = fit.rest_of_day.parts(day_ahead.parameters, features.days["floor_c"], signs)
        mu += [Term(f"reports: {name}", SAME_DAY, value_c) for name, value_c in moves_c.items()]
        sigmas_c |= {(f"reports: {name}", SAME_DAY): sigma_c for name, sigma_c in later_c.items()}
    changes_c = np.diff(list(sigmas_c.values()), prepend=0).tolist()
    sigma = [Term(name, level, change_c) for (name, level), change_c in zip(sigmas_c, changes_c, strict=True)]
    return Parts(day_ahead.weights.iloc[0], mu, sigma)


def _station_terms(layout: equations.Layout, free: equations.Parameters, inputs: equations.Inputs) -> list[Term]:
    """The sources' deviations are one feature, and so are the season's sine and cosine."""
    totals_c: dict[str, float] = defaultdict(float)
    names = equations.sites_and_terms(layout)[1]
    for name, only in zip(names, np.eye(len(names)), strict=True):
        feature = "sources" if name.startswith("source ") else "season" if name.startswith("season, ") else name
        alone = replace(inputs, site_terms=inputs.site_terms * only[:, None])
        totals_c[feature] += equations.site_effect(free, alone).item()
    return [Term(f"station: {feature}", "L2", value_c) for feature, value_c in totals_c.items()]


def _sigma_step_by_step(
    layout: equations.Layout, free: equations.Parameters, inputs: equations.Inputs
) -> dict[tuple[str, str], float]:
    """σ by name and level, as the parts of its equation are switched on one at a time."""
    on = {block: free[block] for block in ("intercept", "weight")}
    complete = replace(inputs, absence_variance=np.zeros(1))
    sigmas_c = {}
    for last, name in enumerate(equations.VARIANCE_TERMS):
        on["variance"] = np.where(np.arange(len(free["variance"])) <= last, free["variance"], -np.inf)
        sigmas_c[name, "L0"] = equations.evaluate(on, complete).sigma.item()
    for last, name in enumerate(layout.get("scale", ())):
        on["scale"] = np.where(np.arange(len(free["scale"])) <= last, free["scale"], 0.0)
        sigmas_c[f"scale: {name}", "L0"] = equations.evaluate(on, complete).sigma.item()
    if "lead_variance" in free:
        on["lead_variance"] = free["lead_variance"]
        sigmas_c["lead", "L1"] = equations.evaluate(on, complete).sigma.item()
    sigmas_c["absence", "L0"] = equations.evaluate(on, inputs).sigma.item()
    return sigmas_c
