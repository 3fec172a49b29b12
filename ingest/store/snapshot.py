"""Reading tables and runs within one version of the store."""

from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import cast

import icechunk
import numpy as np
import pandas as pd
import zarr
from zarr.core.sync import sync

from emos.core.arrays import Array
from emos.core.records import LABEL, empty
from emos.core.timeline import instants
from ingest.store.blocks import EVERYTHING, spans, writes_of
from ingest.store.columns import Column
from ingest.store.integrity import children
from ingest.store.runs import RunGroup, source_of, temperatures_in
from ingest.store.schema import RUNS, SERIES, TABLES, TEXT, Table
from ingest.store.series import as_rows
from ingest.store.variables import microseconds

_TEXTS_PER_READ = 4_096


@dataclass(frozen=True)
class Mark:
    """A table as it stood after one write. The token is random, so no other table or store has the same mark."""

    token: str = ""
    rows: int = 0


class Snapshot:
    """One committed version of the store. `root` is None for a store not yet written."""

    def __init__(self, root: zarr.Group | None) -> None:
        self._root = root

    @property
    def version(self) -> str:
        return cast(icechunk.IcechunkStore, cast(zarr.Group, self._root).store).session.snapshot_id

    def run_groups(self) -> list[str]:
        if self._root is None or RUNS not in self._root:
            return []
        return sync(children(self._root.store, RUNS))

    def run_group(self, name: str) -> RunGroup:
        return RunGroup(self._group_of_runs(name))

    def count(self, table: Table) -> int:
        if table == SERIES:
            return sum(temperatures_in(self._group_of_runs(name)) for name in self.run_groups())
        group = self._group(table)
        return 0 if group is None else cast(int, group.attrs["rows"])

    def mark(self, table: Table) -> Mark:
        group = self._group(table)
        return Mark() if group is None else Mark(*writes_of(group)[-1])

    def added_since(self, table: Table, mark: Mark, columns: Sequence[str] | None = None) -> pd.DataFrame | None:
        """The rows added after a mark, or None unless the table is known to have only grown since."""
        group, kinds = self._group(table), {name: table.columns[name] for name in columns or table.columns}
        if mark.rows and (group is None or [mark.token, mark.rows] not in writes_of(group)):
            return None
        if group is None or group.attrs["rows"] == mark.rows:
            return empty(kinds)
        opened = {name: Column(group, name, kind) for name, kind in kinds.items()}
        return _spelled_out(_decoded(opened, slice(mark.rows, None)))

    def read(
        self,
        table: Table,
        columns: Sequence[str] | None = None,
        *,
        first: np.datetime64 | None = None,
        last: np.datetime64 | None = None,
        stations: Collection[str] | None = None,
        reduce: Callable[[pd.DataFrame], pd.DataFrame] = lambda part: part,
    ) -> pd.DataFrame:
        """Rows whose `ordered_by` lies from `first` to `last`, passing each part through `reduce`.

        Labels are categorical on the way in to `reduce`, which is quicker, and plain text in the result.
        """
        names = list(columns or table.columns)
        parts = []
        low, high = (
            limit if bound is None else microseconds(bound)
            for bound, limit in zip((first, last), EVERYTHING, strict=True)
        )
        if table == SERIES:
            for part in self.parts(table):
                order = instants(part[table.ordered_by]).view("int64")
                wanted = stations is None or part["station"].isin(stations)
                parts.append(_spelled_out(reduce(part.loc[(order >= low) & (order <= high) & wanted, names])))
        elif (group := self._group(table)) is not None:
            opened = {name: Column(group, name, table.columns[name]) for name in {*names, table.ordered_by}}
            by_station = None if stations is None else Column(group, "station", LABEL)
            for span in spans(group, low, high):
                wanted = by_station is None or by_station.is_among(span, stations or ())
                if not np.any(wanted):
                    continue
                order = opened[table.ordered_by].stored(span)
                inside = (order >= low) & (order <= high) & wanted
                part = _decoded({name: opened[name] for name in names}, span, slice(None) if inside.all() else inside)
                parts.append(_spelled_out(reduce(part)))
        return pd.concat(parts or [reduce(empty({name: table.columns[name] for name in names}))], ignore_index=True)

    def texts(self, table: Table, name: str, positions: Array) -> list[str]:
        """At ascending positions. Years of hourly issues have gigabytes of text, of which little is wanted."""
        if (group := self._group(table)) is None:
            return []
        column = Column(group, name, TEXT)
        stretches = np.split(positions, np.flatnonzero(np.diff(positions // _TEXTS_PER_READ)) + 1)
        return [text for stretch in stretches for text in column.at(stretch)]

    def parts(self, table: Table) -> Iterator[pd.DataFrame]:
        """Every row in its stored order, a few blocks at a time, with categorical labels."""
        if table == SERIES:
            for name in self.run_groups():
                yield from (as_rows(source_of(name), runs) for runs in self.run_group(name).parts())
        elif (group := self._group(table)) is not None:
            yield from parts_of(group, table)

    def require_whole(self) -> None:
        """Read everything, so that any damage shows."""
        for name in self.run_groups():
            self.run_group(name).require_whole()
        for table in TABLES.values():
            if table != SERIES:
                for _ in self.parts(table):
                    pass

    def _group_of_runs(self, name: str) -> zarr.Group:
        return cast(zarr.Group, cast(zarr.Group, self._root)[f"{RUNS}/{name}"])

    def _group(self, table: Table) -> zarr.Group | None:
        return None if self._root is None else cast(zarr.Group | None, self._root.get(table.name))


def parts_of(group: zarr.Group, table: Table, reader: type[Column] = Column) -> Iterator[pd.DataFrame]:
    opened = {name: reader(group, name, kind) for name, kind in table.columns.items()}
    for span in spans(group, *EVERYTHING):
        yield _decoded(opened, span)


def _decoded(columns: dict[str, Column], span: slice, kept: Array | slice = slice(None)) -> pd.DataFrame:
    with ThreadPoolExecutor(2) as pool:
        stored = pool.map(lambda column: column.stored(span), columns.values())
        part = {name: columns[name].decode(values[kept]) for name, values in zip(columns, stored, strict=True)}
    return pd.DataFrame(part, copy=False)


def _spelled_out(rows: pd.DataFrame) -> pd.DataFrame:
    labels = rows.select_dtypes("category")
    return rows.assign(**{name: column.cat.categories.array.take(column.cat.codes) for name, column in labels.items()})
