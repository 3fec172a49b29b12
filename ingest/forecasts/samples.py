"""A run's 2 m temperature samples at stations, and the daily maxima derived from them."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
import pandas as pd

from emos.core.arrays import Array
from emos.core.stations import Station
from emos.core.targets import TMAX
from emos.core.timeline import HOUR, day_range, in_utc, instant, local_dates
from emos.core.truths import METAR
from emos.core.units import is_impossible
from ingest.fetching.jobs import Batch, Cost, Feeds
from ingest.store import schema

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


def keep(batch: Batch, source: str, route: str, runs: Sequence[tuple[Samples, dt.datetime]]) -> None:
    """Add complete runs, each with the time at which it became public, and their daily maxima."""
    if not runs:
        return
    maxima = [
        (run.station.icao, date, run.init_time, available_at, members.mean(), _variance(members), len(members), whole)
        for run, available_at in runs
        for date, members, whole in daily_maxima(run.station, run.valid_times, run.celsius, run.step_hours)
    ]
    columns = ["station", "date", "init_time", "available_at", "value_c", "variance", "members", "whole_day"]
    batch.add(
        schema.FORECASTS, pd.DataFrame(maxima, columns=columns).assign(source=source, target=TMAX.name, imported=False)
    )

    sizes = [run.celsius.size for run, _ in runs]
    series = {
        "station": pd.Categorical([run.station.icao for run, _ in runs]).repeat(sizes),
        "init_time": in_utc(np.repeat([instant(run.init_time) for run, _ in runs], sizes)),
        "valid_time": in_utc(np.concatenate([run.valid_times.repeat(run.celsius.shape[1]) for run, _ in runs])),
        "member": np.concatenate([np.indices(run.celsius.shape, "int16")[1].ravel() for run, _ in runs]),
        "temperature_c": np.concatenate([run.celsius.ravel() for run, _ in runs], dtype="float32"),
    }
    batch.add(schema.SERIES, pd.DataFrame(series).assign(source=source, route=route))


def _variance(members: Array) -> float:
    return float(members.var(ddof=1)) if len(members) > 1 else np.nan
