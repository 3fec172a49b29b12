"""`emos forecast`."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from emos.core.errors import NotEnoughDataError
from emos.core.records import Records
from emos.core.stations import Station, Stations
from emos.core.timeline import DAY, Schedule, instant
from emos.evaluation.paper import advice_on, settled
from emos.features.recipes import Recipe
from emos.pipeline.forecaster import MIN_VERIFIED_DAYS, TRAINING_LEADS, Forecaster
from emos.pipeline.outlook import Outlook, coming_days, make_outlook
from emos.report.ladders import describe_ladders
from emos.trading.policy import Policy
from flows.display.console import say, show_json
from flows.display.ladders import show_ladders
from flows.workspace import Workspace
from ingest.store import Store, issued
from ingest.store.records import load_records


@dataclass(frozen=True)
class Question:
    stations: Sequence[Station]
    venues: Sequence[str]
    recipe: Recipe
    now: dt.datetime


def outlook_at(store: Store, stations: Stations, question: Question) -> tuple[Outlook, Records]:
    now, schedule = question.now, Schedule(question.now)
    first = instant(now) - 2 * DAY
    records = store.read(lambda snapshot: load_records(snapshot, stations, schedule, TRAINING_LEADS, first=first))
    forecaster = Forecaster(records, stations, question.recipe, schedule)
    outlook = make_outlook(forecaster, coming_days(question.stations, now), plain_bins=True).at_venues(
        question.venues, stations
    )
    if outlook.forecasts.empty:
        raise NotEnoughDataError(
            f"Nothing can be forecast as of {now:%Y-%m-%d %H:%M %Z}. A station needs a run that covers one of the "
            f"coming days, and {MIN_VERIFIED_DAYS} earlier days with a run and an observation. The stored forecasts "
            f"end on {records.forecasts['date'].max():%Y-%m-%d}. Use `emos run` to fetch, or --as-of for a past time."
        )
    return outlook, records


def ladders_at(store: Store, stations: Stations, question: Question, policy: Policy) -> dict[str, Any]:
    """The `ladders` and `portfolio` that a run at that moment would show. Nothing is booked."""
    outlook, records = outlook_at(store, stations, question)
    earlier = store.read(issued.read_advice).before(instant(question.now))
    advice = advice_on(outlook, settled(earlier.trades, records, stations), instant(question.now), policy)
    return describe_ladders(outlook, earlier.then(advice), records, stations, policy, question.now)


def forecast(workspace: Workspace, question: Question, named: bool, as_json: bool) -> None:
    shown = ladders_at(workspace.store, workspace.stations, question, workspace.settings.paper)
    ladders = shown["ladders"]
    if as_json:
        show_json({"as_of": question.now, "recipe": question.recipe.label} | shown)
    else:
        show_ladders(ladders, shown["portfolio"])
    missing = {station.icao for station in question.stations} - {ladder["station"] for ladder in ladders}
    if missing and named:
        say(
            f"No forecast for {', '.join(sorted(missing))}: no run covers the coming days, or the history is too short."
        )
