"""One small question to each feed, to learn which contract no longer holds. Nothing is stored."""

import datetime as dt
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from emos.core.stations import Station, Stations
from emos.core.targets import TMAX, TMIN, Target
from ingest.forecasts import nbm
from ingest.forecasts.routes import DeclaredRoute
from ingest.forecasts.sources import SOURCES
from ingest.markets.events import Book, Event, Venue, conflict, title_of
from ingest.markets.venues import VENUES
from ingest.observations import climate, hong_kong, metar
from ingest.planning.runner import run_jobs
from ingest.store import Snapshot
from ingest.transport.http import FeedError
from ingest.transport.jobs import NOTE, ONE_DAY, Batch, Cost, Feeds, Job, Wanted, midnight
from ingest.transport.ledger import Ledger

_NO_COST = Cost(1, 0)
_NOTHING_TO_CHECK = f"{NOTE}no low is listed."


def check_feeds(feeds: Feeds, stations: Stations, sources: list[str]) -> dict[str, str | None]:
    """Each source and route, with what is wrong or None. A venue that lists no low has no entry for them."""
    station, now = stations["KLGA"], feeds.clock()
    day = midnight(now.date() - 2 * ONE_DAY)
    feeds = replace(
        feeds,
        cells={one.icao: (round(one.latitude * 4) / 4, round(one.longitude * 4) / 4) for one in stations.values()},
    )
    questions: list[tuple[str, str, Callable[[Feeds, Batch], None]]] = []
    for source in (SOURCES[name] for name in sources if name in SOURCES and not SOURCES[name].is_retired(now)):
        for covered in [one for one in (station, *stations.values()) if source.covers(one)][:1]:
            wanted = Wanted([covered], day.date(), day.date(), now, feeds.settings, live=True)
            nothing_fetched = Ledger(Snapshot(None), wanted)
            for route in source.declared_routes:
                questions.append((source.name, route.name, partial(_a_run, route, covered, day)))
                questions += [(job.source, job.route, job.work) for job in route.own_jobs(wanted, nothing_fetched, 0)]
    questions += [(metar.SOURCE, one.name, partial(metar.fetch, one, station.icao, [day])) for one in metar.ROUTES]
    questions.append((climate.SOURCE, climate.ROUTE, partial(climate.fetch, stations["KNYC"], [day.date()])))
    published = [day.date() - 2 * ONE_DAY]
    questions.append(
        (hong_kong.SOURCE, hong_kong.ROUTE, partial(hong_kong.fetch, stations[hong_kong.STATION], published))
    )
    if nbm.SOURCE in sources:
        questions.append((nbm.SOURCE, nbm.ARCHIVE, partial(nbm.from_archive, station, [day])))
        questions.append((nbm.SOURCE, nbm.BULLETIN, partial(nbm.from_bulletin, [station], day)))
    for name, venue in VENUES.items():
        questions.append((name, "events, books and history", partial(_a_market, venue, stations, TMAX)))
        questions.append((name, "lows", partial(_a_market, venue, stations, TMIN)))

    jobs = [Job(source, route, _NO_COST, work) for source, route, work in questions]
    problems = {one.job: one.problems for finished in run_jobs(jobs, feeds) for one in finished}
    found: dict[str, str | None] = {}
    for job in jobs:
        if problems[job] != [_NOTHING_TO_CHECK]:
            name = f"{job.source} via {job.route}"
            found[name] = found.get(name) or _first_problem(name, problems[job])
    return found


def _first_problem(name: str, problems: list[str]) -> str | None:
    prefix = f"{name}: "
    return next((problem.removeprefix(prefix) for problem in problems if problem.startswith(prefix)), None)


def _a_run(route: DeclaredRoute, station: Station, run: dt.datetime, feeds: Feeds, batch: Batch) -> None:
    route.check(feeds, run, station)


def _a_market(venue: Venue, stations: Stations, target: Target, feeds: Feeds, batch: Batch) -> None:
    now = feeds.clock()
    by_slug = {
        venue.spelled(one.markets[venue.name].slug, target): one
        for one in stations.values()
        if venue.name in one.markets and one.markets[venue.name].rule_on(now.date())
    }
    slug = max(by_slug, key=lambda one: by_slug[one].fetch)
    # Not every city has lows, so any that the answer holds will do.
    slugs = {slug} if target == TMAX else set(by_slug)
    events = venue.events(feeds, [slug], target, now.date(), now.date() + ONE_DAY, settled=False)
    event = next((one for one in events if one.target == target and one.slug in slugs), None)
    if event is None:
        if target == TMAX:
            raise FeedError(f"no open event is listed for {slug}")
        batch.problems.append(_NOTHING_TO_CHECK)
        return
    if not isinstance(event, Event):
        raise FeedError(f"{title_of(event)} is left out: {event.reason}")
    if reason := conflict(event, venue.name, [by_slug[event.slug]]):
        raise FeedError(f"{title_of(event)} is left out: {reason}")
    middle = event.bins[len(event.bins) // 2]
    if not isinstance(venue.books(feeds, [middle]).get(middle.token), Book):
        raise FeedError(f"{title_of(event)} has no book")
    if not venue.history(feeds, event, middle.token, now - ONE_DAY, now):
        raise FeedError(f"{title_of(event)} has no price history")
