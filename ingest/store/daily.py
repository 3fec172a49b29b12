"""Daily values, derived from runs. The fetched rows of the `forecasts` table are a cache of these."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from emos.core.arrays import Array
from emos.core.stations import Station, Stations
from emos.core.targets import TARGETS, TMAX, Target
from emos.core.timeline import DAY, day_range, in_utc, local_dates
from emos.core.truths import METAR, Truth
from ingest.store.runs import Run, by_station
from ingest.store.variables import TEMPERATURE

# (date, each member's extreme, whether the samples cover the day from its start)
_Day = tuple[np.datetime64, Array, bool]
_COLUMNS = ["station", "init_time", "available_at", "standard_time", "target", "date"]
_COLUMNS += ["value_c", "variance", "members", "whole_day"]


@dataclass(frozen=True)
class _LocalDays:
    """Consecutive dates. `bounds` has the instant at which each begins, and that at which the last ends."""

    dates: Array
    bounds: Array

    @classmethod
    def around(cls, times: Array, zone: str, truth: Truth = METAR) -> "_LocalDays":
        first, last = local_dates(np.array([times.min(), times.max()]), zone, standard_time=truth.standard_time)
        return cls(day_range(first, last), truth.starts(day_range(first, last + DAY), zone))

    def extremes(self, target: Target, valid_times: Array, celsius: Array, step_hours: float) -> Iterator[_Day]:
        """The days whose end the samples reach. `celsius` is [step, member]."""
        step = np.timedelta64(round(step_hours * 60), "m")
        first_samples = np.searchsorted(valid_times, self.bounds)
        for day in np.flatnonzero(np.diff(first_samples)):
            samples = slice(first_samples[day], first_samples[day + 1])
            if valid_times[-1] + step >= self.bounds[day + 1]:
                whole = bool(valid_times[0] < self.bounds[day] + step)
                yield self.dates[day], target.extreme.reduce(celsius[samples], axis=0), whole


def daily_values(
    source: str, runs: Sequence[Run], stations: Stations, targets: Collection[Target] = TARGETS.values()
) -> pd.DataFrame:
    """Rows of the `forecasts` table: the mean and variance, over each run's members, of each day's extreme."""
    rows = []
    for icao, its_runs in by_station(runs).items():
        station, times = stations[icao], np.concatenate([run.valid_times for run in its_runs])
        for truth in station.calendars:
            days = _LocalDays.around(times, station.timezone, truth)
            for run in its_runs:
                celsius = run.values[TEMPERATURE].astype(float)
                of_run = icao, run.init_time, run.available_at, truth.standard_time
                # A stretch of a run that was cut to a clock day has only the last hour of the standard day before.
                needs_whole = truth.standard_time and run.steps[0] > run.step_hours
                rows += [
                    (*of_run, target.name, date, *_moments(members), len(members), whole)
                    for target in targets
                    for date, members, whole in days.extremes(target, run.valid_times, celsius, run.step_hours)
                    if whole or not needs_whole
                ]
    table = pd.DataFrame(rows, columns=_COLUMNS).astype({"members": "int16"})
    in_zone = {name: in_utc(table[name]) for name in ("init_time", "available_at")}
    return table.assign(**in_zone, source=source, imported=False)


def daily_maxima(station: Station, valid_times: Array, celsius: Array, step_hours: float) -> list[_Day]:
    """The same days from samples that are not stored, such as those of an imported GRIB file."""
    return list(_LocalDays.around(valid_times, station.timezone).extremes(TMAX, valid_times, celsius, step_hours))


def _moments(members: Array) -> tuple[float, float]:
    return (members.mean(), members.var(ddof=1)) if len(members) > 1 else (members[0], np.nan)
