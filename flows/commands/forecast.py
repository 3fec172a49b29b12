"""`emos forecast`."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from emos.core.errors import NotEnoughDataError
from emos.core.records import PASS, empty
from emos.core.stations import Stations
from emos.core.targets import TARGETS
from emos.core.timeline import instant
from emos.evaluation.paper import Advice, advice_on, settled
from emos.report.ladders import all_portfolios, describe_ladders, in_order
from emos.report.phrases import portfolio_total
from emos.trading.policy import Policy
from flows.display.bins import show_bins
from flows.display.console import show_json
from flows.display.ladders import show_ladders
from flows.display.messages import timed
from flows.display.narrow import say
from flows.folder import DataFolder
from flows.stages.desk import with_what_moved
from flows.stages.fit import Question, outlook_at
from ingest.store import Store, desk

log = logging.getLogger(__name__)


def ladders_at(store: Store, stations: Stations, question: Question, policy: Policy) -> dict[str, Any]:
    """The `ladders` and `portfolio` that a run at that moment would show. Nothing is booked."""
    with timed("fit"):
        outlook, records = outlook_at(store, stations, question)
    now = instant(question.now)
    booked = store.read(lambda snapshot: desk.read_booked(snapshot, now))
    booked = booked[booked["target"] == question.target]
    advice = Advice(booked, empty(PASS)).then(advice_on(outlook, settled(booked, records, stations), now, policy))
    shown = describe_ladders(outlook, advice, records, stations, policy, question.now)
    return shown | {"ladders": with_what_moved(store, shown["ladders"])}


def forecast_at(workspace: DataFolder, question: Question, targets: Sequence[str]) -> dict[str, Any]:
    """What `emos forecast --json` prints. The `portfolio` adds up the targets' paper accounts."""
    parts, failures = [], {}
    for target in targets:
        try:
            asked = replace(question, target=target)
            parts.append(ladders_at(workspace.store, workspace.stations, asked, workspace.settings.paper))
        except NotEnoughDataError as error:
            failures[target] = error
    for target, failure in failures.items():
        if not parts:
            raise failure
        log.warning(f"No {TARGETS[target].word} is forecast. {failure}")
    return {
        "as_of": question.now,
        "recipe": question.recipe.label,
        "ladders": in_order([ladder for part in parts for ladder in part["ladders"]]),
        "portfolio": all_portfolios([part["portfolio"] for part in parts]),
    }


def forecast(workspace: DataFolder, question: Question, targets: Sequence[str], named: bool, as_json: bool) -> None:
    shown = forecast_at(workspace, question, targets)
    if as_json:
        show_json(shown)
    elif named:
        show_bins(shown["ladders"])
        say(portfolio_total(shown["portfolio"]))
    else:
        show_ladders(shown["ladders"], shown["portfolio"])
    missing = {station.icao for station in question.stations} - {ladder["station"] for ladder in shown["ladders"]}
    if missing and named:
        log.warning(
            f"No forecast for {', '.join(sorted(missing))}: no run covers the coming days, or the history is too short."
        )
