"""From the store to the `Records` that the science reads."""

import datetime as dt
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from emos.core.arrays import Array
from emos.core.errors import InputError
from emos.core.records import COLUMNS, Records, empty
from emos.core.rows import of_target
from emos.core.settlement.metar import spikes
from emos.core.settlement.screening import NAMED_FOR, screened
from emos.core.stations import Stations
from emos.core.targets import TMAX
from emos.core.timeline import LAYERS_REACH, Schedule, instants
from ingest.store import naming, schema
from ingest.store.positions import moved
from ingest.store.prices import last_before_decisions
from ingest.store.snapshot import Snapshot


@dataclass(frozen=True)
class Recent:
    """How to read only the last days. The rest is what a reading of the whole store found."""

    runs_from: np.datetime64
    reports_from: np.datetime64
    last: np.datetime64
    forecast_ranges: Array
    fetched_names: Collection[str]


def load_records(
    snapshot: Snapshot,
    stations: Stations,
    schedule: Schedule,
    leads: Sequence[int],
    *,
    first: np.datetime64 | None = None,
    last: np.datetime64 | None = None,
    target: str = TMAX.name,
    learning_clocks: Collection[dt.time] = (),
) -> Records:
    """All forecasts and observations, and the prices needed to forecast the dates `first` to `last`.

    Those are the prices at the schedule's own learning clocks, and at any others given.
    """
    records = _weather(snapshot, stations, target, first)
    zones = {stations[icao].timezone for icao in records.forecasts["station"].unique()}
    schedules = {schedule, *map(Schedule, set(learning_clocks).union(*map(schedule.learning_clocks, zones)))}
    near = partial(last_before_decisions, stations=stations, schedules=schedules, leads=leads, listed_from=first)
    return _with_prices(snapshot, records, stations, near, None if first is None else first - LAYERS_REACH, last)


def load_recent(
    snapshot: Snapshot,
    stations: Stations,
    schedule: Schedule,
    leads: Sequence[int],
    first: np.datetime64,
    target: str,
    recent: Recent,
) -> Records:
    """All observations and results, but only recent weather, and the prices of the dates from `first` on."""
    near = partial(last_before_decisions, stations=stations, schedules=[schedule], leads=leads, listed_from=first)
    return _with_prices(
        snapshot, _weather(snapshot, stations, target, first, recent), stations, near, first, recent.last
    )


def _weather(
    snapshot: Snapshot, stations: Stations, target: str, first: np.datetime64 | None, recent: Recent | None = None
) -> Records:
    away = moved(snapshot, stations.values())
    history = _screened_history(snapshot, stations, target, away, recent)
    reports = read_reports(snapshot, recent.reports_from, recent.last) if recent else read_reports(snapshot)
    rises = snapshot.read(schema.RISES, **_dates(recent), reduce=partial(of_target, target))
    predictors = read_predictors(snapshot, away, recent)
    whole = replace(history, reports=reports, predictors=predictors, rises=rises[~rises["station"].isin(away)])
    return _with_spikes(
        whole, reports if first is None else reports[instants(reports["time"]) >= first - NAMED_FOR], stations
    )


def _with_prices(
    snapshot: Snapshot,
    records: Records,
    stations: Stations,
    needed: Callable[[pd.DataFrame], pd.DataFrame],
    first: np.datetime64 | None,
    last: np.datetime64 | None,
) -> Records:
    def reduce(prices: pd.DataFrame) -> pd.DataFrame:
        require_known(prices, stations)
        return needed(of_target(records.target, prices))

    prices = snapshot.read(schema.PRICES, list(COLUMNS["prices"]), first=first, last=last, reduce=reduce)
    return replace(records, prices=prices)


def _dates(recent: Recent | None) -> dict[str, Any]:
    return {"first": recent.runs_from, "last": recent.last} if recent else {}


def prices_within(snapshot: Snapshot, windows: pd.DataFrame) -> pd.DataFrame:
    """The prices of each `station` and `date` from its `first` time to its `last`."""
    if windows.empty:
        return empty(COLUMNS["prices"])
    days, dates = pd.MultiIndex.from_frame(windows[["station", "date"]]), instants(windows["date"])
    first, last = instants(windows["first"]), instants(windows["last"])

    def inside(prices: pd.DataFrame) -> pd.DataFrame:
        day, time = days.get_indexer(pd.MultiIndex.from_frame(prices[["station", "date"]])), instants(prices["time"])
        return prices[(day >= 0) & (time >= first[day]) & (time <= last[day])]

    return snapshot.read(schema.PRICES, list(COLUMNS["prices"]), first=dates.min(), last=dates.max(), reduce=inside)


def load_history(
    snapshot: Snapshot, stations: Stations, reports_from: np.datetime64 | None = None, target: str = TMAX.name
) -> Records:
    """Forecasts, observations and results, with the reports since `reports_from` that were set aside."""
    history = _screened_history(snapshot, stations, target, moved(snapshot, stations.values()))
    return _with_spikes(history, read_reports(snapshot, reports_from), stations)


def _screened_history(
    snapshot: Snapshot, stations: Stations, target: str, away: Collection[str], recent: Recent | None = None
) -> Records:
    records = Records(
        read_forecasts(snapshot, away, target, recent),
        snapshot.read(schema.OBSERVATIONS, list(COLUMNS["observations"]), reduce=partial(of_target, target)),
        results=snapshot.read(schema.RESULTS, list(COLUMNS["results"]), reduce=partial(of_target, target)),
        target=target,
    )
    for rows in (records.forecasts, records.observations, records.results):
        require_known(rows, stations)
    return screened(records, stations, recent.forecast_ranges if recent else None)


def _with_spikes(records: Records, reports: pd.DataFrame, stations: Stations) -> Records:
    require_known(reports, stations)
    return replace(records, set_aside=pd.concat([records.set_aside, spikes(reports, stations)], ignore_index=True))


def read_forecasts(
    snapshot: Snapshot, moved_stations: Collection[str] = (), target: str = TMAX.name, recent: Recent | None = None
) -> pd.DataFrame:
    forecasts = snapshot.read(schema.FORECASTS, **_dates(recent), reduce=partial(of_target, target))
    return _imports_apart(forecasts, naming.SOURCES, moved_stations, recent)


def read_predictors(
    snapshot: Snapshot, moved_stations: Collection[str] = (), recent: Recent | None = None
) -> pd.DataFrame:
    predictors = snapshot.read(schema.PREDICTORS, **_dates(recent))
    return _imports_apart(predictors, naming.PREDICTORS, moved_stations, recent)


def _imports_apart(
    rows: pd.DataFrame, named: naming.Named, moved_stations: Collection[str], recent: Recent | None
) -> pd.DataFrame:
    """With each series under the name that it is shown by. What was fetched for another place is left out."""
    if moved_stations:
        rows = rows[named.is_imported(rows) | ~rows["station"].isin(moved_stations)]
    imported = named.is_imported(rows)
    if imported.any() and len(fetched := recent.fetched_names if recent else rows.loc[~imported, named.name].unique()):
        rows = rows.assign(**{named.name: named.shown_as(fetched, rows)})
    return rows.drop(columns=named.imported)


def read_reports(
    snapshot: Snapshot, first: np.datetime64 | None = None, last: np.datetime64 | None = None
) -> pd.DataFrame:
    """Where two feeds have a report, the one that keeps its label counts."""
    reports = snapshot.read(schema.REPORTS, [*COLUMNS["reports"], "labelled"], first=first, last=last)
    return reports[reports["labelled"] | ~reports.groupby(["station", "time"])["labelled"].transform("max")]


def require_known(rows: pd.DataFrame, stations: Stations) -> None:
    if unknown := sorted(set(rows["station"].unique()) - set(stations)):
        raise InputError(
            f"The store has data for {', '.join(unknown)}, which stations.yaml in the data folder no "
            "longer lists. Put the entry back, or use `emos remove --station`."
        )
