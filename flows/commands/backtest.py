"""`emos backtest`."""

import datetime as dt
import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from emos.core.stations import Stations
from emos.core.timeline import Schedule
from emos.evaluation.backtest import backtest, days_to_replay
from emos.evaluation.paper import replayed_trades
from emos.evaluation.rivals import compare_recipes
from emos.features.recipes import Recipe
from emos.pipeline.forecaster import TRAINING_LEADS, Forecaster
from emos.report.files import Report
from emos.report.health import health, settlements
from emos.trading.policy import Policy
from flows.display.messages import timed
from ingest.attribution import credits
from ingest.store import Store
from ingest.store.records import load_records

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Replay:
    """`recipe` is reported in full, and `rivals` are set against it."""

    first: dt.date
    last: dt.date
    lead: int
    at: dt.time
    recipe: Recipe
    rivals: Sequence[Recipe] = ()
    drop_sources: bool = False
    stations: Sequence[str] | None = None
    venues: Sequence[str] = ()


def replay_report(
    store: Store, stations: Stations, replay: Replay, policy: Policy, *, simulated: bool = False
) -> Report:
    schedule, end = Schedule(replay.at), dt.datetime.combine(replay.last, dt.time(0), dt.UTC)
    first, last = np.datetime64(replay.first), np.datetime64(replay.last)
    records = store.read(
        lambda snapshot: load_records(snapshot, stations, schedule, [replay.lead], first=first, last=last)
    )
    forecaster = Forecaster(records, stations, replay.recipe, schedule, {*TRAINING_LEADS, replay.lead}, first)
    with timed("replay"):
        resolved = backtest(forecaster, replay.first, replay.last, replay.lead, replay.stations, replay.venues)

    sources = sorted(filter(replay.recipe.uses, records.forecasts["source"].unique()))
    rivals = [
        *replay.rivals,
        *(replay.recipe.without_source(one) for one in sources if replay.drop_sources and len(sources) > 1),
    ]
    recipes = []
    if rivals:
        log.info(f"Replaying {len(rivals)} more recipes…")
        recipes = compare_recipes(
            forecaster, rivals, days_to_replay(forecaster, replay.first, replay.last, replay.stations)
        )
    return Report.of(
        resolved,
        replayed_trades(resolved.bins, policy),
        stations,
        policy,
        title=(
            f"{'Simulated backtest' if simulated else 'Backtest'} of {replay.recipe.label}, {replay.first} to "
            f"{replay.last}, lead {replay.lead} at {replay.at:%H:%M} local"
        ),
        simulated=simulated,
        issued=False,
        recipes=recipes,
        health=health(records, settlements(records, stations), stations, end, resolved.forecasts["station"].unique()),
        attribution=[] if simulated else store.read(lambda snapshot: credits(snapshot, end)),
    )
