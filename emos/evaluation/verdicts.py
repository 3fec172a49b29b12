"""Verdicts that are safe to look at again every day.

An ordinary interval, checked daily, sooner or later shows an edge that is not there. A confidence
sequence covers the true mean at all times at once. This is the asymptotic one of Waudby-Smith and
others (2024), "Time-uniform central limit theory and asymptotic confidence sequences".
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from emos.core.arrays import Array, ratio
from emos.distributions.forecast import observed_pit
from emos.scores.probability import coverage

Answer = Literal["yes", "no", "cannot tell"]

MIN_DAYS = 30
_ALPHA = 0.05
# The sequence is tightest near this many days.
_TUNED_DAYS = 200
_LAGS = 10
# The variance is itself an estimate, and is enlarged by 1 + this ÷ days.
_CAUTION_DAYS = 15
_LONGEST_WAIT = 3_650
# How far coverage and the mean PIT may be from ideal: provably beyond the first is miscalibrated,
# and provably within the second is calibrated.
_TOLERANCES = (0.03, 0.08)


@dataclass(frozen=True)
class Verdict:
    """Whether a mean daily gain is positive. `more_days` supposes that it stays as it is."""

    answer: Answer
    gain: float
    low: float
    high: float
    days: int
    more_days: int | None


def confidence_sequence(daily: Array, comparisons: int, least_variance: ArrayLike = 0.0) -> tuple[Array, Array]:
    """The mean and its margin after each day, along the last axis. The error is shared among `comparisons`.

    Lopsided outcomes can run for months without their rare side, and the sample variance then says
    nothing. `least_variance` is a day's variance if there were no gain, which is known beforehand.
    """
    days = np.arange(1, daily.shape[-1] + 1)
    mean, deviation = _running_moments(daily)
    deviation = np.maximum(deviation, np.sqrt(least_variance))
    return mean, np.where(days >= MIN_DAYS, deviation * _margin(days, comparisons), np.inf)


def daily_means(values: Array, dates: Array) -> tuple[Array, Array]:
    days, day = np.unique(dates, return_inverse=True)
    return days, ratio(np.bincount(day, values), np.bincount(day))


def daily_variance(variances: Array, dates: Array) -> Array:
    """After each day, the mean variance of a day's mean, were its events independent."""
    day = np.unique(dates, return_inverse=True)[1]
    of_each_day = ratio(np.bincount(day, variances), np.bincount(day) ** 2)
    return np.asarray(np.cumsum(of_each_day) / np.arange(1, len(of_each_day) + 1))


def judge(gains: Array, dates: Array, comparisons: int, least_variance: float = 0.0) -> Verdict:
    daily = daily_means(gains, dates)[1]
    if not len(daily):
        return Verdict("cannot tell", np.nan, np.nan, np.nan, 0, None)
    mean, margin = (float(values[-1]) for values in confidence_sequence(daily, comparisons, least_variance))
    if abs(mean) > margin + 1e-9:
        return Verdict("yes" if mean > 0 else "no", mean, mean - margin, mean + margin, len(daily), 0)
    later = np.arange(max(len(daily) + 1, MIN_DAYS), len(daily) + _LONGEST_WAIT)
    deviation = max(_running_moments(daily)[1][-1], np.sqrt(least_variance))
    settled = later[deviation * _margin(later, comparisons) < abs(mean)]
    more_days = int(settled[0]) - len(daily) if len(settled) and len(daily) >= 7 else None
    return Verdict("cannot tell", mean, mean - margin, mean + margin, len(daily), more_days)


def judge_events(gains: Array, variances: Array, dates: Array, comparisons: int) -> Verdict:
    """`judge`, given what each event's variance would be if there were no gain."""
    return judge(gains, dates, comparisons, daily_variance(variances, dates)[-1] if len(dates) else 0.0)


def is_calibrated(forecasts: pd.DataFrame, comparisons: int) -> Answer:
    """On the 80% interval's coverage and the mean PIT, which share the chance of error."""
    below, above = observed_pit(forecasts)
    dates = forecasts["date"].to_numpy()
    errors = [
        judge_events(values - ideal, np.full(len(dates), variance), dates, 2 * comparisons)
        for values, ideal, variance in ((coverage(below, above), 0.8, 0.8 * 0.2), ((below + above) / 2, 0.5, 1 / 12))
    ]
    strict, loose = _TOLERANCES
    if any(error.low > strict or error.high < -strict for error in errors):
        return "no"
    return "yes" if all(-loose < error.low and error.high < loose for error in errors) else "cannot tell"


def weak_layer(calibrated: Answer, ahead: Answer, adds_information: Answer, pays: Answer) -> str | None:
    """The first link that is shown to fail."""
    if calibrated == "no":
        return "calibration"
    if "yes" in (ahead, adds_information):
        return "execution" if pays == "no" else None
    return "discrimination" if "no" in (ahead, adds_information) else None


def _margin(days: Array, comparisons: int) -> Array:
    alpha = _ALPHA / max(comparisons, 1)
    mixing = (-2 * np.log(alpha) + np.log(1 - 2 * np.log(alpha))) / _TUNED_DAYS
    spread = days * mixing + 1
    return np.asarray(
        np.sqrt(2 * spread / (days**2 * mixing) * np.log(np.sqrt(spread) / alpha) * (1 + _CAUTION_DAYS / days))
    )


def _running_moments(daily: Array) -> tuple[Array, Array]:
    """The mean, and a standard deviation that allows for neighbouring days being alike (Newey-West)."""
    days = np.arange(1, daily.shape[-1] + 1)
    mean = np.cumsum(daily, axis=-1) / days
    plain = np.cumsum(daily**2, axis=-1) / days - mean**2
    long_run = plain.copy()
    for lag in range(1, min(_LAGS, len(days) - 1) + 1):
        products = np.cumsum(daily[..., lag:] * daily[..., :-lag], axis=-1) / days[:-lag]
        long_run[..., lag:] += 2 * (1 - lag / (_LAGS + 1)) * (products - mean[..., lag:] ** 2)
    return mean, np.sqrt(np.maximum(np.maximum(plain, long_run), 0))
