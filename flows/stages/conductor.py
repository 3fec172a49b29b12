"""How a command runs its stages. This conductor calls them; the one in `orchestration` makes tasks of them."""

from collections.abc import Callable
from typing import TypeVar

from flows.display.messages import timed
from ingest.planning.fetcher import Fetcher, Watcher

T = TypeVar("T")


class Conductor:
    def fetch(self, fetcher: Fetcher, watcher: Watcher, dask: str | None = None) -> None:
        with timed("fetch"):
            fetcher.fetch(watcher, dask)

    def stage(self, name: str, work: Callable[[], T]) -> T:
        with timed(name):
            return work()


DIRECT = Conductor()
