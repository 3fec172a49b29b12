"""The model's equations, and their derivatives.

    w_m ∝ exp(logit_m + γ·skill_m), over the sources present
    μ   = a + Σ w_m·(f_m − offset_m) + Σ θ·mean terms + δ_station
    σ²  = (c + d₁·between + d₂·within)·exp(2·Σ φ·scale terms) + absence

Parameters are free real numbers, grouped in blocks, so no value of them is invalid.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd
from scipy import special

from emos.core.arrays import Array, filled

Layout: TypeAlias = Mapping[str, tuple[str, ...]]
Parameters: TypeAlias = Mapping[str, Array]

VARIANCE_TERMS = ("constant", "between", "within")
NU_BOUNDS = (3.0, 40.0)
# Keeps σ positive on days that have no uncertainty left.
MIN_SIGMA_C = 0.05
_MAX_LOG = 30.0


def nu_of(free: float) -> float:
    low, high = np.log(NU_BOUNDS)
    return float(np.exp(low + (high - low) * special.expit(free)))


def free_nu(nu: float) -> float:
    low, high = np.log(NU_BOUNDS)
    return float(special.logit((np.log(nu) - low) / (high - low)))


def named(rows: pd.DataFrame, kind: str) -> tuple[str, ...]:
    return tuple(sorted(column.partition(":")[2] for column in rows if column.startswith(f"{kind}:")))


@dataclass(frozen=True)
class Inputs:
    """Predictor rows as arrays, with one column per row."""

    forecast: Array
    present: Array
    skill: Array
    mean_terms: Array
    variance_terms: Array
    scale_terms: Array
    absence_variance: Array
    site: Array
    lead: Array

    @classmethod
    def of(cls, rows: pd.DataFrame, layout: Layout) -> "Inputs":
        """A site or lead that the layout lacks gets the position after the last, and no effect."""

        def stack(kind: str, names: tuple[str, ...]) -> Array:
            columns = [f"{kind}:{name}" for name in names]
            absent = np.full(len(rows), np.nan)
            arrays = [rows[column].to_numpy(float) if column in rows else absent for column in columns]
            return np.array(arrays).reshape(len(names), len(rows))

        def positions(labels: pd.Series, names: tuple[str, ...]) -> Array:
            found: Array = pd.Index(names, dtype=str).get_indexer(labels)
            return np.where(found < 0, len(names), found)

        forecast = stack("forecast", layout["weight"])
        leads = tuple(dict.fromkeys(name.partition("/")[0] for name in layout.get("lead_variance", ())))
        lead_codes, lead_values = pd.factorize(rows["lead"])
        return cls(
            forecast=filled(forecast),
            present=(~np.isnan(forecast)).astype(float),
            skill=filled(stack("skill", layout["weight"] if "skill" in layout else ())),
            mean_terms=filled(stack("mean", layout.get("mean", ()))),
            variance_terms=np.vstack([np.ones(len(rows)), stack("variance", VARIANCE_TERMS[1:])]),
            scale_terms=filled(stack("scale", layout.get("scale", ()))),
            absence_variance=rows["absence_variance"].to_numpy(float),
            site=positions(rows["site"], layout.get("site", ())),
            lead=positions(lead_values.astype(str), leads)[lead_codes],
        )


@dataclass(frozen=True)
class Prediction:
    """μ and σ, with their derivatives as [parameter, row] arrays for each block."""

    mu: Array
    sigma: Array
    weights: Array
    d_mu: dict[str, Array]
    d_log_sigma: dict[str, Array]


def predict(parameters: Parameters, inputs: Inputs) -> Prediction:
    """The site block is left out of the derivatives: each row's is 1 at its own site."""
    logits = parameters["weight"][:, None]
    if "skill" in parameters:
        logits = parameters["skill"] * inputs.skill
        logits += parameters["weight"][:, None]
    weights = _bounded_exp(logits) * inputs.present
    weights /= weights.sum(axis=0)
    forecast = inputs.forecast - parameters["offset"][:, None] if "offset" in parameters else inputs.forecast
    consensus = np.einsum("mn,mn->n", weights, forecast)
    pull = forecast - consensus
    pull *= weights

    mu = consensus + parameters["intercept"]
    d_mu = {"intercept": inputs.variance_terms[:1], "weight": pull}
    if "skill" in parameters:
        d_mu["skill"] = np.einsum("mn,mn->n", pull, inputs.skill)[None]
    if "offset" in parameters:
        d_mu["offset"] = -weights
    if "mean" in parameters:
        mu += parameters["mean"] @ inputs.mean_terms
        d_mu["mean"] = inputs.mean_terms
    if "site" in parameters:
        mu += np.append(parameters["site"], 0.0)[inputs.site]

    coefficients = _bounded_exp(parameters["variance"])[:, None]
    if "lead_variance" in parameters:
        by_lead = np.append(parameters["lead_variance"], np.zeros(3)).reshape(-1, 3).T
        coefficients = (coefficients * _bounded_exp(by_lead)).take(inputs.lead, axis=1)
    parts = coefficients * inputs.variance_terms
    if "scale" in parameters:
        parts *= _bounded_exp(2 * parameters["scale"] @ inputs.scale_terms)
    variance = parts.sum(axis=0) + inputs.absence_variance + MIN_SIGMA_C**2
    parts *= 0.5 / variance
    d_log_sigma = {"variance": parts}
    if "lead_variance" in parameters:
        at_lead = inputs.lead == np.arange(len(parameters["lead_variance"]) // 3)[:, None]
        d_log_sigma["lead_variance"] = (at_lead[:, None] * parts).reshape(-1, len(mu))
    if "scale" in parameters:
        d_log_sigma["scale"] = inputs.scale_terms * (2 * parts.sum(axis=0))
    return Prediction(mu, np.sqrt(variance), weights, d_mu, d_log_sigma)


def _bounded_exp(values: Array) -> Array:
    bounded = np.clip(values, -_MAX_LOG, _MAX_LOG)
    return np.asarray(np.exp(bounded, out=bounded))
