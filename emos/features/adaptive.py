"""The adaptive recipe: its features, in the order in which they build on each other."""

from dataclasses import dataclass, field, replace

import numpy as np

from emos.core.arrays import Array, filled
from emos.features import bias, terms
from emos.features.blend import admitted, consensus
from emos.features.history import History, Newest
from emos.features.same_day import worth_of_the_day_so_far

# A source's first errors were made with no bias known, and say little about its size.
_DAYS_BEFORE_RESIDUALS, _DAYS_BEFORE_BLEND_RESIDUALS = 2, 3


@dataclass(frozen=True)
class Corrected:
    """What a recipe makes of the sources. Arrays are [day, source], and those of the terms [day]."""

    bias_c: Array
    corrected_c: Array
    shift_c: Array | None = None
    log_skill: Array | None = None
    mean_terms: dict[str, Array] = field(default_factory=dict)
    scale_terms: dict[str, Array] = field(default_factory=dict)
    # [day]: how the day's reports move every source, and the share of the uncertainty that they leave.
    move_c: Array | float = 0.0
    unknown: Array | float = 1.0


def adaptive(history: History, newest: Newest, verified_days: Array, parts: tuple[str, ...]) -> Corrected:
    constants, observed_c, raw_c = history.constants, history.observed_c, newest.value_c
    corrected, limit_c = _debiased(history, raw_c, verified_days, parts)
    absent = np.isnan(corrected.corrected_c)

    weights = np.ones(raw_c.shape)
    if "skill" in parts:
        squares = np.minimum((corrected.corrected_c - observed_c[:, None]) ** 2, limit_c**2)
        weights = terms.skill(history, np.where(verified_days >= _DAYS_BEFORE_RESIDUALS, squares, np.nan))
        corrected = replace(corrected, log_skill=np.log(weights))
    weights = np.where(absent, 0.0, weights)
    blend_c = consensus(corrected.corrected_c, weights)
    residual_c = np.where(verified_days.max(axis=1) >= _DAYS_BEFORE_BLEND_RESIDUALS, observed_c - blend_c, np.nan)
    scale_c, recent_scale_c = terms.scales(history, residual_c, constants.first_scale_c)

    mean_terms = {}
    if "residual" in parts:
        mean_terms["residual"] = terms.latest_residual(history, residual_c, scale_c)
    if "revision" in parts:
        mean_terms["revision"] = terms.revision(history, raw_c, weights)
        mean_terms["foreseen"] = terms.foreseen(history, raw_c, weights)

    watched = ~np.isnan(history.so_far_c)
    if "same_day" in parts and watched.any():
        gap_c = history.so_far_c - blend_c
        share, offset_c = worth_of_the_day_so_far(history, residual_c, gap_c)
        corrected = replace(corrected, move_c=offset_c + share * filled(gap_c), unknown=1 - share)
        left_c = np.where(watched, residual_c - corrected.move_c, np.nan)
        narrower_c, recent_c = terms.scales(
            history, left_c, scale_c * np.maximum(1 - share, constants.least_unknown_share)
        )
        scale_c, recent_scale_c = np.where(watched, narrower_c, scale_c), np.where(watched, recent_c, recent_scale_c)

    scale_terms = {}
    if "scale" in parts:
        scale_terms["station"] = np.log(scale_c)
        scale_terms["recent"] = np.log(recent_scale_c / scale_c)
        scale_terms["age"] = terms.staleness(history, np.where(absent, np.nan, newest.age_hours))
    return replace(corrected, mean_terms=mean_terms, scale_terms=scale_terms)


def _debiased(history: History, raw_c: Array, verified_days: Array, parts: tuple[str, ...]) -> tuple[Corrected, Array]:
    """bias = recent bias + sudden shift + weather bias. Also gives the size at which errors are clipped."""
    probation_days, has_a_bias = history.constants.probation_days, verified_days >= _DAYS_BEFORE_RESIDUALS
    errors_c = raw_c - history.observed_c[:, None]
    long_run_c = bias.long_run_bias(history, errors_c)
    typical_c = bias.typical_error(history, np.where(verified_days > 0, errors_c - long_run_c, np.nan))
    limit_c = history.constants.clip_typical_errors * typical_c if "clipping" in parts else np.full(raw_c.shape, np.inf)

    bias_c, shift_c = bias.recent_bias(history, errors_c, long_run_c, limit_c, verified_days), np.zeros(raw_c.shape)
    if "shifts" in parts:
        shift_c = bias.sudden_shift(history, np.where(has_a_bias, errors_c - bias_c, np.nan), verified_days)
        bias_c = bias_c + shift_c
    if "slopes" in parts:
        weather = bias.unusual_weather(history, admitted(raw_c - bias_c, verified_days, probation_days), typical_c)
        residuals_c = np.where(has_a_bias, np.clip(errors_c - bias_c, -limit_c, limit_c), np.nan)
        bias_c = bias_c + bias.weather_bias(history, weather, residuals_c, typical_c)
    return Corrected(bias_c, admitted(raw_c - bias_c, verified_days, probation_days), shift_c), limit_c
