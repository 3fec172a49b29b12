"""A run's 2 m temperature samples at stations, and the daily maxima derived from them."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from emos.core.arrays import Array
from emos.core.stations import Station
from emos.core.timeline import HOUR, day_range, instant, local_dates
from emos.core.truths import METAR
from emos.core.units import is_impossible
from ingest.transport.jobs import Cost, Feeds

# Reaches the end of the third local day anywhere, until the next day's run is out.
HORIZON_HOURS = 108


@dataclass(frozen=True)
class Shape:
    """The samples that every route of a source must give."""

    members: int
    step_hours: int

    @property
    def steps(self) -> range:
        return range(0, HORIZON_HOURS + 1, self.step_hours)


@dataclass(frozen=True)
class Samples:
    """`celsius` is [step, member], with NaN for a gap. Steps begin at `first_time`, or at the run."""

    station: Station
    init_time: dt.datetime
    step_hours: int
    celsius: Array
    first_time: dt.datetime | None = None

    @property
    def valid_times(self) -> Array:
        return instant(self.first_time or self.init_time) + np.arange(len(self.celsius)) * self.step_hours * HOUR

    @property
    def complete(self) -> bool:
        return bool(self.celsius.size and not (np.isnan(self.celsius) | is_impossible(self.celsius)).any())

    def first_members(self, members: int) -> "Samples":
        return replace(self, celsius=self.celsius[:, :members])


class Route(Protocol):
    """One way to fetch whole runs."""

    @property
    def name(self) -> str: ...

    @property
    def first_run(self) -> dt.date: ...

    @property
    def delay(self) -> dt.timedelta:
        """From a run's init time until it is public here."""

    @property
    def bulky(self) -> bool: ...

    def cost(self, runs: int, stations: int) -> Cost: ...

    def fetch(self, feeds: Feeds, runs: Sequence[dt.datetime], stations: Sequence[Station]) -> list[Samples]:
        """A run is left out only where the provider says that it does not exist, for that becomes final."""


def daily_maxima(
    station: Station, valid_times: Array, celsius: Array, step_hours: float
) -> list[tuple[np.datetime64, Array, bool]]:
    """(date, each member's maximum, whole day) for the local days whose end the samples reach."""
    first, last = local_dates(valid_times[[0, -1]], station.timezone)
    dates = day_range(first, last)
    bounds = METAR.starts(day_range(first, last + 24 * HOUR), station.timezone)
    rows = np.searchsorted(valid_times, bounds)
    step = np.timedelta64(round(step_hours * 60), "m")
    return [
        (date, celsius[rows[day] : rows[day + 1]].max(axis=0), bool(valid_times[0] < bounds[day] + step))
        for day, date in enumerate(dates)
        if rows[day] < rows[day + 1] and valid_times[-1] + step >= bounds[day + 1]
    ]
