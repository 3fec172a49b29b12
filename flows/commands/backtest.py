"""`emos backtest`."""

import datetime as dt
import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from emos.core.errors import InputError
from emos.core.records import Records
from emos.core.stations import Stations
from emos.core.targets import TMAX
from emos.core.timeline import Schedule
from emos.evaluation.backtest import backtest, days_to_replay
from emos.evaluation.hours import compare_hours
from emos.evaluation.paper import replayed_trades
from emos.evaluation.resolved import Resolved
from emos.evaluation.rivals import compare_recipes
from emos.features.recipes import Recipe, recipe_named
from emos.pipeline.forecaster import TRAINING_LEADS, Forecaster
from emos.report.files import Report, of_what
from emos.report.health import health, settlements
from emos.trading.policy import Policy
from flows.display.messages import timed
from flows.folder import DataFolder
from flows.stages.aftermath import with_later_prices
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
    other_times: Sequence[dt.time] = ()
    target: str = TMAX.name


@dataclass(frozen=True)
class Asked:
    """A backtest in the user's words. What is empty was left open."""

    first: dt.date
    last: dt.date
    lead: int
    times: Sequence[dt.time]
    stations: Sequence[str]
    venues: Sequence[str]
    targets: Sequence[str]
    recipes: Sequence[str]
    distributions: Sequence[str]
    debias: bool
    drop_sources: bool
    without: Sequence[str]


def backtest_reports(workspace: DataFolder, asked: Asked) -> list[Report]:
    """One for each target."""
    chosen = [one.icao for one in workspace.stations.select(asked.stations, asked.venues)]
    recipe, *rivals = (
        recipe_named(name, family=family, debias=asked.debias)
        for name in asked.recipes or [""]
        for family in asked.distributions or ["t"]
    )
    at, *other_times = asked.times or [dt.time(12)]
    replay = Replay(
        asked.first,
        asked.last,
        asked.lead,
        at,
        recipe,
        rivals=rivals,
        drop_sources=asked.drop_sources,
        stations=chosen,
        venues=asked.venues,
        without=asked.without,
        other_times=other_times,
    )
    return [
        replay_report(workspace.store, workspace.stations, replace(replay, target=target), workspace.settings.paper)
        for target in asked.targets or [TMAX.name]
    ]


def replay_report(
    store: Store, stations: Stations, replay: Replay, policy: Policy, *, simulated: bool = False
) -> Report:
    end = dt.datetime.combine(replay.last, dt.time(0), dt.UTC)
    forecaster = _forecaster(store, stations, replay, replay.at)
    records = forecaster.records
    rivals = [*replay.rivals, *map(replay.recipe.without, _left_out(replay, records))]
    resolved, trades = _replayed(store, forecaster, replay, policy)
    by_hour = {_label(replay.at): (resolved, trades)}
    for at in replay.other_times:
        if _label(at) not in by_hour:
            log.info(f"Replaying at {_label(at)}…")
            by_hour[_label(at)] = _replayed(store, _forecaster(store, stations, replay, at), replay, policy)

    recipes = []
    if rivals:
        log.info(f"Replaying {len(rivals)} more recipes…")
        recipes = compare_recipes(
            forecaster, rivals, days_to_replay(forecaster, replay.first, replay.last, replay.stations)
        )
    return Report.of(
        resolved,
        trades,
        stations,
        policy,
        replay.target,
        title=(
            f"{'Simulated backtest' if simulated else 'Backtest'} of {replay.recipe.label}"
            f"{of_what(replay.target)}, {replay.first} to {replay.last}, lead {replay.lead} at {_label(replay.at)}"
        ),
        simulated=simulated,
        issued=False,
        recipes=recipes,
        hours=compare_hours(by_hour, policy) if len(by_hour) > 1 else [],
        health=health(records, settlements(records, stations), stations, end, resolved.forecasts["station"].unique()),
        attribution=[] if simulated else store.read(lambda snapshot: credits(snapshot, end)),
    )


def _forecaster(store: Store, stations: Stations, replay: Replay, at: dt.time) -> Forecaster:
    schedule, first, last = Schedule(at), np.datetime64(replay.first), np.datetime64(replay.last)
    records = store.read(
        lambda snapshot: load_records(
            snapshot, stations, schedule, [replay.lead], first=first, last=last, target=replay.target
        )
    )
    return Forecaster(records, stations, replay.recipe, schedule, {*TRAINING_LEADS, replay.lead}, first)


def _replayed(store: Store, forecaster: Forecaster, replay: Replay, policy: Policy) -> tuple[Resolved, pd.DataFrame]:
    with timed("replay"):
        resolved = backtest(forecaster, replay.first, replay.last, replay.lead, replay.stations, replay.venues)
    return with_later_prices(store, forecaster.stations, resolved, replayed_trades(resolved.bins, policy))


def _label(at: dt.time) -> str:
    return f"{at:%H:%M} {'local' if at.tzinfo is None else 'UTC'}"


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
