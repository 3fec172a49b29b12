"""From the NBM's columns to each day's high and low. Its extremes are those of a daytime and of a night."""

import numpy as np
import pandas as pd

from emos.core.arrays import Array
from emos.core.stations import Station
from emos.core.targets import TMAX, TMIN
from emos.core.timeline import DAY, HOUR, instants
from emos.core.units import is_impossible, to_celsius

_MISSING = -99
_WIDEST_SPREAD_F = 19
# The minimum in the 12z column is that from 00z to 18z.
_NIGHT_HOURS = 18
_STEP_HOURS = 3


def highs(values: pd.DataFrame) -> pd.DataFrame:
    """The maximum from 12z to 06z stands in the 00z column, so it belongs to the day before that."""
    rows = _extremes(values, column_hour=0)
    return rows.assign(date=rows["date"] - DAY, target=TMAX.name, standard_time=False)


def lows(values: pd.DataFrame, station: Station) -> pd.DataFrame:
    """The low of each day that a run's temperatures reach the end of, for each kind of day that the station has."""
    values = values[values["station"] == station.icao].sort_values("ftime")
    nights, samples = _extremes(values, column_hour=12), values[values["tmp"].notna() & (values["tmp"] != _MISSING)]
    times, celsius = instants(samples["ftime"]), to_celsius(samples["tmp"], "F")
    of_run = samples.groupby("runtime").indices
    its_samples = [of_run.get(run, np.zeros(0, int)) for run in nights["init_time"]]
    dates, tables = instants(nights["date"]), []
    for truth in station.calendars:
        starts, ends = ((bound(dates, station.timezone) - dates) / HOUR for bound in (truth.starts, truth.ends))
        low_c = [
            _days_low(night_c, (times[rows] - date) / HOUR, celsius[rows], start, end)
            for night_c, rows, date, start, end in zip(nights["value_c"], its_samples, dates, starts, ends, strict=True)
        ]
        tables.append(nights.assign(value_c=np.array(low_c), target=TMIN.name, standard_time=truth.standard_time))
    return _possible(pd.concat(tables, ignore_index=True))


def _days_low(night_c: float, hours: Array, celsius: Array, start: float, end: float) -> float:
    """min(night's minimum + (least T of its part in the day − least T of all of it), least T of the rest of the day).

    T runs straight between the samples, and hours count from 00z. The night begins on the evening before, which
    must not count. NaN unless the samples leave no gap from 12z to the day's end.
    """
    needed = np.arange(12, end + _STEP_HOURS, _STEP_HOURS)
    if not np.isin(needed, hours).all():
        return np.nan

    def least(first: float, last: float) -> float:
        between = celsius[(hours > first) & (hours < last)]
        return float(np.min([*np.interp([first, last], hours, celsius), *between]))

    return min(night_c + least(start, _NIGHT_HOURS) - least(0, _NIGHT_HOURS), least(_NIGHT_HOURS, end))


def _extremes(values: pd.DataFrame, column_hour: int) -> pd.DataFrame:
    rows = values[(values["ftime"].dt.hour == column_hour) & (values["txn"] != _MISSING)]
    table = rows[["station"]].assign(
        date=rows["ftime"].dt.tz_convert(None).dt.normalize(),
        init_time=rows["runtime"],
        value_c=to_celsius(rows["txn"], "F"),
        variance=(rows["xnd"].where(rows["xnd"].between(0, _WIDEST_SPREAD_F)) / 1.8) ** 2,
    )
    return _possible(table)


def _possible(table: pd.DataFrame) -> pd.DataFrame:
    return table[table["value_c"].notna() & ~is_impossible(table["value_c"].to_numpy(float))]
