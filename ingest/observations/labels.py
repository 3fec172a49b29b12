"""Telling routine reports from special ones, and a correction from what it corrects, by their text and times."""

import datetime as dt

import numpy as np
import pandas as pd

# Reports are public within about this long, which stands in where no time of receipt was kept.
RECEIPT_DELAY = dt.timedelta(minutes=10)
# A minute is on the station's schedule if this share of a month's hours has a report at it.
_SCHEDULED_SHARE = 0.3
# Some stations keep no fixed minute. Theirs is a stretch in which this share of the hours has a report.
_DRIFT_MINUTES = 8
_DRIFTING_SHARE = 0.6


def is_routine(time: pd.Series, raw: pd.Series) -> pd.Series:
    """For one station's reports. One that has lost its label is a SPECI if it is off the station's schedule."""
    scheduled = pd.Series(False, time.index)
    for _, month in time.groupby([time.dt.year, time.dt.month]):
        scheduled.loc[month.index] = _is_on_schedule(month.sort_values())
    return raw.str.startswith("METAR") | (~raw.str.startswith("SPECI") & scheduled)


def is_correction(raw: pd.Series) -> pd.Series:
    return raw.str.contains(r"\b(?:COR|CC[A-Z])\b")


def _is_on_schedule(time: pd.Series) -> pd.Series:
    """For one month's times, in order: on a fixed minute, or the likeliest of those close to a usual one."""
    hour, minute = pd.factorize(time.dt.floor("h"))[0], time.dt.minute.to_numpy()
    reported = np.zeros((hour.max() + 1, 60), bool)
    reported[hour, minute] = True
    nearby = np.any([np.roll(reported, shift, 1) for shift in range(-_DRIFT_MINUTES, _DRIFT_MINUTES + 1)], axis=0)
    share = pd.Series(reported.mean(axis=0)[minute], time.index)
    usual = nearby.mean(axis=0)[minute] >= _DRIFTING_SHARE
    slot = (time[usual].diff() > dt.timedelta(minutes=2 * _DRIFT_MINUTES)).cumsum()
    return (share >= _SCHEDULED_SHARE) | time.index.isin(share[usual].groupby(slot).idxmax())
