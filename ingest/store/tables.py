"""Reading and changing tables and runs within one version of the store."""

import secrets
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, cast

import icechunk
import numpy as np
import pandas as pd
import zarr
from numpy.typing import ArrayLike
from zarr.core.sync import sync

from emos.core.arrays import Array
from emos.core.records import LABEL, empty
from emos.core.timeline import instants
from ingest.store.columns import BLOCK_ROWS, BLOCKS_PER_READ, Column
from ingest.store.integrity import children
from ingest.store.runs import Run, RunGroup, source_of, temperatures_in
from ingest.store.schema import DEFAULTS, IMPORT_NUMBER, RUNS, SERIES, TABLES, TEXT, Table
from ingest.store.series import as_rows

_REMEMBERED_WRITES = 100
_TEXTS_PER_READ = 4_096
_EVERYTHING = (np.iinfo("int64").min, np.iinfo("int64").max)


@dataclass(frozen=True)
class Written:
    added: int = 0
    replaced: int = 0
    unchanged: int = 0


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
        return Mark() if group is None else Mark(*(_writes(group) or [("", self.count(table))])[-1])

    def added_since(self, table: Table, mark: Mark, columns: Sequence[str] | None = None) -> pd.DataFrame | None:
        """The rows added after a mark, or None unless the table is known to have only grown since."""
        group, kinds = self._group(table), {name: table.columns[name] for name in columns or table.columns}
        if mark.rows and (group is None or [mark.token, mark.rows] not in _writes(group)):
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
            limit if bound is None else int(bound.astype("datetime64[us]").astype("int64"))
            for bound, limit in zip((first, last), _EVERYTHING, strict=True)
        )
        if table == SERIES:
            for part in self.parts(table):
                order = instants(part[table.ordered_by]).view("int64")
                wanted = stations is None or part["station"].isin(stations)
                parts.append(_spelled_out(reduce(part.loc[(order >= low) & (order <= high) & wanted, names])))
        elif (group := self._group(table)) is not None:
            opened = {name: Column(group, name, table.columns[name]) for name in {*names, table.ordered_by}}
            by_station = None if stations is None else Column(group, "station", LABEL)
            for span in _spans(group, low, high):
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
            _extend_ranges(group, appended[table.ordered_by].to_numpy())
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
            _extend_ranges(group, columns[table.ordered_by].stored(slice(None)))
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


def parts_of(group: zarr.Group, table: Table, reader: type[Column] = Column) -> Iterator[pd.DataFrame]:
    opened = {name: reader(group, name, kind) for name, kind in table.columns.items()}
    for span in _spans(group, *_EVERYTHING):
        yield _decoded(opened, span)


def note_write(group: zarr.Group, *, only_added: bool) -> None:
    earlier = _writes(group)[1 - _REMEMBERED_WRITES :] if only_added else []
    group.update_attributes({"writes": [*earlier, [secrets.token_hex(6), group.attrs["rows"]]]})


def _writes(group: zarr.Group) -> list[Any]:
    """The marks, oldest first, since which rows have only been added."""
    return cast(list[Any], group.attrs.get("writes", []))


def _decoded(columns: dict[str, Column], span: slice, kept: Array | slice = slice(None)) -> pd.DataFrame:
    with ThreadPoolExecutor(2) as pool:
        stored = pool.map(lambda column: column.stored(span), columns.values())
        part = {name: columns[name].decode(values[kept]) for name, values in zip(columns, stored, strict=True)}
    return pd.DataFrame(part, copy=False)


def _spelled_out(rows: pd.DataFrame) -> pd.DataFrame:
    labels = rows.select_dtypes("category")
    return rows.assign(**{name: column.cat.categories.array.take(column.cat.codes) for name, column in labels.items()})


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
    for span in _spans(group, order[0], order[-1]):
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


def _ranges(group: zarr.Group) -> list[list[int]]:
    return list(cast(list[list[int]], group.attrs["block_ranges"]))


def _spans(group: zarr.Group, low: int, high: int) -> Iterator[slice]:
    """Stretches of rows, each small enough for memory, that may hold values from `low` to `high`."""
    blocks = np.array([block for block, (least, most) in enumerate(_ranges(group)) if least <= high and most >= low])
    breaks = np.flatnonzero((np.diff(blocks) > 1) | (blocks[1:] % BLOCKS_PER_READ == 0)) + 1
    for stretch in filter(len, np.split(blocks, breaks)):
        yield slice(int(stretch[0]) * BLOCK_ROWS, (int(stretch[-1]) + 1) * BLOCK_ROWS)


def _extend_ranges(group: zarr.Group, appended: Array) -> None:
    ranges, rows = _ranges(group), cast(int, group.attrs["rows"])
    blocks = (rows + np.arange(len(appended))) // BLOCK_ROWS
    for block, (least, most) in pd.Series(appended).groupby(blocks).agg(["min", "max"]).iterrows():
        earlier = ranges.pop() if block < len(ranges) else [least, most]
        ranges.append([int(min(least, earlier[0])), int(max(most, earlier[1]))])
    group.update_attributes({"rows": rows + len(appended), "block_ranges": ranges})
