"""The rule of time, and the local days that it is applied to.

In arrays, an instant is a UTC `datetime64[us]` and a date is a `datetime64` at midnight.
"""

import datetime as dt
import math
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeVar
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from emos.core.arrays import Array
from emos.core.errors import InputError

Instants = TypeVar("Instants", Array, np.datetime64)

HOUR = np.timedelta64(1, "h")
DAY = np.timedelta64(1, "D")

OBSERVATION_DELAY = 1 * HOUR
RESULT_DELAY = 2 * HOUR
UNDOCUMENTED_RUN_DELAY = 12 * HOUR
# Layers learn from this much of the past, and so need prices from a little longer ago.
LAYERS_MEMORY = 364 * DAY
LAYERS_REACH = LAYERS_MEMORY + 24 * DAY


def is_public(available_at: Array, decided_at: Array | np.datetime64) -> Array:
    """Whether a decision may use a fact. Every forecast, fit, price and layer asks here."""
    return available_at <= decided_at


def count_public(available_at: Array, decided_at: Array) -> Array:
    """How many of the facts, in ascending order of time, each decision may use. It is `is_public`, counted."""
    return np.searchsorted(available_at, decided_at, side="right")


def instant(moment: dt.datetime) -> np.datetime64:
    if moment.tzinfo is None:
        raise InputError(f"The time {moment:%Y-%m-%d %H:%M} has no time zone. Add Z or an offset.")
    return np.datetime64(moment.astimezone(dt.UTC).replace(tzinfo=None), "us")


def moment_of(value: np.datetime64) -> dt.datetime:
    moment: dt.datetime = pd.Timestamp(value, tz="UTC").to_pydatetime()
    return moment


def instants(column: pd.Series) -> Array:
    """A frame's zone-aware times, or its dates, as an array."""
    values: Array = column.to_numpy("datetime64[us]")
    return values


def in_utc(values: ArrayLike) -> pd.DatetimeIndex:
    """An array of instants as a zone-aware column."""
    return pd.DatetimeIndex(np.asarray(values, "datetime64[us]").view("int64"), dtype=_IN_UTC)


def no_instants(count: int) -> pd.DatetimeIndex:
    """A zone-aware column in which every time is missing."""
    return in_utc(np.full(count, np.datetime64("NaT", "us")))


def day_range(first: dt.date | np.datetime64, last: dt.date | np.datetime64) -> Array:
    start, end = np.array([first, last], "datetime64[D]")
    return np.arange(start, end + DAY).astype("datetime64[us]")


def period_start(moments: Instants, days: int) -> Instants:
    """The start, at 00:00 UTC, of each instant's period. Periods of whole weeks begin on Mondays."""
    starts: Instants = _A_MONDAY + (moments - _A_MONDAY) // (days * DAY) * (days * DAY)
    return starts


def cutoff_of(now: dt.datetime) -> np.datetime64:
    """The start of its UTC day."""
    return period_start(instant(now), 1)


def first_date_of(now: dt.datetime) -> np.datetime64:
    """The earliest local date that is today anywhere, at any time of this UTC day."""
    return cutoff_of(now) - DAY


def at_local_time(dates: Array, clock: dt.time, zone: str) -> Array:
    """The instants at which `zone`'s clocks first show `clock`, or jump over it, on each date."""
    if not len(dates):
        return dates.astype("datetime64[us]")
    day = dates.astype("datetime64[D]").view("int64")
    first, last = (int(end) // _BLOCK_DAYS * _BLOCK_DAYS for end in (day.min(), day.max()))
    return np.asarray(_at_local_time(first, last + _BLOCK_DAYS, clock, zone)[day - first])


@lru_cache(maxsize=1024)
def _at_local_time(first_day: int, end_day: int, clock: dt.time, zone: str) -> Array:
    """For whole blocks of days, since the same few are asked about again and again."""
    dates = np.arange(first_day, end_day).astype("datetime64[D]").astype("datetime64[us]")
    wall = pd.DatetimeIndex(dates + np.timedelta64(dt.datetime.combine(dt.date.min, clock) - _MIDNIGHT))
    aware = wall.tz_localize(zone, ambiguous=np.ones(len(wall), bool), nonexistent="shift_forward")
    values: Array = aware.tz_convert(None).to_numpy("datetime64[us]")
    return values


def day_starts(dates: Array, zone: str, *, standard_time: bool = False) -> Array:
    """When each local day begins: by the clock, or by standard time all the year round."""
    starts = at_local_time(dates, dt.time(0), zone)
    if not standard_time:
        return starts
    # In either hemisphere, standard time is the lesser of the January and July offsets.
    years = dates.astype("datetime64[Y]")
    probes = [(years + np.timedelta64(month, "M")).astype("datetime64[us]") for month in (0, 6)]
    january, july = (at_local_time(probe, dt.time(0), zone) - probe for probe in probes)
    standard: Array = dates + np.maximum(january, july)
    return standard


def local_dates(moments: Array, zone: str, *, standard_time: bool = False) -> Array:
    dates: Array = in_utc(moments).tz_convert(zone).tz_localize(None).normalize().to_numpy("datetime64[us]")
    if standard_time:
        return np.where(moments < day_starts(dates, zone, standard_time=True), dates - DAY, dates)
    return dates


@dataclass(frozen=True)
class Schedule:
    """When decisions are taken: at one local time, at one time in UTC, or at each station's time of an instant."""

    clock: dt.time | dt.datetime

    def decisions(self, dates: Array, lead: int, zone: str) -> Array:
        """The moment of deciding for each date, on the local day `lead` days before it."""
        days = dates - lead * DAY
        if isinstance(self.clock, dt.datetime):
            local = self.clock.astimezone(ZoneInfo(zone))
            # When clocks go back an hour repeats, and only the instant says which one is meant.
            is_today = days == np.datetime64(local.date())
            return np.where(is_today, instant(self.clock), at_local_time(days, local.time(), zone))
        if self.clock.tzinfo is None:
            return at_local_time(days, self.clock, zone)
        moments = at_local_time(days, self.clock.replace(tzinfo=None), "UTC")
        moments = moments - (local_dates(moments, zone) - days)
        # A day of 23 hours may lack this time, and then the day before's serves.
        return np.where(local_dates(moments, zone) > days, moments - DAY, moments)

    def local_clocks(self, decided_at: Array, zone: str) -> Array:
        """The local time of day of each of its decisions. For a time in UTC it moves with the season."""
        if isinstance(self.clock, dt.datetime):
            return np.full(len(decided_at), self.clock.astimezone(ZoneInfo(zone)).time())
        if self.clock.tzinfo is None:
            return np.full(len(decided_at), self.clock)
        return np.asarray(in_utc(decided_at).tz_convert(zone).time)

    def learning_clocks(self, zone: str) -> set[dt.time]:
        """Every `learning_clock` of its decisions in that zone."""
        return set(map(learning_clock, set(self.local_clocks(self.decisions(_SOME_DAYS, 0, zone), zone))))


def learning_clock(clock: dt.time) -> dt.time:
    """The pool learns from past prices at the next third hour, so that a few clocks serve every station."""
    hour = math.ceil((clock.hour + (clock.replace(hour=0) > dt.time(0))) / 3) * 3
    return dt.time(hour) if hour < 24 else dt.time(23, 59)


NOON = Schedule(dt.time(12))
# All but that of the one instant of midnight.
LEARNING_CLOCKS = tuple(sorted({learning_clock(dt.time(hour, 30)) for hour in range(24)}))
_BLOCK_DAYS = 512
_IN_UTC = pd.DatetimeTZDtype("us", "UTC")
_A_MONDAY = np.datetime64("1970-01-05", "us")
_MIDNIGHT = dt.datetime.combine(dt.date.min, dt.time(0))
# Between them they have every offset from UTC that a zone has had or plans.
_SOME_DAYS = day_range(dt.date(2000, 1, 1), dt.date(2040, 1, 1))[::45]
