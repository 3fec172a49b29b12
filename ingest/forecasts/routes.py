"""What a route declares about itself, so that planning need know none by name."""

import datetime as dt
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from emos.core.stations import Station
from ingest.forecasts.samples import Route, Samples
from ingest.settings import Settings
from ingest.transport.http import FeedError
from ingest.transport.jobs import ONE_DAY, Cost, Feeds, Job, Wanted, midnight
from ingest.transport.ledger import Ledger


@dataclass(frozen=True, kw_only=True)
class DeclaredRoute(ABC):
    """A `Route`, and all else that planning asks of one, with the usual answers."""

    name: str
    first_run: dt.date
    delay: dt.timedelta
    # So costly that the daily run takes only its newest run from here.
    bulky: bool = False
    # The time between the provider's runs, counted from 00z.
    cycle: dt.timedelta = ONE_DAY
    runs_per_job: int = 1
    # It reads each station's stored grid cell, in `feeds.cells`.
    needs_cells: bool = False

    @property
    def fetched_cycle(self) -> dt.timedelta:
        """Every cycle is fetched, unless the route is bulky."""
        return ONE_DAY if self.bulky else self.cycle

    @abstractmethod
    def cost(self, runs: int, stations: int) -> Cost: ...

    @abstractmethod
    def fetch(self, feeds: Feeds, runs: Sequence[dt.datetime], stations: Sequence[Station]) -> list[Samples]: ...

    def runs(self, wanted: Wanted) -> list[dt.datetime]:
        """The init times to plan for, oldest first, where this is its source's first route."""
        return [run for run in self.runs_for_days(wanted) if self.is_public(run, wanted.now)]

    def own_jobs(self, wanted: Wanted, ledger: Ledger, attempt: int) -> list[Job]:
        """What it plans for itself beside `runs`. Attempt 0 is the first choice, and 1 the fallback."""
        return []

    def hole_label(self, run: dt.datetime, settings: Settings) -> str:
        """A run that does not exist is recorded under this, and is asked for again if this changes."""
        return self.name

    def check(self, feeds: Feeds, run: dt.datetime, station: Station) -> None:
        """The smallest question that shows whether the provider's contract still holds."""
        if not any(samples.complete for samples in self.fetch(feeds, [run], [station])):
            raise FeedError(f"the run of {run:%Y-%m-%d %Hz} is missing or has gaps")

    def runs_for_days(self, wanted: Wanted) -> list[dt.datetime]:
        """They begin a day early, because the forecasts that are scored are made a day ahead."""
        times_of_day = [number * self.fetched_cycle for number in range(ONE_DAY // self.fetched_cycle)]
        return [midnight(day) + time for day in (wanted.first - ONE_DAY, *wanted.days()) for time in times_of_day]

    def offers(self, run: dt.datetime) -> bool:
        return run.date() >= self.first_run and not (run - midnight(run.date())) % self.fetched_cycle

    def is_public(self, run: dt.datetime, now: dt.datetime) -> bool:
        return run + self.delay <= now

    def newest_run(self, now: dt.datetime) -> dt.datetime:
        """Of any cycle."""
        return self.cycle_at(now - self.delay)

    def cycle_at(self, time: dt.datetime) -> dt.datetime:
        """The last init time that is no later."""
        return time - (time - midnight(time.date())) % self.cycle


def declared(route: Route) -> DeclaredRoute:
    """A route with only the members of `Route` gets the usual answers."""
    if isinstance(route, DeclaredRoute):
        return route
    return _Plain(route, name=route.name, first_run=route.first_run, delay=route.delay, bulky=route.bulky)


@dataclass(frozen=True)
class _Plain(DeclaredRoute):
    route: Route

    def cost(self, runs: int, stations: int) -> Cost:
        return self.route.cost(runs, stations)

    def fetch(self, feeds: Feeds, runs: Sequence[dt.datetime], stations: Sequence[Station]) -> list[Samples]:
        return self.route.fetch(feeds, runs, stations)
