"""Rows that tell of what cannot have happened yet."""

import datetime as dt

import numpy as np
import pandas as pd

from emos.core.arrays import Array
from emos.core.stations import Stations
from emos.core.timeline import DAY, HOUR, instant, instants
from ingest.files.sheet import Sheet

CLOCK_ERROR = 1 * HOUR
# A run in hand may be stamped with the time at which it is usually public, later that day.
_LEEWAY = {"time": CLOCK_ERROR, "init_time": CLOCK_ERROR, "available_at": 1 * DAY}
_LONGEST_LEAD = 366 * DAY


def refuse_future(sheet: Sheet, table: str, rows: pd.DataFrame, stations: Stations, now: dt.datetime) -> None:
    def refuse(column: str, wrong: Array, cause: str) -> None:
        if wrong.any():
            sheet.refuse(wrong, f"{column} {sheet.cells[column].iloc[wrong.argmax()]!r} {cause}")

    if "date" in rows:
        station = rows["station"].array
        today = np.array([stations[icao].today(now) for icao in station.categories], "datetime64[us]")[station.codes]
        if table in ("observations", "results"):
            refuse("date", instants(rows["date"]) > today, "is in the future: that day has not begun at the station")
        else:
            refuse("date", instants(rows["date"]) > today + _LONGEST_LEAD, "is over a year in the future")
    for column, leeway in _LEEWAY.items():
        if column in rows and column in sheet.cells:
            late = instants(rows[column]) > instant(now) + leeway
            refuse(column, late, f"is in the future: it is now {now:%Y-%m-%d %H:%M %Z}. Check its year and its zone")
