"""`emos import --undo`, `remove`, `backup` and `restore`."""

import datetime as dt
import logging
import shutil
from collections.abc import Sequence
from pathlib import Path

from emos.core.errors import EmosError, InputError
from flows.display.console import show, show_json, table
from flows.display.messages import user_agrees
from flows.folder import DataFolder
from ingest.store import copies, removal
from ingest.store.imports import undo_latest

log = logging.getLogger(__name__)


def undo(workspace: DataFolder, as_json: bool) -> None:
    undone = workspace.store.write("Undo an import", lambda transaction: undo_latest(transaction, workspace.stations))
    if as_json:
        show_json(undone)
        return
    rows = [[name, f"{count:,}", f"{undone.restored[name]:,}"] for name, count in undone.removed.items()]
    show(
        f"Took back the import of {', '.join(undone.files)}, made at {undone.imported_at:%Y-%m-%d %H:%M} UTC.",
        table("Rows", ["Table", "Taken out", "Put back"], rows),
    )


def remove(
    workspace: DataFolder,
    sources: Sequence[str],
    names: Sequence[str],
    first: dt.date | None,
    last: dt.date | None,
    yes: bool,
    as_json: bool,
) -> None:
    if not (sources or names or first or last):
        raise InputError("Say what to remove, with --source, --station, --from or --to.")
    if first and last and last < first:
        raise InputError(f"--from {first} must be no later than --to.")
    store, stations = workspace.store, workspace.stations
    stored_sources, stored_stations = store.read(removal.stored_names)
    sources = [name.strip().lower() for name in sources]
    if unknown := [name for name in sources if name not in stored_sources]:
        raise InputError(
            f"The store has no source {unknown[0]!r}. It has {', '.join(sorted(stored_sources)) or 'none'}."
        )
    # A station that stations.yaml no longer lists can still be removed by its code.
    codes = {name.upper() for name in names} & stored_stations
    codes |= {one.icao for name in names if name.upper() not in codes for one in stations.named(name)}
    selection = removal.Selection(sources, codes, first, last)

    counts = store.read(lambda snapshot: removal.count_selected(snapshot, selection, stations))
    if counts and not yes:
        question = f"This deletes {', '.join(f'{count:,} rows of {name}' for name, count in counts.items())}"
        if not user_agrees(question):
            raise EmosError(f"{question}. Nothing was deleted: add --yes to go ahead.")
    if counts:
        counts = store.write("Remove", lambda transaction: removal.remove(transaction, selection, stations))
    if as_json:
        show_json({"removed": counts})
    elif counts:
        show(table("Removed", ["Table", "Rows"], [[name, f"{count:,}"] for name, count in counts.items()]))
    else:
        show("No record matches, so nothing was removed.")


def backup(workspace: DataFolder, folder: Path) -> None:
    """The copy is a data folder of its own."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is not empty. A backup goes into a new or empty folder, and replaces nothing.")
    copies.back_up(workspace.store, folder / "store")
    for name in ("stations.yaml", "settings.yaml"):
        if (workspace.folder / name).exists():
            shutil.copy2(workspace.folder / name, folder)
    log.info(f"Backed up to {folder}. To use it, give it to --data.")


def restore(workspace: DataFolder) -> None:
    restored = copies.restore(workspace.store)
    if restored is None:
        show("The store is whole. Nothing was changed.")
        return
    show(
        f"The store is back at its version of {restored.written_at:%Y-%m-%d %H:%M:%S} UTC. Repeat any import made "
        "since; `emos run` fetches the rest."
    )
    if restored.damaged_copy:
        show(f"The damaged store is kept in {restored.damaged_copy}.")
