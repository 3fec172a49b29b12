"""The public tables: checking each row of a file, and giving it the store's columns."""

import datetime as dt
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from emos.core.arrays import Array
from emos.core.stations import Stations
from emos.core.targets import TMAX
from emos.core.timeline import in_utc
from emos.core.truths import METAR, TRUTHS
from emos.core.units import is_impossible, to_celsius
from ingest.files import cells
from ingest.files.account import NO_VALUE, Account
from ingest.files.dates import Calendar
from ingest.files.future import refuse_future
from ingest.files.given import with_station, with_unit
from ingest.files.kinds import COLUMNS, recognise
from ingest.files.reports import report_rows
from ingest.files.sheet import Sheet, read_sheet
from ingest.store.imports import STORED_IN

_VALUE = {"forecasts": "tmax", "observations": "tmax", "prices": "price", "predictors": "value", "reports": "raw"}


@dataclass(frozen=True)
class Parsed:
    """`rows` has the store's columns, and `file` and `row` for messages."""

    table: str
    rows: pd.DataFrame
    accounts: list[Account]


def parse_table(
    path: Path,
    stations: Stations,
    table: str | None = None,
    day_first: bool | None = None,
    *,
    unit: str | None = None,
    station: str | None = None,
    now: dt.datetime | None = None,
) -> Parsed:
    """`unit` and `station` give what the file lacks or names otherwise. With `now`, the future is refused."""
    sheet = read_sheet(path, set().union(*COLUMNS.values()))
    sheet = sheet if station is None else with_station(sheet, station, stations)
    sheet = sheet if unit is None else with_unit(sheet, unit)
    table = recognise(sheet, table)
    times: list[str] = [name for name in ("date", "available_at", "init_time", "time") if name in COLUMNS[table]]
    calendar = Calendar.of(sheet, times, day_first)
    # Checked before rows without a value go, so that a line of stray text is not taken for one.
    sheet.labels("station", cells.station_codes(stations))
    if table != "reports":
        dates = pd.Series(sheet.parsed("date", calendar.dates), sheet.cells.index)
    if "target" in sheet.cells and "target" in STORED_IN[table].columns:
        sheet = sheet.without(sheet.parsed("target", _is_low), "about the day's low")
    if table in _VALUE:
        sheet = sheet.without(sheet.parsed(_VALUE[table], cells.is_missing), NO_VALUE)

    if table == "reports":
        sheet, rows = report_rows(sheet, stations, calendar)
    else:
        rows = _rows(sheet, table, stations, calendar, dates.loc[sheet.cells.index].to_numpy())
    if now is not None:
        refuse_future(sheet, table, rows, stations, now)
    return Parsed(table, rows, [sheet.account(COLUMNS[table] | ({"target"} & STORED_IN[table].columns.keys()))])


def _rows(sheet: Sheet, table: str, stations: Stations, calendar: Calendar, dates: Array) -> pd.DataFrame:
    first_label = np.zeros(len(sheet.cells), "int8")
    columns = {
        "file": pd.Categorical.from_codes(first_label, [str(sheet.path)]),
        "row": sheet.cells.index,
        "station": sheet.labels("station", cells.station_codes(stations)),
        "target": pd.Categorical.from_codes(first_label, [TMAX.name]),
        "date": dates,
    }
    if table == "predictors":
        return pd.DataFrame(columns | _predictors(sheet, calendar), copy=False)
    unit = sheet.labels("unit", cells.units)
    if table == "forecasts":
        columns |= {"value_c": _temperatures(sheet, unit)} | _runs(sheet, calendar)
    elif table == "observations":
        basis = sheet.labels("truth", _truths) if "truth" in sheet.cells else METAR.name
        columns |= {"value_c": _temperatures(sheet, unit), "basis": basis, "available_at": _never(sheet)}
    else:
        columns |= {"venue": sheet.labels("venue", cells.venues(stations)), "unit": unit} | _bounds(sheet, unit)
        columns |= _quotes(sheet, calendar) if table == "prices" else {"settled_value": np.nan}
    return pd.DataFrame(columns, copy=False)


def _is_low(targets: pd.Index) -> Array:
    return np.asarray(targets.str.fullmatch("t?_?min(imum)?|low(est)?", case=False))


def _temperatures(sheet: Sheet, unit: pd.Categorical) -> Array:
    celsius = to_celsius(sheet.parsed("tmax", cells.numbers), unit)
    _check_possible(sheet, "tmax", is_impossible(celsius), unit)
    return celsius


def _check_possible(sheet: Sheet, column: str, impossible: Array, unit: pd.Categorical) -> None:
    if impossible.any():
        first = int(impossible.argmax())
        value = f"{sheet.cells[column].iloc[first]} °{unit[first]}"
        sheet.refuse(impossible, f"{column} {value} is an impossible temperature. Check the unit, or leave it empty")


def _runs(sheet: Sheet, calendar: Calendar) -> dict[str, object]:
    available_at = in_utc(sheet.parsed("available_at", calendar.required_instants))
    init_time = in_utc(sheet.parsed("init_time", calendar.instants)) if "init_time" in sheet.cells else _never(sheet)
    sheet.check(init_time > available_at, "available_at is before init_time, but no run is public before it starts")
    member = sheet.labels("member", cells.members) if "member" in sheet.cells else "0"
    source = sheet.labels("source", cells.names)
    return {"source": source, "available_at": available_at, "init_time": init_time, "member": member}


def _predictors(sheet: Sheet, calendar: Calendar) -> dict[str, object]:
    return {
        "predictor": sheet.labels("predictor", cells.names),
        "available_at": in_utc(sheet.parsed("available_at", calendar.required_instants)),
        "value": sheet.parsed("value", cells.quantities),
    }


def _bounds(sheet: Sheet, unit: pd.Categorical) -> dict[str, object]:
    ends = {}
    for end, open_end in (("low", -np.inf), ("high", np.inf)):
        degrees = sheet.parsed(end, cells.bin_ends)
        degrees = np.where(np.isnan(degrees), open_end, degrees)
        sheet.check(degrees != np.round(degrees), f"{end} is not a whole degree. Bins are inclusive whole degrees")
        _check_possible(sheet, end, is_impossible(to_celsius(degrees, unit)) & (degrees != open_end), unit)
        ends[end] = degrees
    sheet.check(ends["low"] > ends["high"], "low is above high")
    sheet.check(np.isinf(ends["low"]) & np.isinf(ends["high"]), "low and high are both open ends")
    return dict(ends)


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


def _truths(texts: pd.Index) -> Array:
    truths = texts.str.lower().where(texts != "", METAR.name)
    cells.require(texts, np.asarray(truths.isin(list(TRUTHS))), f"is not {' or '.join(TRUTHS)}")
    return np.asarray(truths, object)


def _never(sheet: Sheet) -> pd.DatetimeIndex:
    return in_utc(np.full(len(sheet.cells), np.datetime64("NaT", "us")))
