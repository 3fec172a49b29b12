"""A table's highs and lows: from a row with several of them to a row for each."""

import numpy as np
import pandas as pd

from emos.core.arrays import Array
from emos.core.errors import InputError
from emos.core.targets import TARGETS, TMAX, TMIN
from emos.core.units import is_impossible, to_celsius
from ingest.files import cells
from ingest.files.readings import Reading
from ingest.files.sheet import Sheet

# The °C of each of the sheet's rows, by source and target. The source is None where each row names its own.
_Series = dict[tuple[str | None, str], Array]


def one_value_to_a_row(sheet: Sheet, shared: pd.DataFrame, readings: list[Reading]) -> pd.DataFrame:
    """`shared` has, for each of the sheet's rows, what its values have in common."""
    series = _series(sheet, readings)
    _refuse_low_above_high(sheet, series)
    if "target" in sheet.cells:
        _refuse_other_target(sheet, series)
    sources = sorted({source for source, _ in series if source})
    parts = []
    for (source, target), celsius in series.items():
        labels = {"target": _label(target, list(TARGETS), len(shared))}
        if source:
            labels["source"] = _label(source, sources, len(shared))
        parts.append(shared.assign(**labels, value_c=celsius)[~np.isnan(celsius)])
    return pd.concat(parts, ignore_index=True)


def from_tenths(sheet: Sheet, readings: list[Reading]) -> Sheet:
    """The sheet with its tenths of a degree written as degrees."""

    def degrees(texts: pd.Index) -> Array:
        tenths = cells.numbers(texts)
        cells.require(texts, ~(np.abs(tenths - np.round(tenths)) > 0), "is not a whole number of tenths")
        return np.where(np.isnan(tenths), "", (tenths / 10).astype(str)).astype(object)

    for reading in readings:
        sheet = sheet.with_column(reading.column, sheet.labels(reading.column, degrees))
    return sheet.noting("Its temperatures were read as tenths of a °C.")


def check_possible(sheet: Sheet, column: str, impossible: Array, unit: pd.Categorical) -> None:
    if impossible.any():
        first = int(impossible.argmax())
        value = f"{sheet.cells[column].iloc[first]} °{unit[first]}"
        sheet.refuse(impossible, f"{column} {value} is an impossible temperature. Check the unit, or leave it empty")


def _series(sheet: Sheet, readings: list[Reading]) -> _Series:
    unit, series = sheet.labels("unit", cells.units), _Series()
    for reading in readings:
        celsius = to_celsius(sheet.parsed(reading.column, cells.numbers), unit)
        check_possible(sheet, reading.column, is_impossible(celsius), unit)
        if reading.target or "target" not in sheet.cells:
            by_target = {reading.target or TMAX.name: celsius}
        else:
            of_row = sheet.labels("target", cells.targets)
            by_target = {target: np.where(of_row == target, celsius, np.nan) for target in TARGETS}
        for target, values in by_target.items():
            if (reading.source, target) in series:
                raise InputError(f"{sheet.origin} has two columns for the {target} of {reading.source}. Remove one.")
            series[reading.source, target] = values
    return series


def _refuse_low_above_high(sheet: Sheet, series: _Series) -> None:
    for (source, target), lows in series.items():
        if target == TMIN.name and (source, TMAX.name) in series:
            whose = f" for {source}" if source else ""
            sheet.check(lows > series[source, TMAX.name], f"tmin is above tmax{whose}. Check which column is which")


def _refuse_other_target(sheet: Sheet, series: _Series) -> None:
    for target, spellings in cells.TARGET_SPELLINGS.items():
        given = sum(~np.isnan(celsius) for (_, its_target), celsius in series.items() if its_target == target)
        sheet.check(
            sheet.matches("target", spellings) & (given == 0),
            f"target says {target}, but the row has no {target}. Put highs in a column tmax and lows in a column tmin",
        )


def _label(name: str, names: list[str], rows: int) -> pd.Categorical:
    return pd.Categorical.from_codes(np.full(rows, names.index(name), "int16"), names)
