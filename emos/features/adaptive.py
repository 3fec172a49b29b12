"""The adaptive recipe: its features, in the order in which they build on each other."""

from dataclasses import dataclass, field

import numpy as np

from emos.core.arrays import Array
from emos.features import bias, terms, weights
from emos.features.blend import admitted, consensus
from emos.features.history import History
from emos.features.newest import Newest

# A source's first errors were made with no bias known, and say little about its size.
_DAYS_BEFORE_RESIDUALS, _DAYS_BEFORE_BLEND_RESIDUALS = 2, 3


@dataclass(frozen=True)
class Corrected:
    """What a recipe makes of the sources. Arrays are [row, source], and those of the terms [row]."""

    bias_c: Array
    corrected_c: Array
    voices: Array | None = None
    log_skill: Array | None = None
    mean_terms: dict[str, Array] = field(default_factory=dict)
    site_terms: dict[str, Array] = field(default_factory=dict)
    scale_terms: dict[str, Array] = field(default_factory=dict)


@dataclass(frozen=True)
class _Errors:
    """[row, source]: each error, how many are known, their long-run mean, typical size and clipping limit."""

    value_c: Array
    verified_days: Array
    long_run_c: Array
    typical_c: Array
    limit_c: Array

    def left_by(self, bias_c: Array) -> Array:
        clipped_c = np.clip(self.value_c - bias_c, -self.limit_c, self.limit_c)
        return np.where(self.verified_days >= _DAYS_BEFORE_RESIDUALS, clipped_c, np.nan)


def adaptive(
    history: History, newest: Newest, observed_c: Array, verified_days: Array, parts: tuple[str, ...]
) -> Corrected:
    """`observed_c` is by row."""
    errors_c = newest.value_c - observed_c[:, None]
    long_run_c = bias.long_run_bias(history, errors_c)
    typical_c = bias.typical_error(history, np.where(verified_days > 0, errors_c - long_run_c, np.nan))
    limit_c = (
        history.constants.clip_typical_errors * typical_c if "clipping" in parts else np.full(errors_c.shape, np.inf)
    )
    bias_c = _bias(history, newest, _Errors(errors_c, verified_days, long_run_c, typical_c, limit_c), parts)
    corrected_c = admitted(newest.value_c - bias_c, verified_days, history.constants.probation_days)

    voices = weights.voices(history, corrected_c, typical_c) if "copies" in parts else None
    skill = None
    if "skill" in parts:
        squares_c2 = np.minimum((corrected_c - observed_c[:, None]) ** 2, limit_c**2)
        skill = weights.skill(
            history, np.where(verified_days >= _DAYS_BEFORE_RESIDUALS, squares_c2, np.nan), newest.horizon_days
        )
    weight = np.where(np.isnan(corrected_c), 0.0, (1 if voices is None else voices) * (1 if skill is None else skill))
    blend_c, horizon_days = consensus(corrected_c, weight), consensus(newest.horizon_days, weight)
    residual_c = np.where(verified_days.max(axis=1) >= _DAYS_BEFORE_BLEND_RESIDUALS, observed_c - blend_c, np.nan)
    scale_c, recent_share = terms.scales(history, residual_c, horizon_days)

    predictors = {f"predictor {name}": values for name, values in terms.predictor_anomalies(history).items()}
    mean_terms, latest_c = dict(predictors), terms.latest_residual(history, residual_c, scale_c)
    if "residual" in parts:
        mean_terms["residual"] = latest_c
    if "revision" in parts:
        mean_terms["revision"] = terms.revision(history, newest.value_c, weight)

    site_terms = {}
    if "station" in parts:
        deviations_c = terms.deviations(history, corrected_c, weight)
        site_terms = {
            f"source {name}": values for name, values in zip(history.runs.sources, deviations_c.T, strict=True)
        }
        site_terms |= predictors | terms.season(history)

    scale_terms = {}
    if "scale" in parts:
        scale_terms = {"station": np.log(scale_c), "recent": np.log(recent_share)}
        scale_terms["disagreement"] = terms.unusual_disagreement(history, corrected_c)
        scale_terms["surprise"] = terms.surprise(history, latest_c, scale_c)
    log_skill = None if skill is None else np.log(skill)
    return Corrected(bias_c, corrected_c, voices, log_skill, mean_terms, site_terms, scale_terms)


def _bias(history: History, newest: Newest, errors: _Errors, parts: tuple[str, ...]) -> Array:
    """Recent bias + drift + weather bias."""
    bias_c = bias.recent_bias(history, errors.value_c, errors.long_run_c, errors.limit_c, errors.verified_days)
    if "drift" in parts:
        bias_c = bias_c + bias.drift(history, errors.left_by(bias_c), newest.horizon_days)
    if "slopes" in parts:
        corrected_c = admitted(newest.value_c - bias_c, errors.verified_days, history.constants.probation_days)
        weather = bias.unusual_weather(history, corrected_c, errors.typical_c)
        bias_c = bias_c + bias.weather_bias(history, weather, errors.left_by(bias_c), errors.typical_c)
    return bias_c
