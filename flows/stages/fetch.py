"""What the daily run and a backfill do before they fetch."""

import datetime as dt
import logging
from collections.abc import Callable, Sequence

from emos.core.stations import Station
from flows.display.progress import describe, problem_lines
from flows.folder import DataFolder
from ingest.planning.fetcher import Fetcher, source_names
from ingest.planning.lengthening import lengthen
from ingest.planning.runner import OfflineError
from ingest.store import Store, positions, schema
from ingest.transport.jobs import Wanted
from ingest.transport.pace import Quotas

log = logging.getLogger(__name__)

HISTORY_DAYS = 90


def settle_stations(store: Store, stations: list[Station], now: dt.datetime) -> None:
    if moved := store.write("Note the stations' positions", lambda change: positions.settle_in(change, stations, now)):
        log.warning(
            f"The position of {', '.join(moved)} has changed, so the weather fetched for the old one was dropped. "
            f"`emos run` fetches {HISTORY_DAYS} days again, and `emos backfill` more."
        )


def daily_fetcher(
    workspace: DataFolder, stations: list[Station], venues: Sequence[str], clock: Callable[[], dt.datetime]
) -> Fetcher:
    store, settings, now = workspace.store, workspace.settings, clock()
    settle_stations(store, stations, now)
    if not store.read(lambda snapshot: snapshot.count(schema.FETCHED)):
        log.info(
            f"Nothing has been fetched yet, so the last {HISTORY_DAYS} days come first. That takes about six minutes."
        )
    wanted = Wanted(stations, now.date() - dt.timedelta(days=HISTORY_DAYS), now.date(), now, settings, live=True)
    return Fetcher(
        store,
        workspace.stations,
        wanted,
        source_names((), settings.sources, venues),
        clock,
        quotas_of(workspace, clock),
    )


def quotas_of(workspace: DataFolder, clock: Callable[[], dt.datetime], share: float = 1.0) -> Quotas:
    """A quota is counted by the machine's address, so its calls are kept in the folder and not in the store."""
    return Quotas(workspace.folder / "calls", clock, share)


def lengthen_history(daily: Fetcher) -> None:
    """The forecasts are out by now, so no feed's failure here fails the run."""
    log.info("The forecasts are issued. Looking for history to add with spare quota (`history_days: 0` stops this).")
    try:
        cost, problems = lengthen(daily)
    except OfflineError:
        log.info("No feed answered, so the history is left for a later run.")
        return
    for line in problem_lines(problems):
        log.debug(line)
    left = " Some of it did not come, and `emos --verbose run` says why." if problems else ""
    log.info(f"Asked for more history: {describe(cost)}.{left}" if cost.requests else "The history is complete.")
