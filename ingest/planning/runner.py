"""Running jobs: on threads here, and the bulky ones on a Dask cluster where there is one."""

import datetime as dt
import functools
import logging
import math
import queue
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from typing import Any

from emos.core.errors import EmosError
from ingest.settings import Settings
from ingest.transport.http import Http
from ingest.transport.jobs import Batch, Feeds, Job

log = logging.getLogger(__name__)

_SILENCE_SECONDS = 20
_THREADS_PER_ROUTE = 2
# Finished batches wait for the store. Bounding them bounds memory, whatever the date range.
_WAITING_BATCHES = 24
# A commit costs about the same whatever is in it, so batches are gathered first.
_GATHERING_SECONDS = 2


class OfflineError(EmosError):
    def __init__(self) -> None:
        super().__init__(
            "No feed can be reached, so this machine seems to have no network. Check the connection and any "
            "proxy. `emos demo` works offline, and so does `emos forecast` with what is already stored."
        )


@dataclass(frozen=True)
class Finished:
    """A job that `broke_off` met a failure. One that only found something late or missing did not."""

    job: Job
    batch: Batch
    broke_off: bool

    @property
    def problems(self) -> list[str]:
        return self.batch.problems


def sources_of(job: Job) -> list[str]:
    """An ensemble and its control share one job."""
    return job.source.split(" + ")


def run_jobs(jobs: Sequence[Job], feeds: Feeds, dask: str | None = None) -> Iterator[list[Finished]]:
    """Jobs as they finish, a few at a time."""
    finished: queue.Queue[Finished | BaseException] = queue.Queue(_WAITING_BATCHES)
    stopped = threading.Event()

    def work_through(lane: Iterator[Job], run: Callable[[Job], Finished]) -> None:
        for job in lane:
            try:
                finished.put(_logged(job, run))
            except BaseException as error:
                finished.put(error)
            if stopped.is_set():
                return

    lanes: dict[str, list[Job]] = {}
    for job in jobs:
        lanes.setdefault("bulky" if job.bulky else job.route, []).append(job)
    with ExitStack() as cleanup:
        cleanup.callback(stopped.set)
        for name, lane in lanes.items():
            threads, run = _THREADS_PER_ROUTE, functools.partial(_run, feeds=feeds)
            if name == "bulky" and dask:
                client = cleanup.enter_context(_connect(dask))
                threads = 2 * max(1, sum(client.nthreads().values()))
                run = functools.partial(_on_cluster, client, feeds=feeds)
            shared = iter(lane)
            for _ in range(threads):
                # Daemons, so that Ctrl-C or a dead network does not wait for sockets to time out.
                threading.Thread(target=work_through, args=(shared, run), daemon=True).start()
        # One silent feed may only be slow, and has its whole timeout.
        silence_seconds = _SILENCE_SECONDS if len({job.route for job in jobs}) > 1 else math.inf
        yield from _collect(finished, len(jobs), feeds.http, silence_seconds)


def _logged(job: Job, run: Callable[[Job], Finished]) -> Finished:
    name, about, started = f"{job.source} via {job.route}", {"sources": sources_of(job)}, time.monotonic()
    log.debug(f"{name}: started, about {job.cost.requests:,} requests.", extra=about)
    finished = run(job)
    rows = [f"{sum(map(len, parts)):,} rows of {table}" for table, parts in finished.batch.rows.items()]
    ending = f"{'broke off after' if finished.broke_off else 'took'} {time.monotonic() - started:.2f} s"
    log.debug(f"{name}: {ending}, with {', '.join(rows) or 'no rows'}.", extra=about)
    return finished


def _run(job: Job, feeds: Feeds) -> Finished:
    reached_its_end = False

    def work(feeds: Feeds, batch: Batch) -> None:
        nonlocal reached_its_end
        job.work(feeds, batch)
        reached_its_end = True

    batch = replace(job, work=work).run(feeds)
    return Finished(job, batch, broke_off=not reached_its_end)


def _collect(
    finished: "queue.Queue[Finished | BaseException]", remaining: int, http: Http, silence_seconds: float
) -> Iterator[list[Finished]]:
    deadline = time.monotonic() + silence_seconds
    while remaining:
        outcomes: list[Finished | BaseException] = []
        due = time.monotonic() + _GATHERING_SECONDS
        while len(outcomes) < min(remaining, _WAITING_BATCHES) and time.monotonic() < due:
            with suppress(queue.Empty):
                outcomes.append(finished.get(timeout=0.2))
        if not outcomes and time.monotonic() > deadline and not http.answered.is_set():
            raise OfflineError
        remaining -= len(outcomes)
        yield [outcome for outcome in outcomes if isinstance(outcome, Finished)]
        for outcome in outcomes:
            if isinstance(outcome, BaseException):
                raise outcome


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise EmosError("--dask needs the optional extra: install emos with [cluster].") from None
    return Client(address, timeout=15, set_as_default=False)  # type: ignore[no-untyped-call]


def _on_cluster(client: Any, job: Job, feeds: Feeds) -> Finished:
    """Workers only fetch and decode. This process alone writes, and keeps its keys."""
    feeds.http.answered.set()
    settings = feeds.settings.model_copy(update={"open_meteo_key": None, "notify": []})
    finished: Finished = client.submit(_on_worker, job, settings, feeds.cells, feeds.clock(), pure=False).result()
    return finished


def _on_worker(job: Job, settings: Settings, cells: Mapping[str, tuple[float, float]], now: dt.datetime) -> Finished:
    started = time.monotonic()
    return _run(
        job, Feeds(settings, Http(settings), lambda: now + dt.timedelta(seconds=time.monotonic() - started), cells)
    )
