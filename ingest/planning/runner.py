"""Running jobs: on threads here, and the bulky ones on a Dask cluster where there is one."""

import datetime as dt
import functools
import math
import queue
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from typing import Any

from emos.core.errors import EmosError
from ingest.settings import Settings
from ingest.transport.http import Http
from ingest.transport.jobs import Batch, Feeds, Job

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


def run_jobs(jobs: Sequence[Job], feeds: Feeds, dask: str | None = None) -> Iterator[list[Batch]]:
    """Batches as they finish, a few at a time."""
    finished: queue.Queue[Batch | BaseException] = queue.Queue(_WAITING_BATCHES)
    stopped = threading.Event()

    def work_through(lane: Iterator[Job], run: Callable[[Job], Batch]) -> None:
        for job in lane:
            try:
                finished.put(run(job))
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
            threads, run = _THREADS_PER_ROUTE, functools.partial(Job.run, feeds=feeds)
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


def _collect(
    finished: "queue.Queue[Batch | BaseException]", remaining: int, http: Http, silence_seconds: float
) -> Iterator[list[Batch]]:
    deadline = time.monotonic() + silence_seconds
    while remaining:
        outcomes: list[Batch | BaseException] = []
        due = time.monotonic() + _GATHERING_SECONDS
        while len(outcomes) < min(remaining, _WAITING_BATCHES) and time.monotonic() < due:
            with suppress(queue.Empty):
                outcomes.append(finished.get(timeout=0.2))
        if not outcomes and time.monotonic() > deadline and not http.answered.is_set():
            raise OfflineError
        remaining -= len(outcomes)
        yield [outcome for outcome in outcomes if isinstance(outcome, Batch)]
        for outcome in outcomes:
            if isinstance(outcome, BaseException):
                raise outcome


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise EmosError("--dask needs the optional extra: install emos with [cluster].") from None
    return Client(address, timeout=15, set_as_default=False)  # type: ignore[no-untyped-call]


def _on_cluster(client: Any, job: Job, feeds: Feeds) -> Batch:
    """Workers only fetch and decode. This process alone writes, and keeps its keys."""
    feeds.http.answered.set()
    settings = feeds.settings.model_copy(update={"open_meteo_key": None})
    batch: Batch = client.submit(_on_worker, job, settings, feeds.cells, feeds.clock(), pure=False).result()
    return batch


def _on_worker(job: Job, settings: Settings, cells: Mapping[str, tuple[float, float]], now: dt.datetime) -> Batch:
    started = time.monotonic()
    return job.run(
        Feeds(settings, Http(settings), lambda: now + dt.timedelta(seconds=time.monotonic() - started), cells)
    )
