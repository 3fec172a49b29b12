"""`emos run`: fetch, forecast and record what is new, write the report, and once a day lengthen the history."""

import datetime as dt
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from emos.core.clock import utc_now
from emos.core.errors import EmosError, NotEnoughDataError
from emos.features.recipes import recipe_named
from emos.report.ladders import all_portfolios, in_order
from flows.display.ladders import show_ladders
from flows.display.progress import Progress, report_problems
from flows.display.publish import publish
from flows.folder import DataFolder
from flows.stages.alerts import alert
from flows.stages.conductor import DIRECT, Conductor
from flows.stages.desk import with_what_moved
from flows.stages.fetch import daily_fetcher, lengthen_history
from flows.stages.fit import Question, prepare_the_day
from flows.stages.issue import forecast_targets, issue
from flows.stages.score import Standing
from flows.stages.watch import News, Watch
from ingest.planning.runner import OfflineError
from ingest.store import issued
from ingest.transport.notifier import notifiers

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Issued:
    """`ladders` and `portfolio` are as in `report.json`."""

    decided_at: dt.datetime
    ladders: list[dict[str, Any]]
    portfolio: dict[str, Any]


def run_daily(
    workspace: DataFolder,
    names: list[str],
    venues: list[str],
    recipe_name: str | None = None,
    as_json: bool = False,
    clock: Callable[[], dt.datetime] = utc_now,
    conductor: Conductor = DIRECT,
    targets: Sequence[str] = (),
) -> Issued:
    """A full run or a look, as the store says. It returns the ladders that this run issued, if any.

    `targets` choose only what is shown and written. Every target that is listed is issued.
    """
    recipe, chosen = recipe_named(recipe_name), workspace.fetched_stations(names, venues)
    addresses = notifiers(workspace.settings)
    last_run, _ = workspace.store.read(issued.last_run)
    _refuse_to_backdate(last_run, clock())
    fetcher = daily_fetcher(workspace, chosen, venues, clock)
    watch = workspace.store.read(lambda snapshot: Watch.of(snapshot, fetcher, recipe))
    fetcher.caught_up = watch.caught_up

    def send_alerts(asked: Question) -> None:
        if addresses:
            conductor.stage("alert", lambda: alert(workspace, addresses, asked, fetcher.sources))

    try:
        conductor.fetch(fetcher, Progress())
        report_problems(fetcher.problems)
        asked = Question(chosen, venues, recipe, clock())
        news = workspace.store.read(lambda snapshot: watch.news(snapshot, asked.now))
        has_issued = _issue(workspace, watch, news, asked, conductor)
    except (OfflineError, NotEnoughDataError):
        # This is when feeds go stale.
        send_alerts(Question(chosen, venues, recipe, clock()))
        raise
    send_alerts(asked)
    shown = _show(workspace, asked, news.targets, targets, conductor, has_issued=has_issued, as_json=as_json)
    if watch.is_full and last_run and workspace.settings.history_days:
        conductor.stage("lengthen", lambda: lengthen_history(fetcher))
        # More history voids the state that the forecasts have just saved.
        for target in news.targets:
            question = replace(asked, now=clock(), target=target)
            conductor.stage("prepare", partial(prepare_the_day, workspace.store, workspace.stations, question))
    return shown


def _issue(workspace: DataFolder, watch: Watch, news: News, asked: Question, conductor: Conductor) -> bool:
    """Whether any forecast was issued. The run is recorded either way."""
    due = replace(asked, stations=news.due)
    made, notes = conductor.stage(
        "fit", lambda: forecast_targets(workspace, due, news.with_lows, highs_needed=watch.is_full)
    )
    report_problems(notes)
    conductor.stage("issue", lambda: issue(workspace, made, asked.now, watch.fetcher.problems + notes, news.rows))
    if not made:
        log.info("There was nothing new to issue. The forecasts and prices shown are as last issued.")
    elif not watch.is_full:
        codes = sorted({icao for outlook, _ in made for icao in outlook.forecasts["station"]})
        log.info(f"Issued again for {', '.join(codes)}, after a new run or ladder.")
    return bool(made)


def _show(
    workspace: DataFolder,
    asked: Question,
    listed: Sequence[str],
    targets: Sequence[str],
    conductor: Conductor,
    *,
    has_issued: bool,
    as_json: bool,
) -> Issued:
    """The ladders that stand. Scoring is the slow part, so a look that issued nothing leaves the files alone."""
    folder, codes = workspace.reports / "issued", [one.icao for one in asked.stations]
    standings = [Standing.at(workspace, asked.now, target) for target in targets or listed]
    parts = [standing.ladders(codes, asked.venues) for standing in standings]
    ladders = with_what_moved(workspace.store, in_order([one for part in parts for one in part["ladders"]]))
    portfolio = all_portfolios([part["portfolio"] for part in parts])
    if has_issued or as_json or targets or not (folder / "report.html").exists():
        reports = conductor.stage("score", lambda: [standing.report() for standing in standings])
        screen, asked_for = {"ladders": ladders, "portfolio": portfolio}, len(targets) or 1
        conductor.stage("report", lambda: publish(reports[:asked_for], folder, as_json, screen, reports[asked_for:]))
    else:
        show_ladders(ladders, portfolio)
    return Issued(asked.now, [one for one in ladders if one["decided_at"] == asked.now], portfolio)


def _refuse_to_backdate(last: dt.datetime | None, now: dt.datetime) -> None:
    if last and last > now:
        raise EmosError(
            f"The last run is dated {last:%Y-%m-%d %H:%M} UTC, but this machine's clock says {now:%Y-%m-%d %H:%M}. "
            "The clock has been set back, or was wrong then. A forecast is never backdated, so nothing was done."
        )
