"""Histories small enough to check by hand.

A day's observation is known at the next day's decision, and nothing fades unless a test says so.
"""

from dataclasses import fields

import numpy as np

from emos.core.timeline import DAY, HOUR
from emos.features.constants import Constants, Memory
from emos.features.history import History, Rows
from emos.features.runs import Runs

FIRST = np.datetime64("2026-03-01", "us")
FOR_EVER = {one.name: Memory(np.inf) for one in fields(Constants) if isinstance(one.default, Memory)}
FOR_EVER |= {one.name: np.inf for one in fields(Constants) if one.name.endswith("half_life_days")}


def daily_runs(values, names="abcd"):
    """From [day, source] values, each public as its day begins."""
    dates = FIRST + np.arange(len(values)) * DAY
    return Runs.one_a_day(names[: values.shape[1]], dates, dates, values, np.full(values.shape, np.nan))


def history(days, runs=None, predictors=None, **constants):
    dates = FIRST + np.arange(days) * DAY
    rows, blank = Rows.of(np.arange(days), 0, dates + 12 * HOUR), np.full(days, np.nan)
    return History(
        runs, predictors, dates, dates + DAY, blank, dates + 25 * HOUR, (0,), rows, Constants(**FOR_EVER | constants)
    )
