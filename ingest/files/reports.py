"""A table of raw METARs: checking each against its row, and giving it the store's columns."""

import numpy as np
import pandas as pd

from emos.core.arrays import Array
from emos.core.settlement.metar import temperature_c
from emos.core.stations import Stations
from emos.core.timeline import in_utc
from ingest.files import cells
from ingest.files.dates import Calendar
from ingest.files.sheet import Sheet
from ingest.observations.labels import RECEIPT_DELAY, is_correction, is_routine

_OPENING = (
    r"^(?:(?P<label>METAR|SPECI) )?(?:COR )?(?P<icao>[A-Z][A-Z0-9]{2,7}) "
    r"(?P<day>[0-9]{2})(?P<hour>[0-9]{2})(?P<minute>[0-9]{2})Z\b"
)
# Some archives file a report under its hour, and not under its own minute.
_TIME_LEEWAY_MINUTES = 15


def report_rows(sheet: Sheet, stations: Stations, calendar: Calendar) -> tuple[Sheet, pd.DataFrame]:
    """The sheet without the reports that a correction stands for, and the rows of those that are left."""
    raw = pd.Series(sheet.parsed("raw", _tidied), sheet.cells.index, dtype=str)
    opening = raw.str.extract(_OPENING)
    sheet.check(opening["icao"].isna().to_numpy(), "raw is no METAR, which begins like EGLC 011250Z")
    rows = pd.DataFrame({"station": sheet.labels("station", cells.station_codes(stations)), "raw": raw})
    sheet.check((opening["icao"] != rows["station"].astype(str)).to_numpy(), "raw is another station's report")
    rows["time"] = in_utc(sheet.parsed("time", calendar.required_instants))
    sheet.check(~_agree(opening, rows["time"]), "time is not the time in its report, which is UTC. Check its zone")

    rows["available_at"] = rows["time"] + RECEIPT_DELAY
    if "available_at" in sheet.cells:
        given = pd.Series(in_utc(sheet.parsed("available_at", calendar.instants)), rows.index)
        sheet.check((given < rows["time"]).to_numpy(), "available_at is before time, when the report was made")
        rows["available_at"] = given.fillna(rows["available_at"])

    corrects = is_correction(raw)
    versions = [rows[name] for name in ("station", "time", "available_at")]
    corrected = (~corrects & corrects.groupby(versions, observed=True).transform("any")).to_numpy()
    rows = rows[~corrected].assign(labelled=opening["label"].notna(), routine=False)
    for _, own in rows.groupby("station", observed=True):
        rows.loc[own.index, "routine"] = is_routine(own["time"], own["raw"])
    rows["temperature_c"] = np.array([temperature_c(text) for text in rows["raw"].tolist()], float)
    return sheet.without(corrected, "corrected by another row"), rows.assign(file=sheet.origin, row=rows.index)


def _tidied(texts: pd.Index) -> Array:
    return np.array([" ".join(text.upper().split()) for text in texts.tolist()], object)


def _agree(opening: pd.DataFrame, time: pd.Series) -> Array:
    """Whether the report's day of the month, hour and minute name a moment near `time`."""
    minutes = opening["hour"].astype(int) * 60 + opening["minute"].astype(int)
    apart = (minutes - time.dt.hour * 60 - time.dt.minute + 720) % 1440 - 720
    same_day = (time + pd.to_timedelta(apart, "min")).dt.day == opening["day"].astype(int)
    return np.asarray(same_day & (apart.abs() <= _TIME_LEEWAY_MINUTES))
