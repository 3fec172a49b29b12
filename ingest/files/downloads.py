"""The daily summaries that IEM and NOAA hand out, made into tables of observations.

IEM's (`daily.py`) has `station, day, max_temp_f, min_temp_f`, and calls KLGA LGA. NOAA's (GHCN-Daily) has
`STATION, DATE, TMAX, TMIN`, in whole °F, in °C with a decimal or in tenths of a °C, and never says which.
"""

import datetime as dt

import numpy as np
import pandas as pd

from emos.core.arrays import Array
from emos.core.errors import InputError
from emos.core.stations import Stations
from emos.core.targets import TARGETS
from emos.core.truths import METAR
from emos.core.units import from_celsius, is_placeholder
from ingest.files import cells
from ingest.files.given import TENTHS
from ingest.files.sheet import Sheet, column_name

IEM_COLUMNS = {"day", "max_temp_f", "min_temp_f"}
_GHCN_STATION = r"(GHCND:)?[A-Z]{2}[A-Z0-9]{4}[0-9]{5}"
# The archive's files begin so, hold tenths, and pad their numbers with spaces.
_ARCHIVE_COLUMNS = ["station", "date", "latitude", "longitude", "elevation", "name"]
# Attributes are the flags for measurement, quality and source. A value with a quality flag failed a check.
_FAILED_A_CHECK = r"[^,]*,[A-Z],.*"
# Of whole numbers, 18% are what some whole °F comes to in tenths of a °C, so this many are hardly chance.
_FEWEST_TELLING_VALUES = 4


def is_from_iem(sheet: Sheet) -> bool:
    headings = set(map(column_name, sheet.headings.values()))
    return headings >= {"station", "day"} and len(headings & IEM_COLUMNS) > 1 and "source" not in sheet.cells


def is_from_noaa(sheet: Sheet) -> bool:
    has_columns = {"station", "date"} <= set(sheet.cells) and bool(_temperatures(sheet))
    return has_columns and "source" not in sheet.cells and bool(sheet.matches("station", _GHCN_STATION).any())


def from_iem(sheet: Sheet, stations: Stations) -> Sheet:
    def icao(texts: pd.Index) -> Array:
        return np.array([code if (code := f"K{text.upper()}") in stations else text for text in texts], object)

    sheet = sheet if "date" in sheet.cells else sheet.renamed({"date": "day"})
    return sheet.with_column("station", sheet.labels("station", icao)) if "station" in sheet.cells else sheet


def from_noaa(sheet: Sheet, unit: str | None) -> tuple[Sheet, str | None]:
    """The sheet without the values that NOAA lacks or doubts, and the unit of the others."""
    sheet = sheet.without(sheet.matches("date", "1[0-8][0-9]{2}-.*"), "from before 1900")
    for name in _temperatures(sheet):
        unwanted = is_placeholder(sheet.parsed(name, cells.numbers))
        if (
            f"{name}_attributes" in sheet.cells
            and (failed := sheet.matches(f"{name}_attributes", _FAILED_A_CHECK)).any()
        ):
            sheet = sheet.noting(f"NOAA's quality checks failed {failed.sum():,} of its {name}, which are left out.")
            unwanted |= failed
        sheet = sheet.with_column(name, sheet.cells[name].mask(unwanted, "").array)
    return sheet, unit if "unit" in sheet.cells else _checked_unit(sheet, unit)


def as_observed(sheet: Sheet, stations: Stations, now: dt.datetime | None) -> Sheet:
    """Finished days only. Both keep standard time, so they are a station's truth that does, if it has one."""
    codes = sheet.labels("station", cells.station_codes(stations))
    if "truth" not in sheet.cells:
        truths = [next((one for one in stations[icao].truths if one.standard_time), METAR) for icao in codes.categories]
        names = np.array([truth.name for truth in truths], str)
        sheet = sheet.with_column("truth", pd.Categorical(names[codes.codes]))
        sheet = sheet.noting(
            f"Its days count as the truth {' or '.join(np.unique(names))}, unless --truth names another."
        )
    if now is None:
        return sheet
    today = np.array([str(stations[icao].today(now)) for icao in codes.categories], str)[codes.codes]
    return sheet.without((sheet.cells["date"].astype(str).str[:10] == today).to_numpy(), "of a day that is not over")


def _temperatures(sheet: Sheet) -> list[str]:
    return [name for name in TARGETS if name in sheet.cells]


def _checked_unit(sheet: Sheet, unit: str | None) -> str:
    texts = pd.Index(sorted({text for name in _temperatures(sheet) for text in sheet.texts(name)}), dtype=str)
    texts = texts[~cells.is_missing(texts)]
    values, has_decimals = cells.numbers(texts), texts.str.contains("[.,]").any()
    whole = bool((values == np.round(values)).all())
    padded, archived = bool(sheet.padded & set(TARGETS)), list(sheet.cells)[:6] == _ARCHIVE_COLUMNS
    if unit == TENTHS and whole and not (padded or archived) and _cannot_be_tenths(sheet, values):
        raise InputError(
            f"{sheet.origin} looks like NOAA's whole °F, not tenths of a °C. Check that, and pass --unit F."
        )
    if unit == TENTHS or (unit is None and padded and archived and not has_decimals):
        return TENTHS
    if unit is None:
        raise InputError(
            f"{sheet.origin} lacks the column unit, as NOAA's files do. Pass --unit F if you asked for standard "
            f"units, --unit C for metric ones, or --unit {TENTHS} for the archive's own tenths of a °C."
        )
    stated = unit
    like_tenths = whole and ((padded and not has_decimals) or archived or _are_whole_fahrenheit_as_tenths(values))
    if len(texts) and (not has_decimals if stated == "C" else like_tenths):
        raise InputError(
            f"{sheet.origin} looks like NOAA's tenths of a °C{' or whole °F' * (stated == 'C')}, not °{stated}. "
            f"Check that, and pass --unit {TENTHS}. If it does hold °{stated}, give it a unit column."
        )
    if stated == "F" and not whole:
        raise InputError(f"{sheet.origin} has decimals, as NOAA's °C do and its °F do not. Pass --unit C.")
    return unit


def _cannot_be_tenths(sheet: Sheet, values: Array) -> bool:
    """Stations in the United States report whole °F."""
    american = sheet.matches("station", "(GHCND:)?US.*").all()
    return bool(american and len(values) >= _FEWEST_TELLING_VALUES and not _are_whole_fahrenheit_as_tenths(values))


def _are_whole_fahrenheit_as_tenths(values: Array) -> bool:
    fahrenheit = from_celsius(values / 10, "F")
    # Half a tenth of a °C is 0.09 °F.
    fits = np.abs(fahrenheit - np.round(fahrenheit)) < 0.091
    return len(values) >= _FEWEST_TELLING_VALUES and fits.mean() > 0.8
