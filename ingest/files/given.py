"""`--station` and `--unit`, which give what a file lacks or names otherwise and never overrule it."""

from collections.abc import Callable
from dataclasses import replace

import pandas as pd

from emos.core.errors import InputError
from emos.core.stations import Station, Stations
from ingest.files import cells
from ingest.files.sheet import CellError, Sheet


def one_station(name: str, stations: Stations) -> Station:
    found = stations.named(name)
    if len(found) > 1:
        raise InputError(f"--station {name} could be {' or '.join(one.icao for one in found)}. Write the ICAO code.")
    return found[0]


def with_station(sheet: Sheet, name: str, stations: Stations) -> Sheet:
    def meanings(text: str) -> list[str]:
        try:
            return [station.icao for station in stations.named(text)]
        except InputError:
            return []

    return _filled(sheet, "station", one_station(name, stations).icao, meanings)


def with_unit(sheet: Sheet, unit: str) -> Sheet:
    def meanings(text: str) -> list[str]:
        try:
            return list(cells.units(pd.Index([text])))
        except CellError:
            return []

    if not meanings(unit):
        raise InputError(f"--unit takes C or F, not {unit!r}.")
    return _filled(sheet, "unit", meanings(unit)[0], meanings)


def _filled(sheet: Sheet, column: str, value: str, meanings: Callable[[str], list[str]]) -> Sheet:
    """The file's own column may be empty, agree, or have one name throughout that means nothing to emos."""
    texts = sheet.texts(column) if column in sheet.cells else pd.Index([], dtype=str)
    texts = texts[~cells.is_missing(texts)]
    for text in texts:
        rows, meant = (sheet.cells[column] == text).to_numpy(), meanings(text)
        if meant and value not in meant:
            sheet.refuse(rows, f"its {column} is {text!r}, but --{column} says {value}. Leave out --{column}")
        if not meant and (others := [other for other in texts if other.lower() != text.lower()]):
            sheet.refuse(
                rows,
                f"the file has several {column}s, such as {text[:60]!r} and {others[0][:60]!r}, "
                f"and --{column} would make them one. Split the file",
            )
    return replace(sheet, cells=sheet.cells.assign(**{column: sheet.same(value)}))
