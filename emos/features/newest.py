"""Each source's best run for each row, without the values that lie far from the other sources'."""

from dataclasses import dataclass

import numpy as np

from emos.core.arrays import Array, filled, row_medians
from emos.core.timeline import DAY, HOUR
from emos.features.blend import count_present
from emos.features.history import History
from emos.features.runs import picked


@dataclass(frozen=True)
class Newest:
    """[row, source], with NaN where a source has no run or its value is set aside."""

    value_c: Array
    variance: Array
    age_hours: Array
    # From the run's start to the end of the day that it forecasts.
    horizon_days: Array
    set_aside_c: Array
    # [row]: the sources are far apart, with no majority to say which is wrong.
    disputed: Array


def newest(history: History, days_back: int = 0) -> Newest:
    """For each row's day, or an earlier one, as things stood at the row's decision."""
    runs, rows = history.runs, history.rows
    so_far_c = rows.so_far_c if days_back == 0 else np.full(len(rows.day), np.nan)
    best = runs.best(history.dates[rows.day] - days_back * DAY, rows.decided_at, partial_days=~np.isnan(so_far_c))
    value_c = picked(runs.value, best)
    # A run that began after midnight knows only the rest of the day.
    value_c = np.where(runs.whole_day[best], value_c, history.target.extreme(value_c, so_far_c[:, None]))

    far = _is_far(history, value_c)
    disputed = far.any(axis=1) & (2 * far.sum(axis=1) >= count_present(value_c))
    set_aside = far & ~disputed[:, None]
    absent = np.isnan(value_c) | set_aside
    return Newest(
        value_c=np.where(absent, np.nan, value_c),
        variance=np.where(absent, np.nan, runs.variance[best]),
        age_hours=np.where(absent, np.nan, (rows.decided_at[:, None] - runs.aged_from[best]) / HOUR),
        horizon_days=np.where(absent, np.nan, (history.ends[rows.day, None] - runs.began[best]) / DAY - days_back),
        set_aside_c=np.where(set_aside, value_c, np.nan),
        disputed=disputed,
    )


def _is_far(history: History, values_c: Array) -> Array:
    """A value is far when |x − usual − the row's median of those| > `far_c`.

    `usual` is the source's median distance from the others over the year before. A newcomer's is not
    known well yet, so its value must be far uncorrected too. Two sources are each half of their gap
    from their median, so their limit is half.
    """
    constants, sources = history.constants, count_present(values_c)[:, None]
    limit_c = np.where(sources == 2, constants.far_c / 2, constants.far_c)
    distance_c = np.where(sources > 1, values_c - row_medians(values_c), np.nan)
    daily_c = history.daily(distance_c)
    median_c = history.verified_median(daily_c, constants.usual_distance_days)
    is_newcomer = history.verified_sum(daily_c)[1] < constants.probation_days
    # Where every distance is under a quarter of the limit, no correction can carry one past it.
    if not (np.abs(distance_c) > limit_c / 4).any():
        return np.zeros(values_c.shape, bool)
    usual_c = filled(median_c())
    corrected_c = values_c - np.clip(usual_c, -constants.largest_usual_distance_c, constants.largest_usual_distance_c)
    far = np.abs(corrected_c - row_medians(corrected_c)) > limit_c
    return np.asarray(far & (~is_newcomer | (np.abs(distance_c) > limit_c)))
