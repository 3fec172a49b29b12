"""Which local days a run's GRIB fields cover, and their highs and lows."""

import datetime as dt
from collections.abc import Iterator

import numpy as np
import pandas as pd

from emos.core.arrays import Array
from emos.core.stations import Station
from emos.core.targets import TMAX, Target
from emos.core.timeline import DAY, HOUR, at_local_time, day_starts, instants, local_dates
from ingest.files.messages import ENSEMBLE_MEAN, INSTANT
from ingest.store.daily import daily_maxima

LONGEST_STEP_HOURS = 6
# Maxima over intervals stand for a local day if they span half of it and these hours,
# and reach no further than this into the days around it, whose own peaks they would catch.
_HALF_DAY = 12 * HOUR
_PEAK_HOURS = (dt.time(10), dt.time(16))
_LONGEST_OVERHANG = 6 * HOUR
# A low may come at either end of its day, so minima must begin and end this near to midnight.
_NEAR_MIDNIGHT = 3 * HOUR
# A night's minimum begins at most this long before midnight, and lasts at least this long after it.
_LONGEST_EVENING, _SHORTEST_MORNING = 8 * HOUR, 4 * HOUR

_Days = dict[np.datetime64, Array]


def days_of(station: Station, run: pd.DataFrame, target: Target) -> Iterator[tuple[np.datetime64, dict[str, float]]]:
    """Each day with its members' extremes. An ensemble's mean serves only where its members are absent."""
    run, zone = run[run["kind"].isin([INSTANT, target.name])], station.timezone
    if run.empty:
        return
    members = run[run["member"] != ENSEMBLE_MEAN]
    run = members if len(members) else run.assign(member="0")
    table = run.pivot(index=["start", "end"], columns="member", values="celsius")
    starts, ends = (instants(table.index.get_level_values(name)) for name in ("start", "end"))
    celsius, is_long, instantaneous = table.to_numpy(), ends - starts >= _HALF_DAY, starts == ends
    long, short = ((starts[rows], ends[rows], celsius[rows]) for rows in (is_long, ~is_long & ~instantaneous))
    steps = _from_steps(station, ends[instantaneous], celsius[instantaneous], target)
    # The later wins, so the day's own extreme comes before the steps, and those before short extremes.
    if target is TMAX:
        days = _from_maxima(zone, *short) | steps | _from_maxima(zone, *long)
    else:
        days = _from_nights(zone, *long) | _from_minima(zone, *short) | steps | _from_minima(zone, *long)
        # A run that began after midnight has missed the hours that matter most.
        began = instants(run["init_time"])[0]
        days = {date: lows for date, lows in days.items() if began <= day_starts(np.array([date]), zone)[0]}
    for date, extremes in sorted(days.items()):
        yield date, dict(zip(table.columns, extremes, strict=True))


def _from_steps(station: Station, times: Array, celsius: Array, target: Target) -> _Days:
    days = {}
    # Steps lengthen with lead, so each stretch without a long gap stands on its own.
    for part in np.split(np.arange(len(times)), np.flatnonzero(np.diff(times) > LONGEST_STEP_HOURS * HOUR) + 1):
        if len(part) > 1:
            step_hours = float(np.diff(times[part]).min() / HOUR)
            for date, maxima, whole in daily_maxima(station, times[part], target.sign * celsius[part], step_hours):
                if whole and not np.isnan(maxima).any():
                    days[date] = target.sign * maxima
    return days


def _from_maxima(zone: str, starts: Array, ends: Array, celsius: Array) -> _Days:
    days = {}
    for date, begun, reached, maxima in _stretches(zone, starts, ends, celsius, _LONGEST_OVERHANG):
        morning, afternoon = (at_local_time(np.array([date]), clock, zone)[0] for clock in _PEAK_HOURS)
        if begun <= morning and reached >= max(afternoon, begun + _HALF_DAY):
            days[date] = maxima.max(axis=0)
    return days


def _from_minima(zone: str, starts: Array, ends: Array, celsius: Array) -> _Days:
    days = {}
    for date, begun, reached, minima in _stretches(zone, starts, ends, celsius, _NEAR_MIDNIGHT):
        first, last = day_starts(np.array([date, date + DAY]), zone)
        if begun <= first + _NEAR_MIDNIGHT and reached >= last - _NEAR_MIDNIGHT:
            days[date] = minima.min(axis=0)
    return days


def _from_nights(zone: str, starts: Array, ends: Array, celsius: Array) -> _Days:
    """A night belongs to the day of its morning."""
    dates = local_dates(ends - _SHORTEST_MORNING, zone)
    evening = day_starts(dates, zone) - starts
    nights = (evening >= 0 * HOUR) & (evening <= _LONGEST_EVENING) & (ends <= day_starts(dates + DAY, zone))
    nights &= ~np.isnan(celsius).any(axis=1)
    return dict(zip(dates[nights], celsius[nights], strict=True))


def _stretches(
    zone: str, starts: Array, ends: Array, celsius: Array, overhang: np.timedelta64
) -> Iterator[tuple[np.datetime64, np.datetime64, np.datetime64, Array]]:
    """Each day whose intervals join up, with their start, their end and their values.

    An interval belongs to the local day of its middle. `starts` ascend.
    """
    dates = local_dates(starts + (ends - starts) / 2, zone)
    within = (starts >= day_starts(dates, zone) - overhang) & (ends <= day_starts(dates + DAY, zone) + overhang)
    for date in np.unique(dates[within]):
        part = within & (dates == date)
        begun, reached = starts[part], np.maximum.accumulate(ends[part])
        if (begun[1:] <= reached[:-1]).all() and not np.isnan(celsius[part]).any():
            yield date, begun[0], reached[-1], celsius[part]
