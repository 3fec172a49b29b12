"""Daily values, derived from a run's steps."""

import numpy as np

from emos.core.arrays import Array
from emos.core.stations import Station
from emos.core.timeline import HOUR, day_range, local_dates
from emos.core.truths import METAR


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
