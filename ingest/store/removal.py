"""Deleting fetched or imported records. Issued forecasts and the paper record are never touched."""

import datetime as dt
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from emos.core.arrays import Array
from emos.core.stations import Stations
from emos.core.timeline import DAY, instants, local_dates
from emos.core.truths import METAR, TRUTH_OF_BASIS
from ingest.store import schema
from ingest.store.day_parts import DETAILED_SOURCE
from ingest.store.naming import IMPORTED_SUFFIX, NAMED, PREDICTORS, SOURCES, names_of
from ingest.store.runs import RunGroup, source_of
from ingest.store.snapshot import Snapshot
from ingest.store.transaction import Transaction

_TRUTH_NAMES = {basis: truth.name for basis, truth in TRUTH_OF_BASIS.items()}
# A run holds days up to this long after its start, and a local day lies within a day of its UTC date.
_RUN_REACH, _ZONE_REACH = 5 * DAY, 1 * DAY

_Test = Callable[[pd.DataFrame], Array]


@dataclass(frozen=True)
class Selection:
    """Whatever is left empty does not narrow it. Sources are named as `emos status` names them.

    Nothing can fetch the user's own fills again, so they are selected only where `sources` names them.
    """

    sources: Collection[str] = ()
    stations: Collection[str] = ()
    first: dt.date | None = None
    last: dt.date | None = None


def stored_names(snapshot: Snapshot) -> tuple[set[str], set[str]]:
    """The sources, predictors, truths and venues that the store has records of, and its stations."""
    columns = {
        "forecasts": "source",
        "observations": "basis",
        "predictors": "predictor",
        "prices": "venue",
        "results": "venue",
    }
    found = pd.concat(
        snapshot.read(schema.TABLES[table], [name, "station"], reduce=pd.DataFrame.drop_duplicates).set_axis(
            ["source", "station"], axis=1
        )
        for table, name in columns.items()
    )
    sources = {_TRUTH_NAMES.get(name, name) for name in found["source"]}
    for series in (named.stored_series(snapshot) for named in NAMED.values()):
        sources |= {
            name + IMPORTED_SUFFIX for name in names_of(series, imported=True) & names_of(series, imported=False)
        }
    stations = set(found["station"])
    for name, table in {METAR.name: schema.REPORTS, schema.FILLS.name: schema.FILLS}.items():
        if codes := set(snapshot.read(table, ["station"], reduce=pd.DataFrame.drop_duplicates)["station"]):
            sources.add(name)
            stations |= codes
    return sources, stations


def count_selected(snapshot: Snapshot, selection: Selection, stations: Stations) -> dict[str, int]:
    tests = _records(snapshot, selection, stations)
    counts = {table.name: sum(int(test(part).sum()) for part in snapshot.parts(table)) for table, test in tests}
    chosen = partial(_is_selected_sample, selection, stations)
    counts[schema.SERIES.name] = sum(group.count(chosen) for group in _run_groups(snapshot, selection))
    return {name: count for name, count in counts.items() if count}


def remove(transaction: Transaction, selection: Selection, stations: Stations) -> dict[str, int]:
    """The ledger forgets them too, so that what was fetched can be fetched again."""
    counts = {}
    for table, test in _records(transaction, selection, stations):
        counts[table.name] = transaction.delete(table, test)
        if table in schema.IMPORTABLE:
            transaction.delete(table.covered, test)
    chosen = partial(_is_selected_sample, selection, stations)
    counts[schema.SERIES.name] = sum(group.erase(chosen) for group in _run_groups(transaction, selection))

    def is_marked(marks: pd.DataFrame) -> Array:
        times = instants(marks["time"]).astype("datetime64[D]")
        feeds = marks["source"].astype(str).str.split("/").str[0]
        return _matches(selection, marks, feeds) & _within(selection, times, _RUN_REACH, _ZONE_REACH)

    transaction.delete(schema.FETCHED, is_marked)
    return {name: count for name, count in counts.items() if count}


def _records(snapshot: Snapshot, selection: Selection, stations: Stations) -> list[tuple[schema.Table, _Test]]:
    shown_as, predictor_shown_as = (
        partial(one.shown_as, names_of(one.stored_series(snapshot), imported=False)) for one in (SOURCES, PREDICTORS)
    )

    def by_date(named: Callable[[pd.DataFrame], pd.Series]) -> _Test:
        return lambda rows: _matches(selection, rows, named(rows)) & _within(selection, instants(rows["date"]))

    def is_selected_report(rows: pd.DataFrame) -> Array:
        from_metar = _matches(selection, rows, pd.Series(METAR.name, rows.index))
        return np.asarray(from_metar & _within(selection, _local_days(rows, stations)))

    is_of_detailed_source = by_date(lambda rows: pd.Series(DETAILED_SOURCE, rows.index))

    def is_selected_predictor(rows: pd.DataFrame) -> Array:
        """Those that were derived from a source's runs go with them."""
        is_derived = rows[schema.IMPORT_NUMBER].to_numpy() == 0
        return np.asarray(by_date(predictor_shown_as)(rows) | (is_derived & is_of_detailed_source(rows)))

    at_venue = by_date(lambda rows: rows["venue"])
    return [
        (schema.FORECASTS, by_date(shown_as)),
        (schema.MEMBERS, by_date(shown_as)),
        (schema.OBSERVATIONS, by_date(lambda rows: rows["basis"].astype(str).map(_TRUTH_NAMES))),
        (schema.PREDICTORS, is_selected_predictor),
        (schema.RISES, is_of_detailed_source),
        (schema.REPORTS, is_selected_report),
        (schema.PRICES, at_venue),
        (schema.BOOKS, at_venue),
        (schema.RESULTS, at_venue),
        (schema.CONTRACTS, at_venue),
        *[(schema.FILLS, by_date(lambda rows: pd.Series(schema.FILLS.name, rows.index)))] * bool(selection.sources),
    ]


def _run_groups(snapshot: Snapshot, selection: Selection) -> Iterator[RunGroup]:
    for name in snapshot.run_groups():
        if not selection.sources or source_of(name) in selection.sources:
            yield snapshot.run_group(name)


def _is_selected_sample(selection: Selection, stations: Stations, icao: str, valid_times: Array) -> Array:
    if selection.stations and icao not in selection.stations:
        return np.zeros(valid_times.shape, bool)
    days = local_dates(valid_times.ravel(), _zone(icao, stations))
    return _within(selection, days).reshape(valid_times.shape)


def _matches(selection: Selection, rows: pd.DataFrame, sources: pd.Series) -> Array:
    source = sources.isin(selection.sources) | (not selection.sources)
    return np.asarray(source & (rows["station"].isin(selection.stations) | (not selection.stations)))


def _within(
    selection: Selection, days: Array, before: np.timedelta64 = 0 * DAY, after: np.timedelta64 = 0 * DAY
) -> Array:
    first, last = np.datetime64(selection.first or dt.date.min), np.datetime64(selection.last or dt.date.max)
    return np.asarray((days >= first - before) & (days <= last + after))


def _local_days(rows: pd.DataFrame, stations: Stations) -> Array:
    days = instants(rows["time"]).copy()
    for icao, positions in rows.groupby("station", observed=True).indices.items():
        days[positions] = local_dates(days[positions], _zone(icao, stations))
    return days


def _zone(icao: str, stations: Stations) -> str:
    return stations[icao].timezone if icao in stations else "UTC"
