"""Jobs that fetch runs by their init times. Only a complete run is kept, or recorded as fetched."""

import datetime as dt
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial

from emos.core.stations import Station
from ingest.forecasts.keeping import keep
from ingest.forecasts.routes import DeclaredRoute
from ingest.transport.jobs import Batch, Feeds, Job, Wanted, stretches
from ingest.transport.ledger import Ledger


@dataclass(frozen=True)
class Order:
    """What one job asks of a route."""

    route: DeclaredRoute
    runs: tuple[dt.datetime, ...]
    icaos: tuple[str, ...]


def orders(
    route: DeclaredRoute, source: str, runs: Iterable[dt.datetime], wanted: Wanted, ledger: Ledger
) -> list[Order]:
    """For what the store lacks of these runs, unless the route has said that it does not exist."""
    needed = {}
    for run in runs:
        label = route.hole_label(run, wanted.settings)
        needed[run] = [one.icao for one in wanted.stations if ledger.needs(source, one.icao, run, label)]
    return [
        Order(route, tuple(stretch), tuple(icaos))
        for stretch, icaos in stretches(needed, route.runs_per_job, apart=route.fetched_cycle)
    ]


def job(order: Order, members_by_source: Mapping[str, int], wanted: Wanted) -> Job:
    """Each source takes its number of members from the front of the one answer."""
    route, stations = order.route, [one for one in wanted.stations if one.icao in order.icaos]
    return Job(
        source=" + ".join(members_by_source),
        route=route.name,
        cost=route.cost(len(order.runs), len(stations)),
        work=partial(_fetch, order, members_by_source, stations),
        bulky=route.bulky,
        needs_cells=route.needs_cells,
    )


def _fetch(
    order: Order, members_by_source: Mapping[str, int], stations: list[Station], feeds: Feeds, batch: Batch
) -> None:
    route = order.route
    if route.needs_cells:
        stations = [station for station in stations if station.icao in feeds.cells]
        if not stations:
            batch.problems.append("skipped until a land mask can be fetched to choose the stations' cells")
            return
    fetched = route.fetch(feeds, order.runs, stations)
    now = feeds.clock()
    asked = [(station.icao, run) for run in order.runs for station in stations]
    answered = {(run.station.icao, run.init_time) for run in fetched}
    for source, members in members_by_source.items():
        its_runs = [run.first_members(members) for run in fetched]
        complete = [run for run in its_runs if run.complete]
        keep(batch, source, route.name, [(run, min(run.init_time + route.delay, now)) for run in complete])

        kept = {(run.station.icao, run.init_time) for run in complete}
        # These may yet be filled, so they are recorded neither as fetched nor as absent.
        with_gaps = answered - kept
        settled = [(icao, run, (icao, run) in kept) for icao, run in asked if (icao, run) not in with_gaps]
        batch.mark(source, route.hole_label(order.runs[0], feeds.settings), settled, now)
        if lacking := {run for icao, run in asked if (icao, run) not in kept}:
            batch.problems.append(_not_used(lacking))


def _not_used(runs: set[dt.datetime]) -> str:
    first = min(runs)
    which = f"the run of {first:%Y-%m-%d %Hz} is" if len(runs) == 1 else f"{len(runs)} runs from {first:%Y-%m-%d} are"
    return f"{which} late, missing or incomplete, and not used"
