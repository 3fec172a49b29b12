"""What every route to a source must give."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from emos.core.stations import Station
from ingest.forecasts.sampled import Samples as Samples
from ingest.transport.jobs import Cost, Feeds

# Reaches the end of the third local day anywhere, until the next day's run is out.
HORIZON_HOURS = 108


@dataclass(frozen=True)
class Shape:
    """The samples that every route of a source must give."""

    members: int
    step_hours: int
    horizon_hours: int = HORIZON_HOURS

    @property
    def steps(self) -> range:
        return range(0, self.horizon_hours + 1, self.step_hours)


class Route(Protocol):
    """One way to fetch whole runs."""

    @property
    def name(self) -> str: ...

    @property
    def first_run(self) -> dt.date: ...

    @property
    def delay(self) -> dt.timedelta:
        """From a run's init time until it is public here."""

    @property
    def bulky(self) -> bool: ...

    def cost(self, runs: int, stations: int) -> Cost: ...

    def fetch(self, feeds: Feeds, runs: Sequence[dt.datetime], stations: Sequence[Station]) -> list[Samples]:
        """A run is left out only where the provider says that it does not exist, for that becomes final."""
