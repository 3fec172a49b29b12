"""The public tables: checking each row of a file, and giving it the store's columns."""

import datetime as dt
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from emos.core.arrays import Array
from emos.core.errors import InputError
from emos.core.stations import Stations
from emos.core.targets import TARGETS, TMAX
from emos.core.timeline import in_utc, no_instants
from emos.core.truths import METAR, TRUTHS
from emos.core.units import is_impossible, to_celsius
from ingest.files import cells, downloads
from ingest.files.account import NO_VALUE, Account
from ingest.files.dates import Calendar
from ingest.files.fills import fill_columns, with_repeats
from ingest.files.formats import read_sheets
from ingest.files.future import refuse_future
from ingest.files.given import TENTHS, Given, one_unit, renamings, with_names, with_station, with_truth, with_unit
from ingest.files.kinds import COLUMNS, NAMES, recognise
from ingest.files.readings import Reading, readings_of, with_plain_targets, with_unit_of_headings
from ingest.files.reports import report_rows
from ingest.files.sheet import Sheet
from ingest.files.temperatures import check_possible, from_tenths, one_value_to_a_row

_VALUE = {"prices": ["price"], "fills": ["shares"], "predictors": ["value"], "reports": ["raw"]}


@dataclass(frozen=True)
class Parsed:
    """`rows` has the store's columns, and `file` and `row` for messages."""

    table: str
    rows: pd.DataFrame
    accounts: list[Account]


def parse_tables(path: Path, stations: Stations, given: Given, now: dt.datetime | None = None) -> list[Parsed]:
    """The file's table, or each of a workbook's. With `now`, the future is refused."""
    theirs = renamings(given.columns, NAMES.__contains__, NAMES)
    known = [*NAMES, *theirs.values(), *downloads.IEM_COLUMNS]
    sheets = with_names(read_sheets(path, known, given.sheet), theirs)
    try:
        return [_parsed(*_completed(sheet, stations, given, now), stations, given, now) for sheet in sheets]
    except InputError as error:
        if len(sheets) > 1:
            raise InputError(f"{error} To read one sheet alone, pass --sheet NAME.") from error
        raise


def _completed(sheet: Sheet, stations: Stations, given: Given, now: dt.datetime | None) -> tuple[Sheet, list[Reading]]:
    """The sheet with what its headings, its provider and the user say of it, and its columns of temperatures."""
    sheet, unit = with_plain_targets(sheet), None if given.unit is None else one_unit(given.unit)
    of_iem, of_noaa = downloads.is_from_iem(sheet), downloads.is_from_noaa(sheet)
    if of_iem:
        sheet = downloads.from_iem(sheet, stations)
    elif of_noaa:
        sheet, unit = downloads.from_noaa(sheet, unit)
    readings = readings_of(sheet, given.models)
    if unit == TENTHS:
        if not readings:
            raise InputError(f"{sheet.origin} has no tmax or tmin, which --unit {TENTHS} is for.")
        sheet, unit = from_tenths(sheet, readings), "C"
    sheet = with_unit_of_headings(sheet if unit is None else with_unit(sheet, unit), readings)
    sheet = sheet if given.station is None else with_station(sheet, given.station, stations)
    sheet = sheet if given.truth is None else with_truth(sheet, given.truth)
    return downloads.as_observed(sheet, stations, now) if of_iem or of_noaa else sheet, readings


def _parsed(sheet: Sheet, readings: list[Reading], stations: Stations, given: Given, now: dt.datetime | None) -> Parsed:
    table = recognise(sheet, given.table, wide=any(reading.source for reading in readings))
    readings = readings if table in ("forecasts", "observations") else []
    times: list[str] = [name for name in ("date", "available_at", "init_time", "time") if name in COLUMNS[table]]
    calendar = Calendar.of(sheet, times, given.day_first, given.zone)
    # Checked before rows without a value go, so that a line of stray text is not taken for one.
    sheet.labels("station", cells.station_codes(stations))
    if table != "reports":
        dates = pd.Series(sheet.parsed("date", calendar.dates), sheet.cells.index)
    if values := [reading.column for reading in readings] or _VALUE.get(table):
        sheet = sheet.without(np.all([sheet.parsed(name, cells.is_missing) for name in values], axis=0), NO_VALUE)
    if table == "fills":
        sheet = sheet.without(sheet.parsed("shares", cells.amounts) == 0, "of no shares")

    if table == "reports":
        sheet, rows = report_rows(sheet, stations, calendar)
    else:
        rows = _rows(sheet, table, stations, calendar, dates.loc[sheet.cells.index].to_numpy())
    if now is not None:
        refuse_future(sheet, table, rows, stations, now)
    if readings:
        rows = one_value_to_a_row(sheet, rows, readings)
    elif table == "fills":
        rows = with_repeats(sheet, rows)
    used = (COLUMNS[table] - set(TARGETS)) | {reading.column for reading in readings}
    if unmarked := [sheet.headings[reading.column] for reading in readings if reading.target is None]:
        used.add("target")
        sheet = sheet if "target" in sheet.cells else sheet.noting(f"Read as highs: {', '.join(unmarked)}.")
    return Parsed(table, rows, [sheet.account(used)])


def _rows(sheet: Sheet, table: str, stations: Stations, calendar: Calendar, dates: Array) -> pd.DataFrame:
    """One for each of the sheet's, with all but the temperatures."""
    columns = {
        "file": sheet.same(sheet.origin),
        "row": sheet.cells.index,
        "station": sheet.labels("station", cells.station_codes(stations)),
        "date": dates,
    }
    if table == "predictors":
        columns |= _predictors(sheet, calendar)
    elif table == "forecasts":
        columns |= _runs(sheet, calendar)
    elif table == "observations":
        columns |= {"basis": _bases(sheet, stations), "available_at": no_instants(len(sheet.cells))}
    elif table == "prices":
        columns |= _bins(sheet, stations) | _quotes(sheet, calendar)
    elif table == "fills":
        columns |= _bins(sheet, stations) | fill_columns(sheet, calendar)
    else:
        columns |= _bins(sheet, stations) | {"settled_value": np.nan}
    return pd.DataFrame(columns, copy=False)


def _runs(sheet: Sheet, calendar: Calendar) -> dict[str, object]:
    available_at = in_utc(sheet.parsed("available_at", calendar.required_instants))
    init_time = (
        in_utc(sheet.parsed("init_time", calendar.instants))
        if "init_time" in sheet.cells
        else no_instants(len(sheet.cells))
    )
    sheet.check(init_time > available_at, "available_at is before init_time, but no run is public before it starts")
    member = sheet.labels("member", cells.members) if "member" in sheet.cells else "0"
    source = {"source": sheet.labels("source", cells.names)} if "source" in sheet.cells else {}
    return {**source, "available_at": available_at, "init_time": init_time, "member": member}


def _predictors(sheet: Sheet, calendar: Calendar) -> dict[str, object]:
    return {
        "predictor": sheet.labels("predictor", cells.names),
        "available_at": in_utc(sheet.parsed("available_at", calendar.required_instants)),
        "value": sheet.parsed("value", cells.quantities),
    }


def _bins(sheet: Sheet, stations: Stations) -> dict[str, object]:
    unit, venue = sheet.labels("unit", cells.units), sheet.labels("venue", cells.venues(stations))
    target = sheet.labels("target", cells.targets) if "target" in sheet.cells else sheet.same(TMAX.name)
    ends = {}
    for end, open_end in (("low", -np.inf), ("high", np.inf)):
        degrees = sheet.parsed(end, cells.bin_ends)
        degrees = np.where(np.isnan(degrees), open_end, degrees)
        sheet.check(degrees != np.round(degrees), f"{end} is not a whole degree. Bins are inclusive whole degrees")
        check_possible(sheet, end, is_impossible(to_celsius(degrees, unit)) & (degrees != open_end), unit)
        ends[end] = degrees
    sheet.check(ends["low"] > ends["high"], "low is above high")
    sheet.check(np.isinf(ends["low"]) & np.isinf(ends["high"]), "low and high are both open ends")
    return {"venue": venue, "target": target, "unit": unit, **ends}


def _quotes(sheet: Sheet, calendar: Calendar) -> dict[str, object]:
    absent = np.full(len(sheet.cells), np.nan)
    quotes = {
        name: sheet.parsed(name, cells.probabilities) if name in sheet.cells else absent
        for name in ("price", "bid", "ask")
    }
    sheet.check(quotes["bid"] > quotes["ask"] + cells.FLOAT_ERROR, "bid is above ask")
    quotes["bid"] = np.where(quotes["bid"] > quotes["ask"], quotes["ask"], quotes["bid"])
    time = in_utc(sheet.parsed("time", calendar.required_instants))
    return {"time": time, "bid_size": absent, "ask_size": absent, **quotes}


def _bases(sheet: Sheet, stations: Stations) -> Array:
    """Where no truth is given it is the METARs' or, at a place that sends none, its own."""
    codes = sheet.labels("station", cells.station_codes(stations))
    usual = np.array(
        [(METAR if stations[icao].has_reports else stations[icao].truths[0]).name for icao in codes.categories], object
    )
    given = np.asarray(sheet.labels("truth", _truths) if "truth" in sheet.cells else "", object)
    return np.where(given == "", usual[codes.codes], given)


def _truths(texts: pd.Index) -> Array:
    truths = texts.str.lower()
    cells.require(texts, np.asarray(truths.isin(["", *TRUTHS])), f"is not {' or '.join(TRUTHS)}")
    return np.asarray(truths, object)
