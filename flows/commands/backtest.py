"""`emos backtest`."""

import datetime as dt
import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from emos.core.errors import InputError
from emos.core.records import Records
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
    """`recipe` is reported in full, and `rivals` are set against it, as is `recipe` without each of `without`."""

    first: dt.date
    last: dt.date
    lead: int
    at: dt.time
    recipe: Recipe
    rivals: Sequence[Recipe] = ()
    drop_sources: bool = False
    stations: Sequence[str] | None = None
    venues: Sequence[str] = ()
    without: Sequence[str] = ()


def replay_report(
    store: Store, stations: Stations, replay: Replay, policy: Policy, *, simulated: bool = False
) -> Report:
    schedule, end = Schedule(replay.at), dt.datetime.combine(replay.last, dt.time(0), dt.UTC)
    first, last = np.datetime64(replay.first), np.datetime64(replay.last)
    records = store.read(
        lambda snapshot: load_records(snapshot, stations, schedule, [replay.lead], first=first, last=last)
    )
    rivals = [*replay.rivals, *map(replay.recipe.without, _left_out(replay, records))]
    forecaster = Forecaster(records, stations, replay.recipe, schedule, {*TRAINING_LEADS, replay.lead}, first)
    with timed("replay"):
        resolved = backtest(forecaster, replay.first, replay.last, replay.lead, replay.stations, replay.venues)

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


def _left_out(replay: Replay, records: Records) -> list[str]:
    """The sources and predictors to replay without, one at a time."""
    sources = sorted(filter(replay.recipe.uses, records.forecasts["source"].unique()))
    predictors = sorted(records.predictors["predictor"].unique()) if replay.recipe.is_adaptive else []
    names = [name.strip().lower() for name in replay.without]
    for name in names:
        if name not in (*sources, *predictors):
            raise InputError(
                f"--without {name!r}: {replay.recipe.label} uses no source or predictor of that name. "
                f"It uses {', '.join([*sources, *predictors]) or 'none'}."
            )
        if sources == [name]:
            raise InputError(f"--without {name!r} leaves no source to forecast from.")
    return list(dict.fromkeys(names + (sources if replay.drop_sources and len(sources) > 1 else [])))
