"""GFS and GEFS as GRIB, from NOAA's public buckets."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import partial

from emos.core.stations import Station
from ingest.forecasts import grib
from ingest.forecasts.samples import Samples, Shape
from ingest.transport.answers import ContractError
from ingest.transport.http import Service
from ingest.transport.jobs import Cost, Feeds

SERVICE = Service("NOAA", concurrency=grib.CONCURRENCY, in_buckets=True)
_INDEXED_AS = {grib.TEMPERATURE: ("TMP", "2 m above ground"), grib.LAND: ("LAND", "surface")}


@dataclass(frozen=True)
class NoaaGrib(grib.GribRoute):
    shape: Shape
    _: KW_ONLY
    name: str = "NOAA GRIB"

    def cost(self, runs: int, stations: int) -> Cost:
        messages = runs * len(self.shape.steps) * self.shape.members
        return Cost(2 * messages, messages * (445_000 if self.shape.members > 1 else 560_000))

    def fetch(self, feeds: Feeds, runs: Sequence[dt.datetime], stations: Sequence[Station]) -> list[Samples]:
        (run,) = runs
        fields = [grib.Field(run, step, member) for step in self.shape.steps for member in range(self.shape.members)]
        return grib.fetch_run(feeds, run, self.shape, stations, [partial(self._messages, feeds, one) for one in fields])

    def one_message(self, feeds: Feeds, run: dt.datetime, parameter: grib.Parameter = grib.TEMPERATURE) -> grib.Message:
        return grib.first_of(self._messages(feeds, grib.Field(run, 0, parameter=parameter)))

    def _messages(self, feeds: Feeds, field: grib.Field) -> list[grib.Message]:
        settings = feeds.settings
        root, key = (
            (settings.gefs_url, settings.gefs_key) if self.shape.members > 1 else (settings.gfs_url, settings.gfs_key)
        )
        member = f"gep{field.member:02d}" if field.member else "gec00"
        url = f"{root}/{key.format(init=field.init_time, step=field.step, member=member)}"
        span = index_range(feeds.http.content(SERVICE, f"{url}.idx"), *_INDEXED_AS[field.parameter])
        return [grib.Message(field, SERVICE, [url], span)] if span else []


def index_range(index: bytes, variable: str, level: str) -> tuple[int, int | None] | None:
    """A message ends where the next begins, and the last runs to the end of the file."""
    lines = [line.split(":") for line in index.decode(errors="replace").splitlines() if line]
    if not all(len(line) > 1 and line[1].isdecimal() for line in lines):
        raise ContractError("a line of the index has no offset")
    for position, line in enumerate(lines):
        if line[3:5] == [variable, level]:
            following = (int(later[1]) for later in lines[position:] if later[1] != line[1])
            return int(line[1]), next((offset - 1 for offset in following), None)
    return None
