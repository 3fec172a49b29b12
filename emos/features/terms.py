"""What the adaptive recipe adds to the blend: each source's skill, and the terms of μ and of log σ.

A residual is the observation less the blend. Results are [day] unless they say otherwise.
"""

import numpy as np

from emos.core.arrays import Array, filled
from emos.features.blend import consensus
from emos.features.decay import day_before, departure
from emos.features.history import History

# Keep a run of perfect forecasts from dividing by zero, or taking its log.
_TINY_C2, _TINY_C = 1e-6, 1e-3


def skill(history: History, squared_errors_c2: Array) -> Array:
    """[day, source]: all sources' recent mean squared error ÷ this source's, which is shrunk toward that."""
    constants = history.constants
    common = history.verified_mean(
        consensus(squared_errors_c2), constants.common_skill, constants.first_squared_error_c2
    )
    own = history.verified_mean(squared_errors_c2, constants.own_skill, common[:, None])
    return np.asarray((common[:, None] + _TINY_C2) / (own + _TINY_C2))


def latest_residual(history: History, residual_c: Array, scale_c: Array) -> Array:
    """The last residual that is known, clipped to a few of the station's scales, and fading as it ages."""
    limit_c = history.constants.residual_clip_scales * scale_c
    return history.verified_mean(np.clip(residual_c, -limit_c, limit_c), history.constants.latest)


def revision(history: History, raw_c: Array, weights: Array) -> Array:
    """How far today's runs have revised the day before, less the usual revision. Revisions tend to carry over."""
    revised_c = day_before(history.newest(days_later=1).value_c - raw_c)
    return filled(departure(consensus(revised_c, weights), history.constants.usual.half_life_days))


def foreseen(history: History, raw_c: Array, weights: Array) -> Array:
    """The latest verified day's final runs less those used for it, less the usual such gap.

    That much of the latest residual had been put right by newer runs, and will not persist.
    """
    gap_c = consensus(history.newest(days_later=history.lead + 1).value_c - raw_c, weights)
    latest_c, usual_c = (
        history.verified_mean(gap_c, one) for one in (history.constants.latest, history.constants.usual)
    )
    return np.asarray(latest_c - usual_c)


def scales(history: History, residual_c: Array, prior_c: Array | float) -> tuple[Array, Array]:
    """The station's mean |residual| over months, and over the last weeks, with outliers clipped."""
    constants, size_c = history.constants, np.abs(residual_c) + _TINY_C
    unclipped_c = history.verified_mean(size_c, constants.station_scale, prior_c)
    size_c = np.minimum(size_c, constants.scale_clip_scales * unclipped_c)
    station_c = history.verified_mean(size_c, constants.station_scale, prior_c)
    return station_c, history.verified_mean(size_c, constants.recent_scale, station_c)


def staleness(history: History, age_hours: Array) -> Array:
    """By how many days the youngest of the [day, source] runs is older than it usually is."""
    youngest_hours = np.fmin.reduce(age_hours, axis=1)
    return np.asarray(filled(departure(youngest_hours, history.constants.usual.half_life_days)) / 24)
