"""`emos backtest`."""

import datetime as dt
from dataclasses import dataclass

import numpy as np

from emos.forecasting.backtest import backtest
from emos.forecasting.forecaster import TRAINING_LEADS, Forecaster
from emos.model.recipes import Recipe
from emos.report.files import Report
from emos.report.summary import summarise
from emos.stations import Stations
from emos.timeline import Schedule
from ingest.store import Store
from ingest.store.records import load_records


@dataclass(frozen=True)
class Replay:
    first: dt.date
    last: dt.date
    lead: int
    at: dt.time
    recipe: Recipe
    stations: list[str] | None = None


def replay_report(store: Store, stations: Stations, replay: Replay, *, simulated: bool = False) -> Report:
    schedule = Schedule(replay.at)
    first, last = np.datetime64(replay.first), np.datetime64(replay.last)
    records = store.read(
        lambda snapshot: load_records(snapshot, stations, schedule, [replay.lead], prices_from=first, prices_to=last)
    )
    forecaster = Forecaster(records, stations, replay.recipe, schedule, {*TRAINING_LEADS, replay.lead})
    resolved = backtest(forecaster, replay.first, replay.last, replay.lead, replay.stations)
    title = (
        f"{'Simulated backtest' if simulated else 'Backtest'} of {replay.recipe.name}, {replay.first} to "
        f"{replay.last}, lead {replay.lead} at {replay.at:%H:%M} local"
    )
    return Report({"title": title, "simulated": simulated} | summarise(resolved, stations), resolved)
