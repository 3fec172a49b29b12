"""What an hourly run says of parts of each local day. The `predictors` and `rises` tables are a cache of these."""

import datetime as dt
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from emos.core.arrays import Array
from emos.core.stations import Stations
from emos.core.targets import TARGETS
from emos.core.timeline import DAY, HOUR, at_local_time, day_range, in_utc, local_dates
from ingest.store.runs import Run, by_station
from ingest.store.variables import TEMPERATURE

# The hourly source whose runs give the predictors and the rises. With one source, a name has one meaning.
DETAILED_SOURCE = "gfs"
_RISE_HOURS = range(0, 24, 3)
# A day that begins later than this after a run will have a newer run by then.
_RISE_REACH = 36 * HOUR


@dataclass(frozen=True)
class _Part:
    """From one hour of the local clock until before another."""

    first_hour: int
    end_hour: int = 24


_DAYTIME, _WHOLE_DAY = _Part(9, 18), _Part(0)
# Each predictor is named after its variable.
_PREDICTORS: dict[str, tuple[_Part, Callable[[Array], float]]] = {
    "cloud_cover": (_DAYTIME, np.mean),
    "wind_speed_10m": (_DAYTIME, np.mean),
    "dew_point_2m": (_DAYTIME, np.mean),
    "shortwave_radiation": (_WHOLE_DAY, np.mean),
    "precipitation": (_WHOLE_DAY, np.sum),
}


class _Calendar:
    """The local days that one station's runs touch."""

    def __init__(self, runs: Sequence[Run], zone: str) -> None:
        times = np.concatenate([run.valid_times for run in runs])
        self.dates = day_range(*local_dates(np.array([times.min(), times.max()]), zone))
        self.at_hour = [at_local_time(self.dates + hour // 24 * DAY, dt.time(hour % 24), zone) for hour in range(25)]

    def covered(self, run: Run, part: _Part) -> Iterator[tuple[int, slice]]:
        """Each day on which the run has a sample for every hour of the part, with those samples."""
        starts, ends, times = self.at_hour[part.first_hour], self.at_hour[part.end_hour], run.valid_times
        first, end = np.searchsorted(times, starts), np.searchsorted(times, ends)
        for day in np.flatnonzero(end - first >= (ends - starts) // HOUR).tolist():
            yield day, slice(first[day], end[day])


def predictors(runs: Sequence[Run], stations: Stations) -> pd.DataFrame:
    rows = []
    for run, calendar in _with_calendars(runs, stations):
        for name in sorted(_PREDICTORS.keys() & run.values.keys()):
            (part, summary), values = _PREDICTORS[name], run.values[name].astype(float)
            rows += [
                (run.station, calendar.dates[day], name, run.available_at, summary(values[samples]))
                for day, samples in calendar.covered(run, part)
            ]
    return _table(rows, ["station", "date", "predictor", "available_at", "value"]).dropna(subset="value")


def rises(runs: Sequence[Run], stations: Stations) -> pd.DataFrame:
    """How far the samples from each third hour to the day's end go beyond the first of them: up, or for a low down."""
    rows = []
    for run, calendar in _with_calendars(runs, stations):
        celsius = run.values[TEMPERATURE].astype(float).mean(axis=1)
        is_near = calendar.at_hour[0] < run.init_time + _RISE_REACH
        rests = [
            (calendar.dates[day], hour, celsius[samples] - celsius[samples.start])
            for hour in _RISE_HOURS
            for day, samples in calendar.covered(run, _Part(hour))
            if is_near[day]
        ]
        rows += [
            (run.station, target.name, date, hour, run.available_at, abs(target.extreme.reduce(change_c)))
            for target in TARGETS.values()
            for date, hour, change_c in rests
        ]
    return _table(rows, ["station", "target", "date", "hour", "available_at", "value_c"]).astype({"hour": "int16"})


def _with_calendars(runs: Sequence[Run], stations: Stations) -> Iterator[tuple[Run, _Calendar]]:
    for icao, its_runs in by_station(runs).items():
        calendar = _Calendar(its_runs, stations[icao].timezone)
        yield from ((run, calendar) for run in its_runs)


def _table(rows: Sequence[tuple[object, ...]], columns: list[str]) -> pd.DataFrame:
    table = pd.DataFrame(rows, columns=columns)
    return table.assign(available_at=in_utc(table["available_at"]))
