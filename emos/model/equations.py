"""The model's equations, and their derivatives.

    w_m ∝ voice_m · exp(logit_m + γ·skill_m), over the sources present
    μ   = a + Σ w_m·(f_m − offset_m) + Σ θ·mean terms + Σ δ_site·site terms
    σ²  = (c + d₁·between + d₂·within)·exp(2·Σ φ·scale terms) + absence

Parameters are free real numbers, grouped in blocks, so no value of them is invalid. A layout names
the parameters of each block, and a block that it lacks takes no part.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd
from scipy import special

from emos.core.arrays import Array
from emos.features.table import Features

Layout: TypeAlias = Mapping[str, tuple[str, ...]]
Parameters: TypeAlias = Mapping[str, Array]

VARIANCE_TERMS = ("constant", "between", "within")
# The site term that is 1 in every row.
CONSTANT = "constant"
TIMES = " × "
NU_BOUNDS = (3.0, 40.0)
_LOG_NU_BOUNDS = np.log(NU_BOUNDS).tolist()
# Keeps σ positive on days that have no uncertainty left.
MIN_SIGMA_C = 0.05
_MAX_LOG = 30.0


def site_parameter(site: str, term: str) -> str:
    return site if term == CONSTANT else f"{site}{TIMES}{term}"


def sites_and_terms(layout: Layout) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The site block holds every term of the first site, then every term of the next."""
    pairs = [name.partition(TIMES) for name in layout.get("site", ())]
    return tuple(dict.fromkeys(site for site, _, _ in pairs)), tuple(
        dict.fromkeys(term or CONSTANT for _, _, term in pairs)
    )


def nu_of(free: float) -> float:
    low, high = _LOG_NU_BOUNDS
    return float(np.exp(low + (high - low) * special.expit(free)))


def free_nu(nu: float) -> float:
    low, high = _LOG_NU_BOUNDS
    return float(special.logit((np.log(nu) - low) / (high - low)))


@dataclass(frozen=True)
class Inputs:
    """Features in a layout's order, with rows along the last axis, and 0 for what is absent."""

    # [source, row]
    corrected_c: Array
    present: Array
    log_skill: Array
    log_voice: Array
    # [term, row]
    mean_terms: Array
    variance_terms: Array
    scale_terms: Array
    site_terms: Array
    # [row]
    absence_variance: Array
    site: Array
    lead: Array

    @classmethod
    def of(cls, features: Features, layout: Layout) -> "Inputs":
        """A site or lead that the layout lacks gets the position after the last, and no effect."""

        def ordered(table: pd.DataFrame, names: tuple[str, ...], absent: float = 0.0) -> Array:
            columns = dict(zip(table.columns.tolist(), table.to_numpy(float).T, strict=True))
            values = np.empty((len(names), len(table)))
            for name, row in zip(names, values, strict=True):
                row[:] = columns.get(name, absent)
                row[np.isnan(row)] = absent
            return values

        def positions(labels: pd.Series, names: tuple[str, ...]) -> Array:
            codes, distinct = pd.factorize(labels)
            found = [names.index(name) if name in names else len(names) for name in map(str, distinct)]
            return np.asarray(np.array(found, int)[codes])

        days, corrected_c = features.days, ordered(features.corrected_c, layout["weight"], np.nan)
        leads = tuple(dict.fromkeys(name.partition("/")[0] for name in layout.get("lead_variance", ())))
        sites, site_terms = sites_and_terms(layout)
        absent, own = np.isnan(corrected_c), ordered(features.site_terms, site_terms)
        corrected_c[absent], own[[name == CONSTANT for name in site_terms]] = 0.0, 1.0
        spreads = [days[name].to_numpy(float) for name in ("between_variance", "within_variance")]
        return cls(
            corrected_c=corrected_c,
            present=~absent,
            log_skill=ordered(features.log_skill, layout["weight"] if "skill" in layout else ()),
            log_voice=ordered(features.log_voice, layout["weight"]),
            # Each row's terms lie together in memory, since they are read with its site's coefficients.
            site_terms=np.asfortranarray(own),
            mean_terms=ordered(features.mean_terms, layout.get("mean", ())),
            variance_terms=np.vstack([np.ones(len(days)), *spreads]),
            scale_terms=ordered(features.scale_terms, layout.get("scale", ())),
            absence_variance=days["absence_variance"].to_numpy(float),
            site=positions(days["site"], sites),
            lead=positions(days["lead"], leads),
        )

    def __getitem__(self, rows: slice) -> "Inputs":
        return Inputs(**{name: values[..., rows] for name, values in vars(self).items()})


@dataclass(frozen=True)
class Evaluation:
    """μ and σ by row, `weights` as [source, row], and the derivatives as [parameter, row] for each block."""

    mu: Array
    sigma: Array
    weights: Array
    d_mu: dict[str, Array]
    d_log_sigma: dict[str, Array]


def evaluate(parameters: Parameters, inputs: Inputs) -> Evaluation:
    mu, weights, d_mu = _location(parameters, inputs)
    sigma, d_log_sigma = _scale(parameters, inputs)
    return Evaluation(mu, sigma, weights, d_mu, d_log_sigma)


def site_effect(parameters: Parameters, inputs: Inputs) -> Array:
    """Σ δ·site terms, with the δ of each row's own site."""
    terms = len(inputs.site_terms)
    site_by_term = np.append(parameters["site"], np.zeros(terms)).reshape(-1, terms)
    return np.asarray(np.einsum("rt,tr->r", site_by_term.take(inputs.site, axis=0), inputs.site_terms))


def _location(parameters: Parameters, inputs: Inputs) -> tuple[Array, Array, dict[str, Array]]:
    """The site block is left out of the derivatives: each row's are its site terms, at its own site."""
    logits = inputs.log_voice + parameters["weight"][:, None]
    if "skill" in parameters:
        logits += parameters["skill"] * inputs.log_skill
    weights = _bounded_exp(logits)
    weights *= inputs.present
    weights *= 1 / weights.sum(axis=0)
    values = inputs.corrected_c - parameters["offset"][:, None] if "offset" in parameters else inputs.corrected_c
    # s is the source and r the row.
    blend = np.einsum("sr,sr->r", weights, values)
    # ∂μ/∂logit_m = w_m·(f_m − blend)
    by_logit = values - blend
    by_logit *= weights

    mu = blend + parameters["intercept"]
    d_mu = {"intercept": np.ones((1, len(mu))), "weight": by_logit}
    if "skill" in parameters:
        d_mu["skill"] = np.einsum("sr,sr->r", by_logit, inputs.log_skill)[None]
    if "offset" in parameters:
        d_mu["offset"] = -weights
    if "mean" in parameters:
        mu += parameters["mean"] @ inputs.mean_terms
        d_mu["mean"] = inputs.mean_terms
    if "site" in parameters:
        mu += site_effect(parameters, inputs)
    return mu, weights, d_mu


def _scale(parameters: Parameters, inputs: Inputs) -> tuple[Array, dict[str, Array]]:
    """c, d₁ and d₂ are exponentials of free parameters, so each one's ∂ log σ is its part of σ², halved."""
    terms = len(VARIANCE_TERMS)
    coefficients = _bounded_exp(parameters["variance"])[:, None]
    if "lead_variance" in parameters:
        term_by_lead = np.append(parameters["lead_variance"], np.zeros(terms)).reshape(-1, terms).T
        coefficients = (coefficients * _bounded_exp(term_by_lead)).take(inputs.lead, axis=1)
    parts = coefficients * inputs.variance_terms
    if "scale" in parameters:
        parts *= _bounded_exp(2 * parameters["scale"] @ inputs.scale_terms)
    variance = parts.sum(axis=0) + inputs.absence_variance + MIN_SIGMA_C**2

    parts *= 0.5 / variance
    d_log_sigma = {"variance": parts}
    if "lead_variance" in parameters:
        lead_by_row = inputs.lead == np.arange(len(parameters["lead_variance"]) // terms)[:, None]
        lead_term_row = lead_by_row[:, None, :] * parts
        d_log_sigma["lead_variance"] = lead_term_row.reshape(-1, len(variance))
    if "scale" in parameters:
        d_log_sigma["scale"] = inputs.scale_terms * (2 * parts.sum(axis=0))
    return np.sqrt(variance), d_log_sigma


def _bounded_exp(values: Array) -> Array:
    bounded = values.clip(-_MAX_LOG, _MAX_LOG)
    return np.asarray(np.exp(bounded, out=bounded))
