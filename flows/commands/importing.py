"""`emos import`."""

import datetime as dt
from pathlib import Path

from emos.errors import InputError
from flows.display.console import show, show_json, table
from flows.workspace import Workspace
from ingest.files.importing import import_tables
from ingest.files.sheet import MAX_ROWS
from ingest.files.tables import Parsed, parse_table


def import_files(
    workspace: Workspace,
    files: list[Path],
    kind: str | None,
    day_first: bool | None,
    as_json: bool,
    *,
    unit: str | None,
    station: str | None,
) -> None:
    parsed: list[Parsed] = []
    for path in files:
        parsed.append(parse_table(path, workspace.stations, kind, day_first))
        if sum(len(one.rows) for one in parsed) > MAX_ROWS:
            raise InputError(
                f"With {path} this import is past the limit of {MAX_ROWS:,} rows. Import fewer files at a time."
            )
    import_parsed(workspace, parsed, as_json)


def import_grib(
    workspace: Workspace, files: list[Path], source: str, delay_hours: float, as_json: bool, *, station: str | None
) -> None:
    from ingest.files.grib import parse_grib

    import_parsed(workspace, [parse_grib(files, source, workspace.stations, dt.timedelta(hours=delay_hours))], as_json)


def import_parsed(workspace: Workspace, parsed: list[Parsed], as_json: bool) -> None:
    rows = [
        {"table": name, **vars(written), "without_value": sum(one.without_value for one in parsed if one.table == name)}
        for name, written in import_tables(workspace.store, parsed).items()
    ]
    if as_json:
        show_json(rows)
    else:
        headers = ["Table", "Added", "Replaced", "Already stored", "Without a value"]
        show(table("Rows imported", headers, [list(row.values()) for row in rows]))
