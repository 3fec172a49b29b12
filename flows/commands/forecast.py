"""`emos forecast`."""

import logging
from typing import Any

from emos.core.stations import Stations
from emos.core.timeline import instant
from emos.evaluation.paper import advice_on, settled
from emos.report.ladders import describe_ladders
from emos.trading.policy import Policy
from flows.display.console import show_json
from flows.display.ladders import show_ladders
from flows.display.messages import timed
from flows.stages.fit import Question, outlook_at
from flows.workspace import Workspace
from ingest.store import Store, issued

log = logging.getLogger(__name__)


def ladders_at(store: Store, stations: Stations, question: Question, policy: Policy) -> dict[str, Any]:
    """The `ladders` and `portfolio` that a run at that moment would show. Nothing is booked."""
    with timed("fit"):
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
        log.warning(
            f"No forecast for {', '.join(sorted(missing))}: no run covers the coming days, or the history is too short."
        )
