"""`emos import`."""

import datetime as dt
from pathlib import Path
from typing import Any

from emos.core.clock import utc_now
from emos.core.errors import InputError
from flows.display.console import show, show_json, table
from flows.folder import DataFolder
from ingest.files.account import NO_VALUE
from ingest.files.given import Given
from ingest.files.importing import import_tables
from ingest.files.sheet import MAX_ROWS
from ingest.files.tables import Parsed, parse_tables
from ingest.store import Written

_HEADERS = {
    "table": "Table",
    "added": "Added",
    "replaced": "Replaced",
    "unchanged": "Already stored",
    "duplicates": "Exact duplicates",
    "without_value": "Without a value",
}


def import_files(workspace: DataFolder, files: list[Path], given: Given, as_json: bool) -> None:
    parsed: list[Parsed] = []
    now = utc_now()
    for path in files:
        parsed += parse_tables(path, workspace.stations, given, now)
        if sum(len(one.rows) for one in parsed) > MAX_ROWS:
            raise InputError(
                f"With {path} this import is past the limit of {MAX_ROWS:,} rows. Import fewer files at a time."
            )
    _import(workspace, parsed, as_json)


def import_grib(
    workspace: DataFolder, files: list[Path], source: str, delay_hours: float, as_json: bool, *, station: str | None
) -> None:
    from ingest.files.grib import parse_grib

    delay, now = dt.timedelta(hours=delay_hours), utc_now()
    _import(workspace, [parse_grib(files, source, workspace.stations, delay, now, station)], as_json)


def _import(workspace: DataFolder, parsed: list[Parsed], as_json: bool) -> None:
    summaries = [
        _summary(name, written, [one for one in parsed if one.table == name])
        for name, written in import_tables(workspace.store, parsed, workspace.stations).items()
    ]
    if as_json:
        show_json(summaries)
        return
    show(table("Rows imported", list(_HEADERS.values()), [[row[key] for key in _HEADERS] for row in summaries]))
    for account in (account for one in parsed for account in one.accounts):
        if sentences := account.sentences():
            show(f"{account.file}: {' '.join(sentences)}")


def _summary(name: str, written: Written, parsed: list[Parsed]) -> dict[str, Any]:
    accounts = [account for one in parsed for account in one.accounts]
    # Rows that share a key are refused unless they agree, so those that the store took as one were the same.
    distinct = written.added + written.replaced + written.unchanged
    return {
        "table": name,
        **vars(written),
        "duplicates": sum(len(one.rows) for one in parsed) - distinct,
        "without_value": sum(account.not_read.get(NO_VALUE, 0) for account in accounts),
        "files": accounts,
    }
