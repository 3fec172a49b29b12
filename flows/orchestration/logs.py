"""Sending our log records to Prefect, each to the task that it is about."""

import copy
import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from uuid import UUID

from prefect.logging.handlers import APILogHandler
from prefect.runtime import flow_run, task_run

from flows.display.messages import OUR_LOGGERS
from flows.display.text import for_the_record


class _ToPrefect(APILogHandler):
    """The jobs' threads have no Prefect context, so their records name their `sources`."""

    def __init__(self, source_tasks: Mapping[str, UUID]) -> None:
        super().__init__()
        self._flow_run_id, self._source_tasks = flow_run.id, source_tasks

    def format(self, record: logging.LogRecord) -> str:
        return for_the_record(super().format(record))

    def emit(self, record: logging.LogRecord) -> None:
        tasks = [self._source_tasks.get(source) for source in getattr(record, "sources", ())]
        for task_run_id in tasks or [task_run.id]:
            addressed = copy.copy(record)
            vars(addressed).update(flow_run_id=self._flow_run_id, task_run_id=task_run_id)
            super().emit(addressed)


@contextmanager
def logging_to_prefect(source_tasks: Mapping[str, UUID]) -> Iterator[None]:
    handler = _ToPrefect(source_tasks)
    # The terminal has our own account of the sources and stages, and needs no second one.
    logging.getLogger("prefect.task_runs").propagate = False
    for logger in OUR_LOGGERS:
        logger.addHandler(handler)
    try:
        yield
    finally:
        for logger in OUR_LOGGERS:
            logger.removeHandler(handler)
