"""`emos import`."""

from pathlib import Path

from flows.display.console import show, show_json, table
from flows.workspace import Workspace
from ingest.files.importing import import_tables
from ingest.files.tables import parse_table


def import_files(
    workspace: Workspace, files: list[Path], kind: str | None, day_first: bool | None, as_json: bool
) -> None:
    parsed = [parse_table(path, workspace.stations, kind, day_first) for path in files]
    rows = [
        {"table": imported.table, **vars(imported.written), "without_value": imported.without_value}
        for imported in import_tables(workspace.store, parsed)
    ]
    if as_json:
        show_json(rows)
    else:
        headers = ["Table", "Added", "Replaced", "Already stored", "Without a value"]
        show(table("Rows imported", headers, [list(row.values()) for row in rows]))
