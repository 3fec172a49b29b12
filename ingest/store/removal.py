"""Deleting fetched or imported records. Issued forecasts and the paper record are never touched."""

import datetime as dt
from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from emos.core.arrays import Array
from emos.core.stations import Stations
from emos.core.timeline import DAY, instants, local_dates
from emos.core.truths import METAR, TRUTH_OF_BASIS
from ingest.store import schema
from ingest.store.records import IMPORTED_SUFFIX
from ingest.store.tables import Snapshot, Transaction

_TRUTH_NAMES = {basis: truth.name for basis, truth in TRUTH_OF_BASIS.items()}
# A run holds days up to this long after its start, and a local day lies within a day of its UTC date.
_RUN_REACH, _ZONE_REACH = 5 * DAY, 1 * DAY

_Test = Callable[[pd.DataFrame], Array]


@dataclass(frozen=True)
class Selection:
    """Whatever is left empty does not narrow it. Sources are named as `emos status` names them."""

    sources: Collection[str] = ()
    stations: Collection[str] = ()
    first: dt.date | None = None
    last: dt.date | None = None


def stored_names(snapshot: Snapshot) -> tuple[set[str], set[str]]:
    """The sources, truths and venues that the store has records of, and its stations."""
    columns = {"forecasts": "source", "observations": "basis", "prices": "venue", "results": "venue"}
    found = pd.concat(
        snapshot.read(schema.TABLES[table], [name, "station"], reduce=pd.DataFrame.drop_duplicates).set_axis(
            ["source", "station"], axis=1
        )
        for table, name in columns.items()
    )
    sources = {_TRUTH_NAMES.get(name, name) for name in found["source"]}
    return sources | {name + IMPORTED_SUFFIX for name in _kept_apart(snapshot)}, set(found["station"])


def count_selected(snapshot: Snapshot, selection: Selection, stations: Stations) -> dict[str, int]:
    tests = _records(snapshot, selection, stations)
    counts = {table.name: sum(int(test(part).sum()) for part in snapshot.parts(table)) for table, test in tests}
    return {name: count for name, count in counts.items() if count}


def remove(transaction: Transaction, selection: Selection, stations: Stations) -> dict[str, int]:
    """The ledger forgets them too, so that what was fetched can be fetched again."""
    counts = {}
    for table, test in _records(transaction, selection, stations):
        counts[table.name] = transaction.delete(table, test)
        if table in schema.IMPORTABLE:
            transaction.delete(table.covered, test)

    def is_marked(marks: pd.DataFrame) -> Array:
        times = instants(marks["time"]).astype("datetime64[D]")
        feeds = marks["source"].astype(str).str.split("/").str[0]
        return _matches(selection, marks, feeds) & _within(selection, times, _RUN_REACH, _ZONE_REACH)

    transaction.delete(schema.FETCHED, is_marked)
    return {name: count for name, count in counts.items() if count}


def _records(snapshot: Snapshot, selection: Selection, stations: Stations) -> list[tuple[schema.Table, _Test]]:
    apart = _kept_apart(snapshot)

    def shown_as(rows: pd.DataFrame) -> pd.Series:
        names = rows["source"].astype(str)
        return names.mask(names.isin(apart) & rows.get("imported", True), names + IMPORTED_SUFFIX)

    def by_date(source_of: Callable[[pd.DataFrame], pd.Series]) -> _Test:
        return lambda rows: _matches(selection, rows, source_of(rows)) & _within(selection, instants(rows["date"]))

    def by_time(source_of: Callable[[pd.DataFrame], pd.Series], column: str) -> _Test:
        return lambda rows: (
            _matches(selection, rows, source_of(rows)) & _within(selection, _local_days(rows, column, stations))
        )

    at_venue = by_date(lambda rows: rows["venue"])
    return [
        (schema.FORECASTS, by_date(shown_as)),
        (schema.MEMBERS, by_date(shown_as)),
        (schema.SERIES, by_time(lambda rows: rows["source"], "valid_time")),
        (schema.OBSERVATIONS, by_date(lambda rows: rows["basis"].astype(str).map(_TRUTH_NAMES))),
        (schema.REPORTS, by_time(lambda rows: pd.Series(METAR.name, rows.index), "time")),
        (schema.PRICES, at_venue),
        (schema.BOOKS, at_venue),
        (schema.RESULTS, at_venue),
    ]


def _kept_apart(snapshot: Snapshot) -> set[str]:
    """The names that both a feed and an import have used."""
    used = snapshot.read(schema.FORECASTS, ["source", "imported"], reduce=pd.DataFrame.drop_duplicates)
    return set(used.loc[used["imported"], "source"]) & set(used.loc[~used["imported"], "source"])


def _matches(selection: Selection, rows: pd.DataFrame, sources: pd.Series) -> Array:
    source = sources.isin(selection.sources) | (not selection.sources)
    return np.asarray(source & (rows["station"].isin(selection.stations) | (not selection.stations)))


def _within(
    selection: Selection, days: Array, before: np.timedelta64 = 0 * DAY, after: np.timedelta64 = 0 * DAY
) -> Array:
    first, last = np.datetime64(selection.first or dt.date.min), np.datetime64(selection.last or dt.date.max)
    return np.asarray((days >= first - before) & (days <= last + after))


def _local_days(rows: pd.DataFrame, column: str, stations: Stations) -> Array:
    days = instants(rows[column]).copy()
    for icao, positions in rows.groupby("station", observed=True).indices.items():
        days[positions] = local_dates(days[positions], stations[icao].timezone if icao in stations else "UTC")
    return days
