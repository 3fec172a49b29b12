"""Messages, which go through `logging` to standard error. `--verbose` adds those at DEBUG."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

import typer

from emos.core.errors import EmosError, own_fault
from flows.display.text import printable

log = logging.getLogger(__name__)

OUR_LOGGERS = [logging.getLogger(name) for name in ("emos", "ingest", "flows")]


class _StandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # One write, to whatever the stream is now, so that threads' lines stay whole.
        sys.stderr.write(printable(self.format(record)) + "\n")
        sys.stderr.flush()


_HANDLER = _StandardError()


def show_messages(*, verbose: bool = False) -> None:
    _HANDLER.setLevel(logging.DEBUG if verbose else logging.INFO)
    _HANDLER.setFormatter(logging.Formatter("%(asctime)s %(message)s" if verbose else "%(message)s", "%H:%M:%S"))
    for logger in OUR_LOGGERS:
        logger.setLevel(logging.DEBUG)
        logger.addHandler(_HANDLER)
        # Prefect puts a handler on the root logger, which would repeat each line.
        logger.propagate = False


@contextmanager
def timed(name: str) -> Iterator[None]:
    log.debug(f"{name}: started.")
    started = time.monotonic()
    try:
        yield
    finally:
        log.debug(f"{name}: took {time.monotonic() - started:.2f} s.")


def explain(error: Exception) -> str:
    return str(error) if isinstance(error, EmosError | OSError) else own_fault(error)


def user_agrees(question: str) -> bool:
    """Where nobody is there to ask, the answer is no."""
    return sys.stdin.isatty() and typer.confirm(f"{question}. Go ahead?", err=True)
