"""Which of a table's columns hold temperatures, and what their headings say of the target, model and unit."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from emos.core.errors import InputError
from emos.core.targets import TARGETS
from ingest.files import cells
from ingest.files.given import require_column
from ingest.files.sheet import Sheet, column_name

MODELS = "ecmwf|ifs|aifs|gfs|gefs|icon|hrrr|nam|nbm|gem|ukmo|arpege|arome"
# A column is a model's unasked only if its whole name is made of these, so never `gfs_error` or `observed`.
_MODEL_NAME = rf"((ncep|dwd|cmc)_)?({MODELS})[0-9]*(_(({MODELS})[0-9]*|eu|d2|global|seamless|single|hres|ens|mean))*"
_UNIT = r"(?:deg(?:rees)?_?)?(c|f|celsius|fahrenheit)"
_TEMPERATURE_WORDS = r"temp(erature)?|t?2m"
_OF_OTHER_TABLES = {"source", "venue", "predictor", "raw", *TARGETS}


@dataclass(frozen=True)
class Reading:
    """A column of temperatures. Where it has no `target` or `source` of its own, each row's is meant."""

    column: str
    target: str | None
    source: str | None = None


def with_plain_targets(sheet: Sheet) -> Sheet:
    """`tmax_f`, `Tmax (°C)` and `max_temp_f` are `tmax`, unless the table has that or `tmin` as it is."""
    if set(TARGETS) & set(sheet.cells):
        return sheet
    named = [_reading(sheet, name) for name in sheet.cells if _unit_of(sheet.headings.get(name, ""))]
    # `low` and `high` are a bin's ends.
    named = [one for one in named if not one.source and not re.match("low|high", one.column)]
    found = {target: [one.column for one in named if one.target == target] for target in TARGETS}
    return sheet.renamed({target: columns[0] for target, columns in found.items() if len(columns) == 1})


def readings_of(sheet: Sheet, models: Sequence[str]) -> list[Reading]:
    """`tmax` and `tmin`, or in a wide table a column for each model."""
    if models:
        names = list(dict.fromkeys(map(column_name, models)))
        for model in models:
            require_column([sheet], column_name(model), f"--model {model}")
        readings = [_reading(sheet, name) for name in names]
        if "source" in sheet.cells or not all(one.source for one in readings):
            raise InputError(
                f"{sheet.origin}: --model is for a table that has no source column, and whose headings name its models."
            )
    elif _OF_OTHER_TABLES & set(sheet.cells):
        return [Reading(name, name) for name in TARGETS if name in sheet.cells]
    else:
        readings = [_reading(sheet, name) for name in sheet.cells]
        readings = [one for one in readings if re.fullmatch(_MODEL_NAME, one.source or "")]
    return readings


def with_unit_of_headings(sheet: Sheet, readings: list[Reading]) -> Sheet:
    headings = [sheet.headings[one.column] for one in readings]
    stated = {unit: heading for heading in headings if (unit := _unit_of(heading))}
    if len(stated) > 1:
        raise InputError(f"{sheet.origin} has {' and '.join(stated.values())} in different units. Split the file.")
    if not stated:
        return sheet
    ((unit, heading),) = stated.items()
    if "unit" in sheet.cells:
        units = sheet.parsed("unit", lambda texts: cells.units(texts.where(texts != "", unit)))
        sheet.check(np.asarray(units != unit), f"its unit is not the °{unit} of its heading {heading}")
    return sheet.with_column("unit", sheet.same(unit))


def _reading(sheet: Sheet, name: str) -> Reading:
    plain = re.sub(f"_{_UNIT}$", "", name) if _unit_of(sheet.headings.get(name, "")) else name
    words = [word for word in plain.split("_") if not re.fullmatch(_TEMPERATURE_WORDS, word)]
    for target, spellings in cells.TARGET_SPELLINGS.items():
        if len(rest := [word for word in words if not re.fullmatch(spellings, word)]) < len(words):
            return Reading(name, target, "_".join(rest))
    return Reading(name, None, "_".join(words))


def _unit_of(heading: str) -> str | None:
    """A last C or F is a unit after a word for a temperature, a degree sign or a bracket, and not in `model_c`."""
    before = rf"(?:^|_)(?:{_TEMPERATURE_WORDS}|{'|'.join(cells.TARGET_SPELLINGS.values())})_"
    marked = re.search(r"[°º(\[]", heading)
    found = re.search(f"{'_' if marked else before}{_UNIT}$", column_name(heading.replace("º", "°")))
    return None if found is None else found.groups()[-1][0].upper()
