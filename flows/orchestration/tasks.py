"""A Prefect task for each source and each stage.

Tasks take no arguments and return only a state, so Prefect has nothing to hash, cache or store.
"""

import logging
import threading
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar
from uuid import UUID

from prefect import Task, get_run_logger, states
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas import State

from flows.display.messages import explain
from flows.display.progress import account_of
from flows.display.text import for_the_record
from flows.stages.conductor import Conductor
from ingest.planning.fetcher import Fetcher, Watcher
from ingest.planning.outcomes import Outcome, Tally

T = TypeVar("T")

_LEVELS = {Outcome.FAILED: logging.ERROR, Outcome.SKIPPED: logging.WARNING, Outcome.PARTIAL: logging.WARNING}


class TaskConductor(Conductor):
    def __init__(self) -> None:
        self.source_tasks: dict[str, UUID] = {}
        self.tallies: dict[str, Tally] = {}

    def fetch(self, fetcher: Fetcher, watcher: Watcher, dask: str | None = None) -> None:
        """Sources share requests, limits and commits, so one fetch serves them all and each task follows its part."""
        self.tallies = {source: fetcher.tallies[source] for source in fetcher.sources}
        over = threading.Event()
        running = []
        try:
            for source, tally in self.tallies.items():
                running.append(_task(source, partial(_follow, tally, over)).submit())
                self.source_tasks[source] = running[-1].task_run_id
            super().fetch(fetcher, watcher, dask)
        finally:
            over.set()
            for future in running:
                future.wait()

    def stage(self, name: str, work: Callable[[], T]) -> T:
        results: list[T] = []
        errors: list[Exception] = []
        run_directly = super().stage

        def run() -> State[Any]:
            try:
                results.append(run_directly(name, work))
            except Exception as error:
                errors.append(error)
                return failed(error)
            return states.Completed()

        _task(name, run)(return_state=True)
        if errors:
            raise errors[0]
        return results[0]


def failed(error: Exception) -> State[Any]:
    """An exception that reached Prefect would be logged as it is, with whatever address it quotes."""
    return states.Failed(message=for_the_record(explain(error)))


def _follow(tally: Tally, over: threading.Event) -> State[Any]:
    over.wait()
    lines = [for_the_record(line) for line in account_of(tally)]
    for line in lines:
        get_run_logger().log(_LEVELS.get(tally.outcome, logging.INFO), line)
    state = states.Failed if tally.outcome is Outcome.FAILED else states.Completed
    return state(name=tally.outcome.value, message=lines[0])


def _task(name: str, work: Callable[[], State[Any]]) -> Task[[], State[Any]]:
    def run() -> State[Any]:
        return work()

    # Whatever the user's Prefect profile says: a stage that ran twice would issue twice.
    return Task(run, name=name, task_run_name=name, cache_policy=NO_CACHE, persist_result=False, retries=0)
