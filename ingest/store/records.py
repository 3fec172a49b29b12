"""From the store to the `Records` that the science reads."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np
import pandas as pd

from emos.core.errors import InputError
from emos.core.quotes import MAX_PRICE_AGE
from emos.core.records import BIN, COLUMNS, Records, empty
from emos.core.settlement.metar import spikes
from emos.core.settlement.screening import NAMED_FOR, screened
from emos.core.stations import Stations
from emos.core.targets import TMAX
from emos.core.timeline import LAYERS_REACH, Schedule, instants
from ingest.store import schema
from ingest.store.positions import moved
from ingest.store.tables import Snapshot

IMPORTED_SUFFIX = "-imported"


def load_records(
    snapshot: Snapshot,
    stations: Stations,
    schedule: Schedule,
    leads: Sequence[int],
    *,
    first: np.datetime64 | None = None,
    last: np.datetime64 | None = None,
    target: str = TMAX.name,
) -> Records:
    """All forecasts and observations, and the prices needed to forecast the dates `first` to `last`."""
    history, reports = _screened_history(snapshot, stations, target), read_reports(snapshot)
    zones = {stations[icao].timezone for icao in history.forecasts["station"].unique()}
    near = partial(_near_decisions, stations=stations, zones=zones, schedule=schedule, leads=leads, listed_from=first)
    since = None if first is None else first - LAYERS_REACH
    prices = snapshot.read(
        schema.PRICES, list(COLUMNS["prices"]), first=since, last=last, reduce=lambda rows: near(_of(target, rows))
    )
    recent = reports if first is None else reports[instants(reports["time"]) >= first - NAMED_FOR]
    away = moved(snapshot, stations.values())
    predictors, rises = read_predictors(snapshot, away), snapshot.read(schema.RISES, reduce=partial(_of, target))
    whole = replace(
        history, prices=prices, reports=reports, predictors=predictors, rises=rises[~rises["station"].isin(away)]
    )
    return _with_spikes(whole, recent, stations)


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
    return _with_spikes(_screened_history(snapshot, stations, target), read_reports(snapshot, reports_from), stations)


def _of(target: str, rows: pd.DataFrame) -> pd.DataFrame:
    wanted = rows["target"] == target
    return rows if wanted.all() else rows[wanted].reset_index(drop=True)


def _screened_history(snapshot: Snapshot, stations: Stations, target: str) -> Records:
    records = Records(
        read_forecasts(snapshot, moved(snapshot, stations.values()), target),
        snapshot.read(schema.OBSERVATIONS, list(COLUMNS["observations"]), reduce=partial(_of, target)),
        results=snapshot.read(schema.RESULTS, list(COLUMNS["results"]), reduce=partial(_of, target)),
        target=target,
    )
    for rows in (records.forecasts, records.observations, records.results):
        require_known(rows, stations)
    return screened(records, stations)


def _with_spikes(records: Records, reports: pd.DataFrame, stations: Stations) -> Records:
    require_known(reports, stations)
    return replace(records, set_aside=pd.concat([records.set_aside, spikes(reports, stations)], ignore_index=True))


def read_forecasts(snapshot: Snapshot, moved_stations: Collection[str] = (), target: str = TMAX.name) -> pd.DataFrame:
    forecasts = snapshot.read(schema.FORECASTS, reduce=partial(_of, target))
    return _imports_apart(forecasts, "source", forecasts.pop("imported"), moved_stations)


def read_predictors(snapshot: Snapshot, moved_stations: Collection[str] = ()) -> pd.DataFrame:
    predictors = snapshot.read(schema.PREDICTORS)
    return _imports_apart(predictors, "predictor", predictors.pop(schema.IMPORT_NUMBER) > 0, moved_stations)


def _imports_apart(rows: pd.DataFrame, name: str, imported: pd.Series, moved_stations: Collection[str]) -> pd.DataFrame:
    """An imported series that bears a fetched one's name stays its own. What was fetched elsewhere is left out."""
    if moved_stations:
        kept = imported | ~rows["station"].isin(moved_stations)
        rows, imported = rows[kept], imported[kept]
    if imported.any() and (clashes := imported & rows[name].isin(rows.loc[~imported, name].unique())).any():
        rows.loc[clashes, name] += IMPORTED_SUFFIX
    return rows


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


def _near_decisions(
    prices: pd.DataFrame,
    stations: Stations,
    zones: Collection[str],
    schedule: Schedule,
    leads: Sequence[int],
    listed_from: np.datetime64 | None,
) -> pd.DataFrame:
    """Hourly prices for years would not fit in memory. Each bin's first price shows that it was listed."""
    require_known(prices, stations)
    time, dates = instants(prices["time"]), instants(prices["date"])
    near = np.zeros(len(prices), bool)
    schedules = {schedule, *(Schedule(clock) for zone in zones for clock in schedule.learning_clocks(zone))}
    for icao, rows in prices.groupby("station").indices.items():
        days, day = np.unique(dates[rows], return_inverse=True)
        for one, lead in product(schedules, leads):
            age = one.decisions(days, lead, stations[icao].timezone)[day] - time[rows]
            near[rows] |= (age >= np.timedelta64(0)) & (age <= MAX_PRICE_AGE)
    listed = prices if listed_from is None else prices[dates >= listed_from]
    near[listed.groupby(list(BIN), sort=False)["time"].idxmin().to_numpy(int)] = True
    return prices[near]
