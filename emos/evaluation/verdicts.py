"""Verdicts, for a backtest that is looked at once and for a record that is looked at every day.

An ordinary interval, checked daily, sooner or later shows an edge that is not there. A confidence
sequence covers the true mean at all times at once. This is the asymptotic one of Waudby-Smith and
others (2024), "Time-uniform central limit theory and asymptotic confidence sequences".
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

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
    """Whether a mean gain is positive. If it stays as it is, `more_days` would give the answer `toward`."""

    answer: Answer
    gain: float
    low: float
    high: float
    days: int
    more_days: int | None
    toward: Answer


@dataclass(frozen=True)
class Look:
    """How evidence is looked at: `daily` or once, and with the chance of error shared among `comparisons`."""

    daily: bool
    comparisons: int = 1

    def shared_among(self, more: int) -> "Look":
        return Look(self.daily, self.comparisons * max(more, 1))

    def judge(self, gains: Array, variances: Array, dates: Array) -> Verdict:
        """`variances` are what each gain's would be if there were no gain on average."""
        if not len(gains):
            return Verdict("cannot tell", np.nan, np.nan, np.nan, 0, None, "cannot tell")
        if self.daily:
            return judge(gains, dates, self.comparisons, daily_variance(variances, dates)[-1])
        return judge_once(gains, variances, dates, self.comparisons)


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
    """By the confidence sequence, on each day's mean."""
    daily = daily_means(gains, dates)[1]
    deviation = max(_running_moments(daily)[1][-1], np.sqrt(least_variance))
    return _verdict(daily.mean(), len(daily), lambda days: deviation * _margin(days, comparisons))


def judge_once(gains: Array, variances: Array, dates: Array, comparisons: int) -> Verdict:
    """By the fixed-sample interval of the events' mean."""
    days, z = len(np.unique(dates)), -special.ndtri(_ALPHA / 2 / comparisons)
    deviation = standard_error(gains, variances, dates) * np.sqrt(days)
    return _verdict(gains.mean(), days, lambda days: z * deviation / np.sqrt(days))


def standard_error(gains: Array, variances: Array, dates: Array) -> float:
    """Of the events' mean, allowing for a date's events and for neighbouring dates being alike."""
    surplus = np.bincount(np.unique(dates, return_inverse=True)[1], gains - gains.mean())
    estimated = (len(surplus) + _CAUTION_DAYS) * _running_moments(surplus)[1][-1] ** 2
    return float(np.sqrt(max(estimated, variances.sum())) / len(gains))


def _verdict(mean: float, days: int, margin_after: Callable[[Array], Array]) -> Verdict:
    margin = float(margin_after(np.array(days))) if days >= MIN_DAYS else np.inf
    toward: Answer = "yes" if mean > 0 else "no" if mean < 0 else "cannot tell"
    if abs(mean) > margin + 1e-9:
        return Verdict(toward, mean, mean - margin, mean + margin, days, 0, toward)
    later = np.arange(max(days + 1, MIN_DAYS), days + _LONGEST_WAIT)
    settled = later[margin_after(later) < abs(mean)]
    more_days = int(settled[0]) - days if len(settled) and days >= MIN_DAYS else None
    return Verdict("cannot tell", mean, mean - margin, mean + margin, days, more_days, toward)


def is_calibrated(forecasts: pd.DataFrame, look: Look) -> Answer:
    """On the 80% interval's coverage and the mean PIT, which share the chance of error."""
    below, above = observed_pit(forecasts)
    dates = forecasts["date"].to_numpy()
    errors = [
        look.shared_among(2).judge(values - ideal, np.full(len(dates), variance), dates)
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
