"""Each source's bias at a station: what is taken off its value. Arrays are [day, source], in °C.

An error is a source's value less the observation. Every mean is over the errors that were public
at that day's decision, and `verified_days` counts them.
"""

import numpy as np

from emos.core.arrays import Array, filled, ratio
from emos.features.blend import consensus, count_present, deviation_of_sources, median_of_sources
from emos.features.decay import decaying, departure
from emos.features.history import History

_SD_PER_MEAN_ABSOLUTE = 1.25


def seasonal_bias(history: History, errors_c: Array) -> Array:
    """(Σ errors near this date in any year + k · the mean of all errors) ÷ (their number + k)."""
    prior_days = history.constants.window_prior_days
    near_sum_c, near_days = history.seasonal_sum(errors_c, history.constants.window_half_days)
    overall_c = ratio(*history.verified_sum(errors_c), 0.0)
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


def sudden_shift(history: History, residuals_c: Array, verified_days: Array) -> Array:
    """A model upgrade shows as days of errors that the other sources do not share.

        own    = residual − the median residual of the day's sources, where there are three
        belief = 0 to 1, as the last days' mean of own ÷ typical error passes the gate
        shift  = belief · the last days' mean of own + (faded belief − belief) · the last week's

    The faded belief keeps a shift corrected until the recent bias has taken it over.
    """
    constants = history.constants
    own_c = residuals_c - np.where(count_present(residuals_c)[:, None] >= 3, median_of_sources(residuals_c), 0.0)
    # Clipped, so that it takes several days in a row and not one bad observation.
    most = constants.shift_clip_typical_errors
    steadily = history.verified_mean(
        np.clip(own_c / typical_error(history, own_c), -most, most), constants.sudden_shift
    )
    belief = np.interp(np.abs(steadily), constants.shift_gate_typical_errors, (0, 1))
    belief *= verified_days >= constants.shift_after_days
    lingering = decaying(np.maximum, belief, constants.recent_bias.half_life_days) - belief
    sudden_c, lasting_c = (
        history.verified_mean(own_c, one) for one in (constants.sudden_shift, constants.lasting_shift)
    )
    return np.asarray(belief * sudden_c + lingering * lasting_c)


def unusual_weather(history: History, corrected_c: Array, typical_c: Array) -> Array:
    """[day, sign]: how this day's forecast differs from those of the days before.

    The signs are the blend's departure from each of three decaying means; then how unusual the
    size of the slowest departure is, and how unusual the sources' disagreement.
    """
    half_lives = history.constants.anomaly_half_lives_days
    anomalies = [departure(consensus(corrected_c, typical_c**-2.0), half_life) for half_life in half_lives]
    disagreement_c = history.constants.disagreement_gain * deviation_of_sources(corrected_c)
    unusual = [departure(values, half_lives[-1]) for values in (np.abs(anomalies[-1]), disagreement_c)]
    return filled(np.column_stack(anomalies + unusual))


def weather_bias(history: History, weather: Array, residuals_c: Array, typical_c: Array) -> Array:
    """A decaying ridge regression of each source's residual r on the [day, sign] weather x.

        slopes = (Σ x·xᵀ + ridge · typical² · I)⁻¹ Σ x·r        bias = slopes · today's x

    A coarse cell with sea in it, for one, warms and cools more slowly than the airport does.
    """
    half_life, ridge = history.constants.slopes_half_life_days, history.constants.slopes_ridge_days
    # d is the day, s the source, and i and j the signs.
    seen = np.einsum("ds,di->dsi", ~np.isnan(residuals_c), weather)
    gram = history.verified_total(np.einsum("dsi,dj->dsij", seen, weather), half_life)
    gram += np.einsum("ds,ij->dsij", ridge * typical_c**2, np.eye(weather.shape[1]))
    moments = history.verified_total(np.einsum("dsi,ds->dsi", seen, residuals_c), half_life)
    slopes = np.linalg.solve(gram, moments[..., None])[..., 0]
    return np.asarray(np.einsum("dsi,di->ds", slopes, weather))
