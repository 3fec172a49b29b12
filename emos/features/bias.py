"""The adaptive recipe's correction of each source at a station. Half-lives are in days."""

from dataclasses import dataclass

import numpy as np

from emos.core.arrays import Array, filled
from emos.features.history import History, decaying, departure
from emos.features.screening import median_of_sources
from emos.features.spread import PROBATION_DAYS, admitted, consensus

_LONG_RUN, _RECENT, _TYPICAL_ERROR, _SUDDEN, _SLOPES = 200, 20, 60, 1.5, 40
_ANOMALIES = (0.7, 3, 15)
_RECENT_PRIOR_DAYS = 3
_SLOPE_RIDGE = 70
# One bad observation counts for no more than this many typical errors.
_CLIP = 2.0
_SD_PER_MEAN_ABSOLUTE = 1.25
# A departure begins to be believed at the first of these, in typical errors, and is at the second.
_SHIFT_GATE = (2.0, 3.0)
_SHIFT_AFTER_DAYS = 20


@dataclass(frozen=True)
class Corrections:
    """[day, source] arrays in °C. `bias` includes `shift`, and `limit` is where errors are clipped."""

    bias: Array
    level: Array
    shift: Array
    limit: Array


def corrections(history: History, raw: Array, verified: Array, parts: tuple[str, ...]) -> Corrections:
    errors = raw - history.observed_c[:, None]
    long_run = history.verified_mean(errors, _LONG_RUN)
    typical = _typical_error(history, np.where(verified > 0, errors - long_run, np.nan))
    limit = _CLIP * typical if "clipping" in parts else np.full(raw.shape, np.inf)
    clipped = np.where(verified >= PROBATION_DAYS, long_run + np.clip(errors - long_run, -limit, limit), errors)
    level = history.verified_mean(clipped, _RECENT, _RECENT_PRIOR_DAYS, long_run)

    shift = np.zeros(raw.shape)
    if "shifts" in parts:
        shift = _sudden_shift(history, np.where(verified >= 2, errors - level, np.nan), verified >= _SHIFT_AFTER_DAYS)
    bias = level = level + shift
    if "slopes" in parts:
        residuals = np.where(verified >= 2, np.clip(errors - level, -limit, limit), np.nan)
        bias = level + _weather_dependent(history, admitted(raw - level, verified), residuals, typical)
    return Corrections(bias, level, shift, limit)


def _typical_error(history: History, residuals: Array) -> Array:
    return _SD_PER_MEAN_ABSOLUTE * history.verified_mean(np.abs(residuals), _TYPICAL_ERROR, 3, 1.2)


def _sudden_shift(history: History, residuals: Array, settled: Array) -> Array:
    """A model upgrade shows as days of errors that the other sources do not share."""
    present = (~np.isnan(residuals)).sum(axis=1, keepdims=True)
    own = residuals - np.where(present >= 3, median_of_sources(residuals), 0.0)
    typical = _typical_error(history, own)
    # Clipped, so that it takes several days in a row and not one bad observation.
    steadily = history.verified_mean(np.clip(own / typical, -4, 4), _SUDDEN, 0.2)
    belief = np.interp(np.abs(steadily), _SHIFT_GATE, (0, 1)) * settled
    # Once believed, it is watched until the ordinary bias has taken the shift over.
    lingering = decaying(np.maximum, belief, _RECENT) - belief
    return np.asarray(belief * history.verified_mean(own, _SUDDEN, 0.2) + lingering * history.verified_mean(own, 6))


def _weather_dependent(history: History, forecast: Array, residuals: Array, typical: Array) -> Array:
    """A ridge regression of each source's errors on the weather being forecast.

    A coarse cell with sea in it, for one, warms and cools more slowly than the airport does.
    """
    centre = consensus(forecast, typical**-2.0)
    anomalies = [departure(centre, half_life) for half_life in _ANOMALIES]
    disagreement = np.sqrt(consensus((forecast - consensus(forecast)[:, None]) ** 2))
    unusual = [departure(values, _ANOMALIES[-1]) for values in (np.abs(anomalies[-1]), 4 * disagreement)]
    weather = filled(np.column_stack(anomalies + unusual))

    seen = ~np.isnan(residuals)[..., None] * weather[:, None]
    gram = history.verified_total(seen[..., None] * weather[:, None, None], _SLOPES)
    gram += np.eye(weather.shape[1]) * _SLOPE_RIDGE * typical[..., None, None] ** 2
    slopes = np.linalg.solve(gram, history.verified_total(seen * residuals[..., None], _SLOPES)[..., None])
    return np.asarray(np.einsum("dsk,dk->ds", slopes[..., 0], weather))
