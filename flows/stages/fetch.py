"""What the daily run and a backfill do before they fetch."""

import datetime as dt
import logging
from collections.abc import Callable, Sequence

from emos.core.stations import Station
from flows.workspace import Workspace
from ingest.planning.fetcher import Fetcher, source_names
from ingest.store import Store, positions, schema
from ingest.transport.jobs import Wanted

log = logging.getLogger(__name__)

HISTORY_DAYS = 90


def utc_now() -> dt.datetime:
    return dt.datetime.now(dt.UTC)


def settle_stations(store: Store, stations: list[Station], now: dt.datetime) -> None:
    if moved := store.write("Note the stations' positions", lambda change: positions.settle_in(change, stations, now)):
        log.warning(
            f"The position of {', '.join(moved)} has changed, so the weather fetched for the old one was dropped. "
            f"`emos run` fetches {HISTORY_DAYS} days again, and `emos backfill` more."
        )


def daily_fetcher(
    workspace: Workspace, stations: list[Station], venues: Sequence[str], clock: Callable[[], dt.datetime]
) -> Fetcher:
    store, settings, now = workspace.store, workspace.settings, clock()
    settle_stations(store, stations, now)
    if not store.read(lambda snapshot: snapshot.count(schema.FETCHED)):
        log.info(
            f"Nothing has been fetched yet, so the last {HISTORY_DAYS} days come first. That takes about five minutes."
        )
    wanted = Wanted(stations, now.date() - dt.timedelta(days=HISTORY_DAYS), now.date(), now, settings, live=True)
    return Fetcher(store, workspace.stations, wanted, source_names((), settings.sources, venues), clock)
