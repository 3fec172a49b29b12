"""The four public tables: telling which one a file holds, and checking each of its rows."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from emos.arrays import Array
from emos.errors import InputError
from emos.settlement.truths import METAR, TRUTHS
from emos.stations import Stations
from emos.timeline import in_utc
from emos.units import is_impossible, to_celsius
from ingest.files import cells
from ingest.files.dates import Calendar
from ingest.files.sheet import Sheet, read_sheet

REQUIRED = {
    "forecasts": ("station", "date", "source", "available_at", "tmax", "unit"),
    "observations": ("station", "date", "tmax", "unit"),
    "prices": ("venue", "station", "date", "low", "high", "unit", "time", "price"),
    "results": ("venue", "station", "date", "low", "high", "unit"),
}
_OPTIONAL = {"forecasts": ("member", "init_time"), "observations": ("truth",), "prices": ("bid", "ask"), "results": ()}
_COLUMNS = {table: {*REQUIRED[table], *_OPTIONAL[table]} for table in REQUIRED}
_VALUE = {"forecasts": "tmax", "observations": "tmax", "prices": "price"}
# Each of these tables has all the columns of a smaller one, and must not be taken for it.
_LARGER = {"observations": "forecasts", "results": "prices"}


@dataclass(frozen=True)
class Parsed:
    """`rows` has the store's columns, and `file` and `row` for messages."""

    table: str
    rows: pd.DataFrame
    without_value: int = 0


def parse_table(path: Path, stations: Stations, table: str | None = None, day_first: bool | None = None) -> Parsed:
    whole = read_sheet(path, set().union(*_COLUMNS.values()))
    table = _recognise(whole, table)
    sheet = whole
    calendar = Calendar.of(sheet, ["date", "available_at", "init_time", "time"], day_first)
    # Checked before rows without a value go, so that a line of stray text is not dropped unseen.
    icao = sheet.labels("station", cells.station_codes(stations))
    dates = sheet.parsed("date", calendar.dates)
    keep = ~sheet.parsed(_VALUE[table], cells.is_missing) if table in _VALUE else np.ones(len(icao), bool)
    sheet = sheet.where(keep)

    unit = sheet.labels("unit", cells.units)
    columns = {
        "file": pd.Categorical.from_codes(np.zeros(len(unit), "int8"), [str(path)]),
        "row": sheet.cells.index,
        "station": icao[keep],
        "date": dates[keep],
    }
    if table == "forecasts":
        columns |= {"tmax_c": _temperatures(sheet, unit)} | _runs(sheet, calendar)
    elif table == "observations":
        basis = sheet.labels("truth", _truths) if "truth" in sheet.cells else METAR.name
        columns |= {"tmax_c": _temperatures(sheet, unit), "basis": basis, "available_at": _never(sheet)}
    else:
        columns |= {"venue": sheet.labels("venue", cells.venues(stations)), "unit": unit} | _bounds(sheet, unit)
        columns |= _quotes(sheet, calendar) if table == "prices" else {"settled_value": np.nan}
    return Parsed(table, pd.DataFrame(columns, copy=False), int((~keep).sum()))


def _recognise(sheet: Sheet, chosen: str | None) -> str:
    present = set(sheet.cells.columns)
    if chosen is not None and chosen not in REQUIRED:
        raise InputError(f"Unknown table {chosen!r}. Choose from {', '.join(REQUIRED)}.")
    table = chosen or max(
        REQUIRED,
        key=lambda name: (
            present >= set(REQUIRED[name]),
            len(present & set(REQUIRED[name])) - len(set(REQUIRED[name]) - present),
        ),
    )
    if missing := [name for name in REQUIRED[table] if name not in present]:
        raise InputError(
            f"{sheet.path} lacks the column {', '.join(missing)}. A table of {table} has {', '.join(REQUIRED[table])}."
        )
    larger = _LARGER.get(table)
    if larger and not chosen and (signs := present & (_COLUMNS[larger] - _COLUMNS[table])):
        lacking = [name for name in REQUIRED[larger] if name not in present]
        raise InputError(
            f"{sheet.path} has {', '.join(sorted(signs))} like a table of {larger}, but no {', '.join(lacking)}. "
            f"Add that, or pass --table {table} if it holds {table}."
        )
    return table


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


def _bounds(sheet: Sheet, unit: pd.Categorical) -> dict[str, object]:
    ends = {}
    for end, open_end in (("low", -np.inf), ("high", np.inf)):
        degrees = sheet.parsed(end, cells.numbers) + 0.0
        degrees = np.where(np.isnan(degrees), open_end, degrees)
        sheet.check(degrees != np.round(degrees), f"{end} is not a whole degree. Bins are inclusive whole degrees")
        _check_possible(sheet, end, is_impossible(to_celsius(degrees, unit)) & (degrees != open_end), unit)
        ends[end] = degrees
    sheet.check(ends["low"] > ends["high"], "low is above high")
    sheet.check(np.isinf(ends["low"]) & np.isinf(ends["high"]), "low and high are both empty")
    return dict(ends)


def _quotes(sheet: Sheet, calendar: Calendar) -> dict[str, object]:
    absent = np.full(len(sheet.cells), np.nan)
    quotes = {
        name: sheet.parsed(name, cells.probabilities) if name in sheet.cells else absent
        for name in ("price", "bid", "ask")
    }
    sheet.check(quotes["bid"] > quotes["ask"], "bid is above ask")
    time = in_utc(sheet.parsed("time", calendar.required_instants))
    return {"time": time, "bid_size": absent, "ask_size": absent, **quotes}


def _truths(texts: pd.Index) -> Array:
    truths = texts.str.lower().where(texts != "", METAR.name)
    cells.require(texts, np.asarray(truths.isin(list(TRUTHS))), f"is not {' or '.join(TRUTHS)}")
    return np.asarray(truths, object)


def _never(sheet: Sheet) -> pd.DatetimeIndex:
    return in_utc(np.full(len(sheet.cells), np.datetime64("NaT", "us")))
