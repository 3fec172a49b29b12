"""Each source's bias at a station: what is taken off its value. Arrays are [row, source], in °C.

An error is a source's value less the observation. Every mean is over the errors that were public
at the row's decision, at all leads, and `verified_days` counts them.
"""

import numpy as np

from emos.core.arrays import Array, filled, ratio
from emos.features.blend import consensus, deviation_of_sources
from emos.features.history import History

_SD_PER_MEAN_ABSOLUTE = 1.25


def seasonal_bias(history: History, errors_c: Array) -> Array:
    """(Σ errors near this date in any year + k · the mean of all errors) ÷ (their number + k)."""
    prior_days, daily_c = history.constants.window_prior_days, history.daily(errors_c)
    near_sum_c, near_days = history.seasonal_sum(daily_c, history.constants.window_half_days)
    overall_c = ratio(*history.verified_sum(daily_c), 0.0)
    return np.asarray((near_sum_c + prior_days * overall_c) / (near_days + prior_days))


def long_run_bias(history: History, errors_c: Array) -> Array:
    """The slowly decaying mean of the errors."""
    return history.verified_mean(errors_c, history.constants.long_run_bias)


def typical_error(history: History, residuals_c: Array) -> Array:
    """1.25 · the decaying mean of |residual|: a standard deviation that one outlier moves little."""
    constants = history.constants
    size_c = history.verified_mean(np.abs(residuals_c), constants.typical_error, constants.first_mean_absolute_error_c)
    return _SD_PER_MEAN_ABSOLUTE * size_c


def recent_bias(history: History, errors_c: Array, long_run_c: Array, limit_c: Array, verified_days: Array) -> Array:
    """The decaying mean of the errors, each clipped to long run ± limit, shrunk toward the long run."""
    clipped_c = long_run_c + np.clip(errors_c - long_run_c, -limit_c, limit_c)
    past_probation = verified_days >= history.constants.probation_days
    return history.verified_mean(
        np.where(past_probation, clipped_c, errors_c), history.constants.recent_bias, long_run_c
    )


def drift(history: History, residuals_c: Array, horizon_days: Array) -> Array:
    """How much more bias the source's runs have at this horizon than at all horizons, shrunk toward 0."""
    departures_c = residuals_c - history.daily(residuals_c)[history.rows.day]
    return history.verified_mean_by_horizon(departures_c, horizon_days, history.constants.drift, 0.0)


def unusual_weather(history: History, corrected_c: Array, typical_c: Array) -> Array:
    """[row, sign]: how this day's forecast differs from those of the days before.

    The signs are the blend's departure from each of three decaying means; then how unusual the
    size of the slowest departure is, and how unusual the sources' disagreement.
    """
    half_lives, blend_c = history.constants.anomaly_half_lives_days, consensus(corrected_c, typical_c**-2.0)
    anomalies = [blend_c - history.earlier_mean(blend_c, half_life) for half_life in half_lives]
    disagreement_c = history.constants.disagreement_gain * deviation_of_sources(corrected_c)
    unusual = [one - history.earlier_mean(one, half_lives[-1]) for one in (np.abs(anomalies[-1]), disagreement_c)]
    return filled(np.column_stack(anomalies + unusual))


def weather_bias(history: History, weather: Array, residuals_c: Array, typical_c: Array) -> Array:
    """A decaying ridge regression of each source's residual r on the [row, sign] weather x.

        slopes = (Σ w·x·xᵀ + ridge·I)⁻¹ Σ w·x·r        bias = slopes · today's x

    w is 1 ÷ typical², shared among the day's leads. A coarse cell with sea in it, for one, warms and
    cools more slowly than the airport does.
    """
    half_life, ridge = history.constants.slopes_half_life_days, history.constants.slopes_ridge_days
    signs, residuals_c = history.taught(weather), history.taught(residuals_c)
    present = ~np.isnan(residuals_c)
    weights = ratio(present, present.sum(axis=0) * history.taught(typical_c) ** 2, 0.0)
    # l is the lead, d the day, s the source, i and j the signs, and r the row.
    weighted = np.einsum("lds,ldi->ldsi", weights, signs)
    gram = history.running_total(np.einsum("ldsi,ldj->dsij", weighted, signs), half_life)
    moments = history.running_total(np.einsum("ldsi,lds->dsi", weighted, filled(residuals_c)), half_life)
    slopes = np.linalg.solve(gram + ridge * np.eye(weather.shape[1]), moments[..., None])[..., 0]
    return np.asarray(np.einsum("rsi,ri->rs", slopes[history.known], weather))
