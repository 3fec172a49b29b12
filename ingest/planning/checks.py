"""One small question to each feed, to learn which contract no longer holds. Nothing is stored."""

import datetime as dt
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from emos.core.stations import Station, Stations
from ingest.forecasts import grib, nbm, previous_runs
from ingest.forecasts.ecmwf import EcmwfGrib
from ingest.forecasts.noaa import NoaaGrib
from ingest.forecasts.open_meteo import OpenMeteo
from ingest.forecasts.samples import Route
from ingest.forecasts.sources import SOURCES
from ingest.markets.events import Book, Event, Venue, conflict
from ingest.markets.venues import VENUES
from ingest.observations import climate, metar
from ingest.planning.runner import run_jobs
from ingest.store import Snapshot
from ingest.transport.http import FeedError
from ingest.transport.jobs import ONE_DAY, Batch, Cost, Feeds, Job, Ledger, Wanted, midnight

_NO_COST = Cost(1, 0)


def check_feeds(feeds: Feeds, stations: Stations, sources: list[str]) -> dict[str, str | None]:
    """Each source and route, with what is wrong or None."""
    station, now = stations["KLGA"], feeds.clock()
    day = midnight(now.date() - 2 * ONE_DAY)
    feeds = replace(feeds, cells={station.icao: (round(station.latitude * 4) / 4, round(station.longitude * 4) / 4)})
    questions: list[tuple[str, str, Callable[[Feeds, Batch], None]]] = []
    for source in (SOURCES[name] for name in sources if name in SOURCES):
        for route in source.routes:
            questions.append((source.name, route.name, partial(_a_run, route, station, day)))
            if isinstance(route, OpenMeteo):
                wanted = Wanted([station], day.date(), day.date(), now, feeds.settings, live=True)
                ledger = Ledger(Snapshot(None), wanted)
                jobs = [route.plan_newest(wanted, ledger), *previous_runs.plan(route, wanted, ledger, 0)]
                questions += [(job.source, job.route, job.work) for job in jobs]
    questions += [(metar.SOURCE, one.name, partial(metar.fetch, one, station.icao, [day])) for one in metar.ROUTES]
    questions.append((climate.SOURCE, climate.ROUTE, partial(climate.fetch, stations["KNYC"], [day.date()])))
    if nbm.SOURCE in sources:
        questions.append((nbm.SOURCE, nbm.ARCHIVE, partial(nbm.from_archive, station.icao, [day])))
        questions.append((nbm.SOURCE, nbm.BULLETIN, partial(nbm.from_bulletin, [station.icao], day)))
    questions += [(name, "events, books and history", partial(_a_market, VENUES[name], stations)) for name in VENUES]

    jobs = [Job(source, route, _NO_COST, work) for source, route, work in questions]
    problems = [problem for batches in run_jobs(jobs, feeds) for batch in batches for problem in batch.problems]
    names = [f"{job.source} via {job.route}" for job in jobs]
    return {
        name: next((p.removeprefix(f"{name}: ") for p in problems if p.startswith(f"{name}: ")), None) for name in names
    }


def _a_run(route: Route, station: Station, run: dt.datetime, feeds: Feeds, batch: Batch) -> None:
    if isinstance(route, EcmwfGrib | NoaaGrib):
        message = route.one_message(feeds, run)
        grib.values_at(grib.download(feeds, message), message.field, (feeds.cells[station.icao],), exact=True)
    elif not any(samples.complete for samples in route.fetch(feeds, [run], [station])):
        raise FeedError(f"the run of {run:%Y-%m-%d %Hz} is missing or has gaps")


def _a_market(venue: Venue, stations: Stations, feeds: Feeds, batch: Batch) -> None:
    now = feeds.clock()
    listed = [
        one for one in stations.values() if venue.name in one.markets and one.markets[venue.name].rule_on(now.date())
    ]
    station = max(listed, key=lambda one: one.fetch)
    slug = venue.spelled(station.markets[venue.name].slug)
    found = [
        one for one in venue.events(feeds, [slug], now.date(), now.date() + ONE_DAY, settled=False) if one.slug == slug
    ]
    if not found:
        raise FeedError(f"no open event is listed for {slug}")
    event = found[0]
    if not isinstance(event, Event):
        raise FeedError(f"{slug} is left out: {event.reason}")
    if reason := conflict(event, venue.name, [station]):
        raise FeedError(f"{slug} is left out: {reason}")
    token = event.bins[len(event.bins) // 2].token
    if not isinstance(venue.books(feeds, [token]).get(token), Book):
        raise FeedError(f"{slug} has no book")
    if not venue.history(feeds, event, token, now - ONE_DAY, now):
        raise FeedError(f"{slug} has no price history")
