"""`emos run`: fetch, fit, forecast, record, score, and write the report."""

import datetime as dt
from collections.abc import Callable

from emos.core.errors import EmosError, NotEnoughDataError
from emos.core.stations import Station
from emos.core.timeline import instant
from emos.evaluation.paper import advice_on, settled
from emos.features.recipes import recipe_named
from flows.commands.forecast import Question, outlook_at
from flows.commands.report import issued_report
from flows.display.console import say
from flows.display.progress import Progress, report_problems
from flows.display.publish import publish
from flows.workspace import Workspace
from ingest.planning.fetcher import Fetcher, source_names
from ingest.store import Store, Transaction, issued, positions, schema
from ingest.transport.jobs import Wanted

HISTORY_DAYS = 90


def utc_now() -> dt.datetime:
    return dt.datetime.now(dt.UTC)


def settle_stations(store: Store, stations: list[Station], now: dt.datetime) -> None:
    if moved := store.write("Note the stations' positions", lambda change: positions.settle_in(change, stations, now)):
        say(
            f"The position of {', '.join(moved)} has changed, so the weather fetched for the old one was dropped. "
            f"`emos run` fetches {HISTORY_DAYS} days again, and `emos backfill` more."
        )


def run_daily(
    workspace: Workspace,
    names: list[str],
    venues: list[str],
    recipe_name: str | None = None,
    as_json: bool = False,
    clock: Callable[[], dt.datetime] = utc_now,
) -> None:
    store, settings, recipe = workspace.store, workspace.settings, recipe_named(recipe_name)
    chosen, started = workspace.fetched_stations(names, venues), clock()
    if (last := store.read(issued.last_run)[0]) and last > started:
        raise EmosError(
            f"The last run is dated {last:%Y-%m-%d %H:%M} UTC, but this machine's clock says {started:%Y-%m-%d %H:%M}. "
            "The clock has been set back, or was wrong then. A forecast is never backdated, so nothing was done."
        )
    settle_stations(store, chosen, started)
    if not store.read(lambda snapshot: snapshot.count(schema.FETCHED)):
        say(f"Nothing has been fetched yet, so the last {HISTORY_DAYS} days come first. That takes about five minutes.")
    wanted = Wanted(
        chosen, started.date() - dt.timedelta(days=HISTORY_DAYS), started.date(), started, settings, live=True
    )
    fetcher = Fetcher(store, workspace.stations, wanted, source_names((), settings.sources, venues), clock)
    fetcher.fetch(Progress())
    report_problems(fetcher.problems)

    now = clock()
    try:
        outlook, records = outlook_at(store, workspace.stations, Question(chosen, venues, recipe, now))
    except NotEnoughDataError as error:
        raise NotEnoughDataError(
            f"No forecast was issued. {error} `emos status --check` shows which feed is failing."
        ) from error
    missing = sorted({station.icao for station in chosen} - set(outlook.forecasts["station"]))
    notes = [f"forecast for {icao}: no run covers the coming days, or the history is too short" for icao in missing]
    report_problems(notes)

    def record(transaction: Transaction) -> None:
        # Advised under the write's lock, so that two runs at once cannot both spend the same room.
        earlier = settled(issued.read_advice(transaction).trades, records, workspace.stations)
        issued.book(transaction, advice_on(outlook, earlier, instant(now), settings.paper))
        issued.record(transaction, outlook)
        issued.record_run(transaction, now, fetcher.problems + notes)

    store.write("Issue forecasts", record)
    report = issued_report(workspace, now)
    just_issued = [ladder for ladder in report.content["ladders"] if ladder["decided_at"] == now]
    publish(report, workspace.reports / "issued", as_json, just_issued)
