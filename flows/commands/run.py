"""`emos run`: fetch, fit, forecast, record, score, write the report, and then lengthen the history."""

import datetime as dt
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from emos.core.errors import EmosError, NotEnoughDataError
from emos.features.recipes import recipe_named
from flows.display.progress import Progress, report_problems
from flows.display.publish import publish
from flows.stages.conductor import DIRECT, Conductor
from flows.stages.fetch import daily_fetcher, lengthen_history, utc_now
from flows.stages.fit import Question, outlook_at
from flows.stages.issue import issue
from flows.stages.score import issued_report
from flows.workspace import Workspace
from ingest.store import issued


@dataclass(frozen=True)
class Issued:
    """`ladders` and `portfolio` are as in `report.json`."""

    decided_at: dt.datetime
    ladders: list[dict[str, Any]]
    portfolio: dict[str, Any]


def run_daily(
    workspace: Workspace,
    names: list[str],
    venues: list[str],
    recipe_name: str | None = None,
    as_json: bool = False,
    clock: Callable[[], dt.datetime] = utc_now,
    conductor: Conductor = DIRECT,
) -> Issued:
    recipe, chosen = recipe_named(recipe_name), workspace.fetched_stations(names, venues)
    last_run, _ = workspace.store.read(issued.last_run)
    _refuse_to_backdate(last_run, clock())
    fetcher = daily_fetcher(workspace, chosen, venues, clock)
    conductor.fetch(fetcher, Progress())
    report_problems(fetcher.problems)

    now = clock()
    question = Question(chosen, venues, recipe, now)
    try:
        outlook, records = conductor.stage("fit", lambda: outlook_at(workspace.store, workspace.stations, question))
    except NotEnoughDataError as error:
        raise NotEnoughDataError(
            f"No forecast was issued. {error} `emos status --check` shows which feed is failing."
        ) from error
    missing = sorted({station.icao for station in chosen} - set(outlook.forecasts["station"]))
    notes = [f"forecast for {icao}: no run covers the coming days, or the history is too short" for icao in missing]
    report_problems(notes)

    conductor.stage("issue", lambda: issue(workspace, outlook, records, now, fetcher.problems + notes))
    report = conductor.stage("score", lambda: issued_report(workspace, now))
    ladders = [ladder for ladder in report.content["ladders"] if ladder["decided_at"] == now]
    conductor.stage("report", lambda: publish(report, workspace.reports / "issued", as_json, ladders))
    if last_run and workspace.settings.history_days:
        conductor.stage("lengthen", lambda: lengthen_history(fetcher))
    return Issued(now, ladders, report.content["portfolio"])


def _refuse_to_backdate(last: dt.datetime | None, now: dt.datetime) -> None:
    if last and last > now:
        raise EmosError(
            f"The last run is dated {last:%Y-%m-%d %H:%M} UTC, but this machine's clock says {now:%Y-%m-%d %H:%M}. "
            "The clock has been set back, or was wrong then. A forecast is never backdated, so nothing was done."
        )
