"""The options that give what a file lacks or names otherwise. They never overrule it."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from zoneinfo import ZoneInfo

import pandas as pd

from emos.core.errors import InputError
from emos.core.stations import Station, Stations
from emos.core.truths import TRUTHS
from ingest.files import cells
from ingest.files.sheet import CellError, Sheet, column_name

TENTHS = "tenths"


@dataclass(frozen=True)
class Given:
    """What the user says of a file. `columns` holds each NAME=THEIRS."""

    table: str | None = None
    day_first: bool | None = None
    unit: str | None = None
    station: str | None = None
    truth: str | None = None
    zone: ZoneInfo | None = None
    sheet: str | None = None
    columns: Sequence[str] = ()
    models: Sequence[str] = ()


def renamings(pairs: Sequence[str], is_read: Callable[[str], bool], examples: Collection[str]) -> dict[str, str]:
    """From each NAME=THEIRS, the file's name for each of ours."""
    theirs: dict[str, str] = {}
    for pair in pairs:
        name, _, heading = map(column_name, pair.partition("="))
        if not (name and heading):
            raise InputError(f"--column takes NAME=THEIRS, as in date=day, not {pair!r}.")
        if not is_read(name):
            raise InputError(
                f"--column {pair}: emos reads no column {name}. Its name comes first: {', '.join(sorted(examples))}."
            )
        if name in theirs or heading in theirs.values():
            raise InputError(f"--column names {name if name in theirs else heading} twice.")
        theirs[name] = heading
    return theirs


def with_names(sheets: list[Sheet], theirs: Mapping[str, str]) -> list[Sheet]:
    for name, heading in theirs.items():
        require_column(sheets, heading, f"--column {name}={heading}")
    return [sheet.renamed({name: old for name, old in theirs.items() if old in sheet.cells}) for sheet in sheets]


def require_column(sheets: list[Sheet], name: str, option: str) -> None:
    if not any(name in sheet.cells for sheet in sheets):
        headings = ", ".join(list(sheets[0].headings.values())[:30])
        raise InputError(f"{sheets[0].origin} has no column for {option}. It has {headings}.")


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


def one_unit(name: str) -> str:
    """C, F or TENTHS."""
    if name.lower() == TENTHS:
        return TENTHS
    if not _units(name):
        raise InputError(f"--unit takes C or F, or {TENTHS} for tenths of a °C, not {name!r}.")
    return _units(name)[0]


def with_unit(sheet: Sheet, unit: str) -> Sheet:
    return _filled(sheet, "unit", unit, _units)


def with_truth(sheet: Sheet, truth: str) -> Sheet:
    if truth.lower() not in TRUTHS:
        raise InputError(f"--truth takes {' or '.join(TRUTHS)}, not {truth!r}.")
    return _filled(sheet, "truth", truth.lower(), lambda text: [text.lower()])


def _units(text: str) -> list[str]:
    try:
        return list(cells.units(pd.Index([text])))
    except CellError:
        return []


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
    return sheet.with_column(column, sheet.same(value))
