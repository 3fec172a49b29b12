"""Changing tables and runs, within one commit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np
import pandas as pd
import zarr
from numpy.typing import ArrayLike

from emos.core.arrays import Array
from emos.core.records import LABEL
from ingest.store.blocks import extend_ranges, note_write, spans
from ingest.store.columns import Column
from ingest.store.runs import Run, RunGroup
from ingest.store.schema import DEFAULTS, IMPORT_NUMBER, RUNS, Table
from ingest.store.snapshot import Snapshot


@dataclass(frozen=True)
class Written:
    added: int = 0
    replaced: int = 0
    unchanged: int = 0


class Transaction(Snapshot):
    """Changes that are committed together or not at all. Reads see them at once."""

    _root: zarr.Group

    def add_runs(self, name: str, runs: Sequence[Run]) -> list[Run]:
        """See `RunGroup.add`. The group is created on first use."""
        return RunGroup(self._root.require_group(f"{RUNS}/{name}")).add(runs)

    def upsert(self, table: Table, rows: pd.DataFrame) -> Written:
        """Add rows, replacing those with the same key unless the table is append-only.

        Of two rows with one key, that of the later import stands, and a fetched one yields to any
        import's. The other is kept in `table.covered`.
        """
        if rows.empty:
            return Written()
        rows = rows.assign(**{name: DEFAULTS[name] for name in DEFAULTS.keys() & table.columns if name not in rows})
        group = self._group(table)
        group = self._create(table) if group is None else group
        columns = {name: Column(group, name, kind) for name, kind in table.columns.items()}
        new = pd.DataFrame({name: column.encode(rows[name]) for name, column in columns.items()}, copy=False)
        distinct = np.flatnonzero(~new.duplicated(list(table.key), keep="last"))
        new = new.take(distinct[np.argsort(new[table.ordered_by].to_numpy()[distinct], kind="stable")]).reset_index(
            drop=True
        )

        position, differs = _locate(table, group, columns, new)
        if IMPORT_NUMBER in table.columns and IMPORT_NUMBER not in table.key and position.max() >= 0:
            differs = self._keep_covered(table, columns, new, position, differs)
        changed, appended = new[differs], new if position.max() < 0 else new[position < 0]
        if len(changed) or len(appended):
            for name, column in columns.items():
                column.write(position[differs], changed[name].to_numpy(), appended[name].to_numpy())
            extend_ranges(group, appended[table.ordered_by].to_numpy())
            note_write(group, only_added=changed.empty)
        return Written(len(appended), len(changed), len(new) - len(appended) - len(changed))

    def delete(self, table: Table, doomed: Callable[[pd.DataFrame], ArrayLike]) -> int:
        """Delete the rows that `doomed` marks in each part, and count them."""
        kept = ~np.concatenate([np.zeros(0, bool), *(np.asarray(doomed(part)) for part in self.parts(table))])
        if not kept.all():
            group = cast(zarr.Group, self._group(table))
            columns = {name: Column(group, name, kind) for name, kind in table.columns.items()}
            for column in columns.values():
                column.close_up(kept)
            group.update_attributes({"rows": 0, "block_ranges": []})
            extend_ranges(group, columns[table.ordered_by].stored(slice(None)))
            note_write(group, only_added=False)
        return int((~kept).sum())

    def _keep_covered(
        self, table: Table, columns: dict[str, Column], new: pd.DataFrame, position: Array, differs: Array
    ) -> Array:
        """Put the loser of each pair with one key into `table.covered`. Returns which new rows replace."""
        found = position >= 0
        theirs, ours = np.zeros(len(new), "int32"), new[IMPORT_NUMBER].to_numpy()
        theirs[found] = columns[IMPORT_NUMBER].at(position[found])
        yields, covers = found & (ours < theirs), differs & (ours > theirs)
        if yields.any() or covers.any():
            losers = {
                name: column.decode(np.concatenate([new[name].to_numpy()[yields], column.at(position[covers])]))
                for name, column in columns.items()
            }
            self.upsert(table.covered, pd.DataFrame(losers))
        return np.asarray(differs & ~yields)

    def _create(self, table: Table) -> zarr.Group:
        group = self._root.create_group(table.name, attributes={"rows": 0, "block_ranges": []})
        for name, kind in table.columns.items():
            Column.create(group, name, kind)
        return group


def _locate(table: Table, group: zarr.Group, columns: dict[str, Column], new: pd.DataFrame) -> tuple[Array, Array]:
    """Each new row's stored position, or −1, and whether its stored values are to be replaced."""
    position, differs = np.full(len(new), -1), np.zeros(len(new), bool)
    order = new[table.ordered_by].to_numpy()
    # Most stored rows are ruled out by one label, such as the station, without reading the rest.
    labels = {
        name: np.bincount(new[name], minlength=len(columns[name].labels)) > 0
        for name in table.key
        if table.columns[name] == LABEL
    }
    for span in spans(group, order[0], order[-1]):
        candidate = np.ones(1, bool)
        for name, codes in labels.items():
            if candidate.any():
                candidate = candidate & codes[columns[name].stored(span)]
        if not candidate.any():
            continue
        keys = pd.DataFrame({name: columns[name].stored(span) for name in table.key}, copy=False)
        keys = keys[keys[table.ordered_by].between(order[0], order[-1]) & np.broadcast_to(candidate, len(keys))]
        near = new[new[table.ordered_by].between(keys[table.ordered_by].min(), keys[table.ordered_by].max())]
        matched = near[list(table.key)].reset_index(names="_new").merge(keys.reset_index(names="_old"))
        here, there = matched["_new"].to_numpy(), matched["_old"].to_numpy()
        position[here] = span.start + there
        if len(matched) and not table.append_only:
            narrow = slice(span.start + there.min(), span.start + there.max() + 1)
            for name in set(columns) - {*table.key, IMPORT_NUMBER}:
                ours, theirs = new[name].to_numpy()[here], columns[name].stored(narrow)[there - there.min()]
                differs[here] |= (ours != theirs) & ~(pd.isna(ours) & pd.isna(theirs))
    return position, differs
