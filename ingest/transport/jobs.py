"""Fetching is planned as jobs, each with a known cost, which return rows for the store."""

import datetime as dt
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import pandas as pd

from emos.core.errors import own_fault
from emos.core.records import INSTANT
from emos.core.stations import Station
from ingest.settings import Settings
from ingest.store import schema
from ingest.store.runs import Run
from ingest.transport.http import FeedError, Http, QuotaError

T = TypeVar("T")

ONE_DAY = dt.timedelta(days=1)
# Begins a line among the problems that tells of something which was not left out.
NOTE = "Note: "
# Until this long has passed, what a feed says that it lacks may only be late.
_FINAL_AFTER = dt.timedelta(days=8)
# Ends the route of a hole that the provider itself declared. A stored hole without it is asked for again.
DECLARED_ABSENT = " (absent)"


@dataclass(frozen=True)
class Feeds:
    """What a job works with. `cells` gives the centre of each station's grid cell, and `stations` all known."""

    settings: Settings
    http: Http
    clock: Callable[[], dt.datetime]
    cells: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    stations: Mapping[str, Station] = field(default_factory=dict)


@dataclass(frozen=True)
class Wanted:
    """The daily run is `live`: it also wants what is out now.

    It is `frugal` too: it takes each source's cheapest history, and never a bulky one. One that `is_look` wants
    only what changes within a day.
    """

    stations: Sequence[Station]
    first: dt.date
    last: dt.date
    now: dt.datetime
    settings: Settings
    live: bool = False
    frugal: bool = False
    is_look: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "frugal", self.frugal or self.live)

    def days(self) -> list[dt.date]:
        return [self.first + ONE_DAY * day for day in range((min(self.last, self.now.date()) - self.first).days + 1)]


@dataclass
class Batch:
    rows: dict[str, list[pd.DataFrame]] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    out_of_quota: bool = False
    runs: dict[str, list[Run]] = field(default_factory=dict)

    def add_run(self, group: str, run: Run) -> None:
        self.runs.setdefault(group, []).append(run)
        # `rows` names every table that saving will change, and a run brings daily values.
        self.rows.setdefault(schema.FORECASTS.name, [])

    def add(self, table: schema.Table, rows: pd.DataFrame) -> None:
        if len(rows):
            self.rows.setdefault(table.name, []).append(rows)

    def mark(self, source: str, route: str, asked: Iterable[tuple[str, dt.datetime, bool]], now: dt.datetime) -> None:
        """Record each (station, time, complete), where false means that the provider said it does not exist.

        What failed for any other reason must be left out, so that it is asked for again.
        """
        rows = [
            (station, time, complete, route if complete else route + DECLARED_ABSENT)
            for station, time, complete in asked
            if complete or now - time > _FINAL_AFTER
        ]
        marks = pd.DataFrame(rows, columns=["station", "time", "complete", "route"]).astype({"time": INSTANT})
        self.add(schema.FETCHED, marks.assign(source=source))


@dataclass(frozen=True)
class Cost:
    """`calls` are what a provider with a quota counts."""

    requests: int
    bytes: int
    calls: float = 0

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(self.requests + other.requests, self.bytes + other.bytes, self.calls + other.calls)

    def exceeds(self, other: "Cost") -> bool:
        return self.requests > other.requests or self.bytes > other.bytes or self.calls > other.calls


@dataclass(frozen=True)
class Job:
    """`work` fills a batch, and can be pickled. `bulky` jobs are the ones worth a cluster."""

    source: str
    route: str
    cost: Cost
    work: Callable[[Feeds, Batch], None]
    bulky: bool = False
    # Its stations' grid cells must have been chosen first.
    needs_cells: bool = False

    def run(self, feeds: Feeds) -> Batch:
        """Whatever was added to the batch before a failure is kept."""
        batch = Batch()
        try:
            self.work(feeds, batch)
        except FeedError as error:
            batch.problems.append(str(error))
            batch.out_of_quota = isinstance(error, QuotaError)
        except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
            if os.environ.get("EMOS_DEBUG"):
                raise
            batch.problems.append(own_fault(error))
        batch.problems = [
            problem if problem.startswith(NOTE) else f"{self.source} via {self.route}: {problem}"
            for problem in batch.problems
        ]
        return batch


def midnight(day: dt.date) -> dt.datetime:
    return dt.datetime.combine(day, dt.time(0), dt.UTC)


def chunks(items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def stretches(
    needed: Mapping[dt.datetime, Sequence[str]], longest: int, apart: dt.timedelta = ONE_DAY
) -> Iterator[tuple[list[dt.datetime], list[str]]]:
    """Consecutive times at which the same stations are needed, so that nothing is asked for twice."""
    times: list[dt.datetime] = []
    for time in sorted(time for time in needed if needed[time]):
        if times and (len(times) == longest or time != times[-1] + apart or needed[time] != needed[times[-1]]):
            yield times, list(needed[times[0]])
            times = []
        times.append(time)
    if times:
        yield times, list(needed[times[0]])
