"""The adaptive recipe's predictors. docs/model.md gives the formulas. Half-lives are in days."""

import numpy as np

from emos.core.arrays import Array, filled, ratio
from emos.features.bias import corrections
from emos.features.history import History, Newest, day_before, departure
from emos.features.spread import admitted, consensus, spread

_SKILL, _SKILL_PRIOR_DAYS = 25, 8
_LONG_SCALE, _SHORT_SCALE = 40, 8
_LATEST = 0.3
_USUAL = 30
_SAME_DAY = 40


def adaptive(history: History, newest: Newest, verified: Array, parts: tuple[str, ...]) -> dict[str, Array]:
    """[day] arrays, and [day, source] arrays that become a column for each source."""
    observed, raw = history.observed_c, newest.tmax_c
    corrected = corrections(history, raw, verified, parts)
    forecast = admitted(raw - corrected.bias, verified)
    columns = {"bias": corrected.bias, "shift": corrected.shift}

    weights: Array | float = 1.0
    if "skill" in parts:
        squares = np.where(verified >= 2, np.minimum((forecast - observed[:, None]) ** 2, corrected.limit**2), np.nan)
        of_all = history.verified_mean(consensus(squares), _SKILL, 2, 2.0)[:, None]
        weights = (of_all + 1e-6) / (history.verified_mean(squares, _SKILL, _SKILL_PRIOR_DAYS, of_all) + 1e-6)
        columns["skill"] = np.log(weights)
    weights = np.where(np.isnan(forecast), 0.0, weights)
    centre = consensus(forecast, weights)
    residual = np.where(verified.max(axis=1) >= 3, observed - centre, np.nan)
    scale, recent_scale = _scales(history, residual, 1.0)

    terms = {}
    if "residual" in parts:
        terms["residual"] = history.verified_mean(np.clip(residual, -2.5 * scale, 2.5 * scale), _LATEST, 0.2)
    if "revision" in parts:
        revised = day_before(history.newest(1).tmax_c - raw)
        terms["revision"] = filled(departure(consensus(revised, weights), _USUAL))
        # The part of the latest residual that newer runs had already put right will not persist.
        final = consensus(history.newest(history.lead + 1).tmax_c - raw, weights)
        terms["foreseen"] = history.verified_mean(final, _LATEST, 0.2) - history.verified_mean(final, _USUAL, 3)

    unknown = np.ones(len(raw))
    disagreement = spread(forecast, newest.variance)
    if "same_day" in parts and not np.isnan(history.so_far_c).all():
        share, offset = _worth_of_the_day_so_far(history, residual, history.so_far_c - centre)
        move = offset + share * filled(history.so_far_c - centre)
        forecast, unknown = forecast + move[:, None], 1 - share
        watched = ~np.isnan(history.so_far_c)
        with_reports = _scales(history, np.where(watched, residual - move, np.nan), scale * np.maximum(unknown, 0.2))
        scale, recent_scale = (
            np.where(watched, *both) for both in zip(with_reports, (scale, recent_scale), strict=True)
        )

    columns |= {"forecast": forecast} | {f"mean:{name}": values * unknown for name, values in terms.items()}
    columns |= {name: values * unknown**2 if "variance" in name else values for name, values in disagreement.items()}
    if "scale" in parts:
        youngest = np.where(np.isnan(forecast), np.inf, newest.age_hours).min(axis=1)
        columns |= {"scale:station": np.log(scale), "scale:recent": np.log(recent_scale / scale)}
        columns["scale:age"] = filled(departure(np.where(np.isinf(youngest), np.nan, youngest), _USUAL)) / 24
    return columns


def _scales(history: History, residual: Array, prior: Array | float) -> tuple[Array, Array]:
    """The station's mean absolute residual over months, and over the last weeks."""
    size = np.abs(residual) + 1e-3
    size = np.minimum(size, 5 * history.verified_mean(size, _LONG_SCALE, 5, prior))
    scale = history.verified_mean(size, _LONG_SCALE, 5, prior)
    return scale, history.verified_mean(size, _SHORT_SCALE, 3, scale)


def _worth_of_the_day_so_far(history: History, residual: Array, gap: Array) -> tuple[Array, Array]:
    """Regress the residual on how far the maximum so far lies from the forecast, at this hour here.

    The slope is near 0 at dawn and 1 by evening. Both terms are 0 on a day without reports.
    """
    x, y = gap + 0 * residual, residual + 0 * gap
    mean_x, mean_y = (history.verified_mean(values, _SAME_DAY) for values in (x, y))
    sum_xy, count = history.verified_sum(x * y, _SAME_DAY)
    sum_xx = history.verified_total(x * x, _SAME_DAY)
    share = np.clip(ratio(sum_xy - count * mean_x * mean_y, sum_xx - count * mean_x**2 + 1.0, 0.0), 0, 1)
    usable = ~np.isnan(gap) & (count >= 5)
    return share * usable, (mean_y - share * mean_x) * usable
