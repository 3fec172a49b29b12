"""What the adaptive recipe adds to the blend: the terms of μ and of log σ.

A residual is the observation less the blend. Results are [row] unless they say otherwise.
"""

import numpy as np
import pandas as pd

from emos.core.arrays import Array, filled, ratio
from emos.features.blend import consensus, deviation_of_sources
from emos.features.history import History
from emos.features.newest import newest
from emos.features.runs import picked
from emos.features.weights import error_growth

# Keeps a run of perfect forecasts from having no log.
_TINY_C = 1e-3
_YEAR_DAYS = 365.25


def latest_residual(history: History, residual_c: Array, scale_c: Array) -> Array:
    """The last known residual of the freshest forecast, clipped to a few of the station's scales."""
    limit_c = history.constants.residual_clip_scales * scale_c
    # The least lead that has a forecast is the one that newer runs could no longer put right.
    freshest_c = pd.DataFrame(history.taught(np.clip(residual_c, -limit_c, limit_c))).bfill().to_numpy()[0]
    total_c, weight = history.verified_sum(freshest_c, history.constants.latest.half_life_days)
    return ratio(total_c, weight + history.constants.latest.prior_days, 0.0)


def revision(history: History, raw_c: Array, weights: Array) -> Array:
    """How far the newest runs have revised the day before, less the usual revision. Revisions tend to carry over."""
    revised_c = consensus(newest(history, days_back=1).value_c - history.day_before(raw_c), weights)
    return filled(revised_c - history.earlier_mean(revised_c, history.constants.usual_half_life_days))


def surprise(history: History, latest_c: Array, scale_c: Array) -> Array:
    """ln(|the latest residual| ÷ the station's scale), with a little added to both."""
    least_c = history.constants.least_deviation_c
    return np.asarray(np.log((np.abs(latest_c) + least_c) / (scale_c + least_c)))


def predictor_anomalies(history: History) -> dict[str, Array]:
    """Each predictor's (value − its recent mean) ÷ the usual size of that, clipped, and 0 where it is absent."""
    constants, rows = history.constants, history.rows
    best = history.predictors.best(history.dates[rows.day], rows.decided_at, np.zeros(len(rows.day), bool))
    values = picked(history.predictors.value, best)
    anomalies = values - history.verified_mean(values, constants.predictor_mean)
    anomalies[history.verified_sum(history.daily(values))[1] < constants.probation_days] = np.nan
    size = np.sqrt(history.verified_mean(anomalies**2, constants.predictor_size))
    most = constants.predictor_clip_sizes
    standardised = np.clip(filled(ratio(anomalies, size)), -most, most)
    return dict(zip(history.predictors.sources, standardised.T, strict=True))


def season(history: History) -> dict[str, Array]:
    """The cosine and sine of the time of year."""
    angle = 2 * np.pi * pd.DatetimeIndex(history.dates).day_of_year.to_numpy()[history.rows.day] / _YEAR_DAYS
    return {"season, cosine": np.cos(angle), "season, sine": np.sin(angle)}


def deviations(history: History, corrected_c: Array, weights: Array) -> Array:
    """[row, source]: gain · √(its share of the weight) · (source − blend)."""
    shares = ratio(weights, weights.sum(axis=1, keepdims=True), 0.0)
    return filled(
        history.constants.deviation_gain * np.sqrt(shares) * (corrected_c - consensus(corrected_c, weights)[:, None])
    )


def unusual_disagreement(history: History, corrected_c: Array) -> Array:
    """ln(the sources' deviation ÷ its recent mean), with a little added to both."""
    constants, deviation_c = history.constants, deviation_of_sources(corrected_c)
    usual_c = history.earlier_mean(deviation_c, constants.usual_half_life_days)
    return filled(np.log((deviation_c + constants.least_deviation_c) / (usual_c + constants.least_deviation_c)))


def scales(history: History, residual_c: Array, horizon_days: Array) -> tuple[Array, Array]:
    """The station's mean |residual| at this horizon over months, and the last weeks' against the months'.

    Residuals are scaled to two days ahead, so that every lead teaches, and outliers are clipped.
    """
    constants, growth = history.constants, error_growth(history, horizon_days)
    size_c = (np.abs(residual_c) + _TINY_C) / growth
    unclipped_c = history.verified_mean(size_c, constants.station_scale, constants.first_scale_c)
    size_c = np.minimum(size_c, constants.scale_clip_scales * unclipped_c)
    station_c = history.verified_mean(size_c, constants.station_scale, constants.first_scale_c)
    at_horizon_c = history.verified_mean_by_horizon(size_c, horizon_days, constants.horizon_scale, station_c)
    return at_horizon_c * growth, history.verified_mean(size_c, constants.recent_scale, station_c) / station_c
