"""What the day's own reports say about its high. Arrays are [day]."""

import numpy as np

from emos.core.arrays import Array, ratio
from emos.distributions.forecast import LEAST_CHANCE_OF_LESS
from emos.features.history import History

# Closer than this, two temperatures are one whole degree in either unit.
_SAME_DEGREE = 0.3


def worth_of_the_day_so_far(history: History, residual_c: Array, gap_c: Array) -> tuple[Array, Array]:
    """The share and offset in residual ≈ offset + share · gap, by a decaying regression at this hour here.

    The gap is the highest report so far less the blend. The share is near 0 at dawn and 1 by
    evening. Both are 0 on a day without reports.
    """
    constants, both_known = history.constants, ~np.isnan(gap_c) & ~np.isnan(residual_c)
    x, y = np.where(both_known, gap_c, np.nan), np.where(both_known, residual_c, np.nan)
    mean_x, mean_y = (history.verified_mean(values, constants.same_day) for values in (x, y))
    sum_xy, days = history.verified_sum(x * y, constants.same_day.half_life_days)
    sum_xx = history.verified_total(x * x, constants.same_day.half_life_days)
    covariance, variance = sum_xy - days * mean_x * mean_y, sum_xx - days * mean_x**2
    share = np.clip(ratio(covariance, variance + constants.same_day_ridge_c2, 0.0), 0, 1)
    usable = ~np.isnan(gap_c) & (days >= constants.same_day_least_days)
    return share * usable, (mean_y - share * mean_x) * usable


def share_of_days_that_fell(history: History, excess: Array) -> Array:
    """The share of verified days on which `excess` was a degree or more. A few days count as a part of many."""
    fell, days = history.verified_sum(np.where(np.isnan(excess), np.nan, excess > _SAME_DEGREE))
    return np.asarray(fell / np.maximum(days, history.constants.chance_of_less_least_days))


def chance_of_less(floor_c: Array, corrected: Array, paid_on_less: Array) -> Array:
    """The shares of days corrected downward and paid on less, added, from 0.5% to 50%. NaN with no report."""
    return np.where(np.isnan(floor_c), np.nan, np.clip(corrected + paid_on_less, LEAST_CHANCE_OF_LESS, 0.5))
