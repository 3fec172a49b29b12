"""Which runs to fetch by which route."""

import datetime as dt
from collections.abc import Sequence

from ingest.forecasts import whole_runs
from ingest.forecasts.routes import DeclaredRoute
from ingest.forecasts.sources import Source
from ingest.transport.jobs import Job, Wanted
from ingest.transport.ledger import Ledger

# For each run, the routes to try in turn.
_Choices = dict[dt.datetime, list[DeclaredRoute]]


def plan(sources: Sequence[Source], wanted: Wanted, ledger: Ledger, attempt: int) -> list[Job]:
    """Attempt 0 asks each missing run's first route, and attempt 1 its second."""
    jobs: list[Job] = []
    # Sources that need the same answer, such as an ensemble and its control, share one job.
    shared: dict[whole_runs.Order, dict[str, int]] = {}
    for source in sources:
        if not (share := source.share_of(wanted)):
            continue
        routes = _preferred_first(source.declared_routes, wanted.settings.prefer_grib)
        jobs += routes[0].own_jobs(share, ledger, attempt)
        choices = _for_daily_run(source, routes, share, ledger) if share.live else _for_history(routes, share)
        chosen = {run: in_turn[attempt] for run, in_turn in choices.items() if attempt < len(in_turn)}
        for route in routes:
            runs = [run for run in chosen if chosen[run] is route]
            for order in whole_runs.orders(route, source.name, runs, share, ledger):
                shared.setdefault(order, {})[source.name] = source.members
    # So that a quota cuts off the oldest days, and those of every source alike.
    newest_first = sorted(shared, key=lambda order: order.runs[-1], reverse=True)
    return jobs + [whole_runs.job(order, shared[order], wanted) for order in newest_first]


def _preferred_first(routes: list[DeclaredRoute], prefer_bulky: bool) -> list[DeclaredRoute]:
    return sorted(routes, key=lambda route: route.bulky != prefer_bulky)


def _for_history(routes: list[DeclaredRoute], wanted: Wanted) -> _Choices:
    allowed = [route for route in routes if not (route.bulky and wanted.frugal)]
    return {run: [route for route in allowed if route.offers(run)] for run in (allowed or routes)[0].runs(wanted)}


def _for_daily_run(source: Source, routes: list[DeclaredRoute], wanted: Wanted, ledger: Ledger) -> _Choices:
    """The light routes fetch the history. A bulky route is asked for one run at most."""
    choices = _for_history(routes, wanted)
    has_history = any(ledger.times(source.name, station.icao) for station in wanted.stations)
    for bulky in [route for route in routes if route.bulky][:1]:
        if wanted.settings.prefer_grib:
            # The one bulky run may as well be the freshest, of whichever cycle.
            choices.setdefault(bulky.newest_run(wanted.now), []).insert(0, bulky)
        elif has_history and (offered := [run for run in choices if bulky.offers(run)]):
            # Unless it was asked for, a bulky run is not worth its cost without a history to learn biases from.
            choices[offered[-1]].append(bulky)
    return choices
