"""Which runs to fetch by which route."""

import datetime as dt
from collections.abc import Sequence

from ingest.forecasts import whole_runs
from ingest.forecasts.routes import DeclaredRoute
from ingest.forecasts.sources import Source
from ingest.transport.jobs import Job, Ledger, Wanted

# For each run, the routes to try in turn.
_Choices = dict[dt.datetime, list[DeclaredRoute]]


def plan(sources: Sequence[Source], wanted: Wanted, ledger: Ledger, attempt: int) -> list[Job]:
    """Attempt 0 asks each missing run's first route, and attempt 1 its second."""
    jobs: list[Job] = []
    # Sources that need the same answer, such as an ensemble and its control, share one job.
    shared: dict[whole_runs.Order, dict[str, int]] = {}
    for source in sources:
        routes = _preferred_first(source.declared_routes, wanted.settings.prefer_grib)
        jobs += routes[0].own_jobs(wanted, ledger, attempt)
        choices = _for_daily_run(source, routes, wanted, ledger) if wanted.live else _for_backfill(routes, wanted)
        chosen = {run: in_turn[attempt] for run, in_turn in choices.items() if attempt < len(in_turn)}
        for route in source.declared_routes:
            runs = [run for run in chosen if chosen[run] == route]
            for order in whole_runs.orders(route, source.name, runs, wanted, ledger):
                shared.setdefault(order, {})[source.name] = source.members
    return jobs + [whole_runs.job(order, members_by_source, wanted) for order, members_by_source in shared.items()]


def _preferred_first(routes: list[DeclaredRoute], prefer_bulky: bool) -> list[DeclaredRoute]:
    bulky = [route for route in routes if route.bulky]
    return bulky + _light(routes) if prefer_bulky else _light(routes) + bulky


def _for_backfill(routes: list[DeclaredRoute], wanted: Wanted) -> _Choices:
    return {run: _reaching(routes, run) for run in routes[0].runs(wanted)}


def _for_daily_run(source: Source, routes: list[DeclaredRoute], wanted: Wanted, ledger: Ledger) -> _Choices:
    """The light routes fetch the history. A bulky route is asked for one run at most."""
    first_route, prefer_bulky = routes[0], wanted.settings.prefer_grib
    runs = first_route.runs(wanted)
    if not runs:
        return {}
    choices = {run: _reaching(_light(routes), run) for run in runs}
    latest, newest = runs[-1], first_route.newest_run(wanted.now)
    has_history = any(ledger.times(source.name, station.icao) for station in wanted.stations)
    if prefer_bulky and first_route.bulky and newest > latest:
        # The one bulky run may as well be the freshest, though its cycle is not among those of the history.
        choices[newest] = [first_route]
        choices[latest] = [route for route in choices[latest] if route.is_public(latest, wanted.now)]
    elif prefer_bulky or has_history:
        # Unless it was asked for, a bulky run is not worth its cost without a history to learn biases from.
        choices[latest] = _reaching(routes, latest)
    return choices


def _light(routes: list[DeclaredRoute]) -> list[DeclaredRoute]:
    return [route for route in routes if not route.bulky]


def _reaching(routes: list[DeclaredRoute], run: dt.datetime) -> list[DeclaredRoute]:
    return [route for route in routes if route.reaches_back_to(run)]
