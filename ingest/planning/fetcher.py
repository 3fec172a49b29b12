"""Fetching what the store lacks: the cheapest route first, and the next for whatever is left."""

import datetime as dt
import logging
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Protocol

from emos.core.errors import InputError
from emos.core.stations import Stations
from ingest.forecasts import cells, nbm
from ingest.forecasts.sources import SOURCES
from ingest.markets.venues import VENUES, plan_books, plan_history
from ingest.observations import climate, hong_kong, metar
from ingest.planning import runs
from ingest.planning.outcomes import Tally
from ingest.planning.runner import Finished, OfflineError, run_jobs, sources_of
from ingest.planning.saving import save
from ingest.store import Store
from ingest.transport.http import Http
from ingest.transport.jobs import ONE_DAY, Feeds, Job, Wanted
from ingest.transport.ledger import Ledger
from ingest.transport.pace import Quotas

log = logging.getLogger(__name__)

_Planner = Callable[[Wanted, Ledger, int], list[Job]]
# Feeds that give daily maxima, and so need no samples or cells.
FORECAST_FEEDS: dict[str, _Planner] = {nbm.SOURCE: nbm.plan}
OBSERVATION_FEEDS: dict[str, _Planner] = {
    metar.SOURCE: metar.plan,
    climate.SOURCE: climate.plan,
    hong_kong.SOURCE: hong_kong.plan,
}
_MOST_ROUTES = 2


class Watcher(Protocol):
    def approve(self, jobs: Sequence[Job], fallback: bool) -> bool:
        """Whether to go ahead with these jobs."""

    def advance(self, done: int, total: int) -> None: ...


@dataclass
class Fetcher:
    store: Store
    stations: Stations
    wanted: Wanted
    sources: Sequence[str]
    clock: Callable[[], dt.datetime]
    quotas: Quotas | None = None
    # The sources that need only a look: at their newest runs, reports and books.
    caught_up: Collection[str] = ()
    problems: list[str] = field(default_factory=list)
    out_of_quota: bool = False
    tallies: defaultdict[str, Tally] = field(default_factory=lambda: defaultdict(Tally))

    def plan(self, attempt: int = 0) -> list[Job]:
        """The jobs for each missing thing's first route, or with `attempt` a later one. No network."""
        look = replace(self.wanted, first=self.wanted.last - ONE_DAY, is_look=True)
        looked_at = [name for name in self.sources if name in self.caught_up and name not in VENUES]
        # What is only late will have come by a later look, so no costlier route is tried for it.
        looked_at = [name for name in looked_at if not attempt or self.tallies[name].broke_off]
        others = [name for name in self.sources if name not in self.caught_up]
        return self._plan(others, self.wanted, attempt) + self._plan(looked_at, look, attempt)

    def _plan(self, sources: Sequence[str], wanted: Wanted, attempt: int) -> list[Job]:
        if not sources:
            return []
        ledger = self.store.read(lambda snapshot: Ledger(snapshot, wanted))
        jobs = runs.plan([SOURCES[name] for name in sources if name in SOURCES], wanted, ledger, attempt)
        for name in sources:
            if planner := (FORECAST_FEEDS | OBSERVATION_FEEDS).get(name):
                jobs += planner(wanted, ledger, attempt)
            elif name in VENUES and attempt == 0:
                jobs += plan_history(VENUES[name], wanted, ledger)
        return jobs

    def fetch(self, watcher: Watcher, dask: str | None = None) -> None:
        feeds = self._feeds()
        venues = [VENUES[name] for name in self.sources if name in VENUES and self.wanted.live]
        books = [job for venue in venues for job in plan_books(venue, self.wanted)]
        self._expect(books)
        for attempt in range(_MOST_ROUTES):
            chosen = self.store.read(cells.stored)
            jobs = [job for job in self.plan(attempt) if chosen or not attempt or not job.bulky]
            self._expect(jobs)
            if not jobs or not watcher.approve(jobs, attempt > 0):
                continue
            gridded = [job for job in jobs if job.needs_cells]
            choosing = cells.plan(self.wanted, chosen) if gridded and not attempt else []
            # Cells must be chosen before any grid is asked for. The slow markets then run beside the grids.
            later = gridded + [job for job in jobs if job.source in VENUES] if choosing else []
            first = choosing + [job for job in jobs if job not in later]
            total = len(choosing) + len(jobs)
            self._run(first, replace(feeds, cells=chosen), watcher, 0, total, dask)
            if not feeds.http.answered.is_set() and attempt == 0 and len({job.route for job in first}) > 1:
                raise OfflineError
            if choosing:
                self._run(later, replace(feeds, cells=self.store.read(cells.stored)), watcher, len(first), total, dask)
        # Last, so that the prices saved with a forecast are those of its moment.
        self._run(books, feeds, watcher, 0, len(books), None)

    def run(self, jobs: Sequence[Job]) -> None:
        """Only these jobs, with no fallback, at the cells that are already chosen."""
        if jobs:
            self._expect(jobs)
            for finished in run_jobs(jobs, replace(self._feeds(), cells=self.store.read(cells.stored))):
                self._take(finished)

    def _feeds(self) -> Feeds:
        settings = self.wanted.settings
        return Feeds(settings, Http(settings, log.warning, self.quotas), self.clock, stations=self.stations)

    def _expect(self, jobs: Sequence[Job]) -> None:
        for job in jobs:
            for source in sources_of(job):
                self.tallies[source].planned += 1

    def _run(self, jobs: list[Job], feeds: Feeds, watcher: Watcher, done: int, total: int, dask: str | None) -> None:
        for finished in run_jobs(jobs, feeds, dask):
            self._take(finished)
            done += len(finished)
            watcher.advance(done, total)

    def _take(self, finished: Sequence[Finished]) -> None:
        self.problems = list(dict.fromkeys(self.problems + [text for one in finished for text in one.problems]))
        self.out_of_quota |= any(one.batch.out_of_quota for one in finished)
        self._commit(finished)
        for one in finished:
            for source in sources_of(one.job):
                self.tallies[source].add(one)

    def _commit(self, finished: Sequence[Finished]) -> None:
        if batches := [one.batch for one in finished if one.batch.rows]:
            started = time.monotonic()
            self.store.write("Fetch", partial(save, batches=batches, stations=self.stations, now=self.clock()))
            log.debug(f"Stored {len(batches)} parts in {time.monotonic() - started:.2f} s.")


def source_names(chosen: Iterable[str], forecast_sources: Sequence[str], venues: Iterable[str] = ()) -> list[str]:
    """The `chosen` feeds or, with none, the configured forecast sources with observations and markets."""
    known = [*SOURCES, *FORECAST_FEEDS, *OBSERVATION_FEEDS, *VENUES]
    markets = [venue.strip().lower() for venue in venues] or list(VENUES)
    names = [name.strip().lower() for name in chosen] or [
        *(forecast_sources or (*SOURCES, *FORECAST_FEEDS)),
        *OBSERVATION_FEEDS,
        *markets,
    ]
    if unknown := [name for name in names if name not in known]:
        raise InputError(f"Unknown source {unknown[0]!r}. Choose from {', '.join(known)}.")
    return list(dict.fromkeys(names))
