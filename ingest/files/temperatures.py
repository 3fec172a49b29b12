"""A table's highs and lows: from a row with several of them to a row for each."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from emos.core.arrays import Array
from emos.core.targets import TARGETS, TMAX, TMIN
from emos.core.units import is_impossible, to_celsius
from ingest.files import cells
from ingest.files.sheet import Sheet


@dataclass(frozen=True)
class Reading:
    """A column of temperatures."""

    column: str
    target: str


def readings_of(sheet: Sheet) -> list[Reading]:
    return [Reading(name, name) for name in TARGETS if name in sheet.cells]


def one_value_to_a_row(sheet: Sheet, shared: pd.DataFrame, readings: list[Reading]) -> pd.DataFrame:
    """`shared` has, for each of the sheet's rows, what its values have in common."""
    unit = sheet.labels("unit", cells.units)
    celsius = {reading: to_celsius(sheet.parsed(reading.column, cells.numbers), unit) for reading in readings}
    for reading, values in celsius.items():
        check_possible(sheet, reading.column, is_impossible(values), unit)
    _refuse_low_above_high(sheet, celsius)
    if "target" in sheet.cells:
        _refuse_other_target(sheet, celsius)
    parts = []
    for reading, values in celsius.items():
        target = pd.Categorical.from_codes(np.full(len(values), list(TARGETS).index(reading.target)), list(TARGETS))
        parts.append(shared.assign(target=target, value_c=values)[~np.isnan(values)])
    return pd.concat(parts, ignore_index=True)


def check_possible(sheet: Sheet, column: str, impossible: Array, unit: pd.Categorical) -> None:
    if impossible.any():
        first = int(impossible.argmax())
        value = f"{sheet.cells[column].iloc[first]} °{unit[first]}"
        sheet.refuse(impossible, f"{column} {value} is an impossible temperature. Check the unit, or leave it empty")


def _refuse_low_above_high(sheet: Sheet, celsius: dict[Reading, Array]) -> None:
    by_target = {reading.target: values for reading, values in celsius.items()}
    if len(by_target) == len(TARGETS):
        sheet.check(by_target[TMIN.name] > by_target[TMAX.name], "tmin is above tmax. Check which column is which")


def _refuse_other_target(sheet: Sheet, celsius: dict[Reading, Array]) -> None:
    for target, spellings in cells.TARGET_SPELLINGS.items():
        given = sum(~np.isnan(values) for reading, values in celsius.items() if reading.target == target)
        sheet.check(
            sheet.matches("target", spellings) & (given == 0),
            f"target says {target}, but the row has no {target}. Put highs in a column tmax and lows in a column tmin",
        )
