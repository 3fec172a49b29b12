"""ECMWF Open Data: IFS and AIFS as GRIB, from whichever mirror answers."""

import datetime as dt
import json
import logging
import re
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import partial

from pydantic import Field

from emos.core.stations import Station
from ingest.forecasts import grib
from ingest.forecasts.samples import Samples, Shape
from ingest.transport.answers import Contract, ContractError
from ingest.transport.http import FeedError, Service
from ingest.transport.jobs import Cost, Feeds

SERVICE = Service("ECMWF", concurrency=grib.CONCURRENCY)

_AIFS_SINGLE_NAMED = dt.datetime(2025, 2, 25, 6, tzinfo=dt.UTC)
_CYCLE_50R1 = dt.datetime(2026, 5, 12, 6, tzinfo=dt.UTC)
_AIFS_SHIFTED_UNTIL = dt.datetime(2026, 5, 13, 0, tzinfo=dt.UTC)
_INDEXED_AS = {grib.TEMPERATURE: "2t", grib.LAND: "lsm"}
_MESSAGE_BYTES = 650_000
_ENSEMBLE_INDEX_BYTES = 2_000_000

# The client warns of each change of layout that it has dealt with.
logging.getLogger("ecmwf.opendata").setLevel(logging.ERROR)


@dataclass(frozen=True)
class File:
    """A kind of file, in the words of ECMWF's requests."""

    stream: str
    type: str


_DETERMINISTIC, _CONTROL, _PERTURBED = File("oper", "fc"), File("enfo", "cf"), File("enfo", "pf")


class _Entry(Contract):
    param: str
    levtype: str
    number: int = Field(0, ge=0)
    offset: int = Field(alias="_offset", ge=0)
    length: int = Field(alias="_length", gt=0)


@dataclass(frozen=True)
class EcmwfGrib(grib.GribRoute):
    model: str
    shape: Shape
    _: KW_ONLY
    name: str = "ECMWF GRIB"

    def cost(self, runs: int, stations: int) -> Cost:
        steps, members = runs * len(self.shape.steps), self.shape.members
        index_bytes = _ENSEMBLE_INDEX_BYTES if members > 1 else 40_000
        return Cost(steps * (members + 1 + (members > 1)), steps * (members * _MESSAGE_BYTES + index_bytes))

    def fetch(self, feeds: Feeds, runs: Sequence[dt.datetime], stations: Sequence[Station]) -> list[Samples]:
        (run,) = runs
        if self.model != "ifs" and _CYCLE_50R1 <= run <= _AIFS_SHIFTED_UNTIL:
            raise FeedError(f"the grid of {run:%Y-%m-%d %Hz} was shifted by 180°, and its repair is unconfirmed")
        indexes = [
            partial(self._messages, feeds, file, run, step) for step in self.shape.steps for file in self.files(run)
        ]
        return grib.fetch_run(feeds, run, self.shape, stations, indexes)

    def one_message(self, feeds: Feeds, run: dt.datetime, parameter: grib.Parameter = grib.TEMPERATURE) -> grib.Message:
        return grib.first_of(self._messages(feeds, self.files(run)[-1], run, 0, parameter))

    def files(self, run: dt.datetime) -> list[File]:
        """Those that hold the members of one step."""
        if self.shape.members == 1:
            return [_DETERMINISTIC]
        if self.model != "ifs":
            return [_CONTROL, _PERTURBED]
        # The IFS's control was in one file with the other members, and is now its deterministic run.
        return [_PERTURBED] if run < _CYCLE_50R1 else [_DETERMINISTIC, _PERTURBED]

    def address(self, root: str, file: File, run: dt.datetime, step: int) -> str:
        """From ECMWF's own client. Its downloads have no timeout, so it is asked for nothing else."""
        from ecmwf.opendata import Client

        request = {"date": run.date(), "time": run.hour, "step": step, "stream": file.stream, "type": file.type}
        url: str = Client(root, self.model)._get_urls(request, use_index=False).urls[0]
        if run < _AIFS_SINGLE_NAMED:
            # The client knows this folder only by its present name.
            return url.replace("z/aifs-single/", "z/aifs/")
        return url

    def _messages(
        self, feeds: Feeds, file: File, run: dt.datetime, step: int, parameter: grib.Parameter = grib.TEMPERATURE
    ) -> list[grib.Message]:
        mirrors = [self.address(root, file, run, step) for root in feeds.settings.ecmwf_urls]
        index, urls = grib.from_any_mirror(feeds, SERVICE, [url.removesuffix(".grib2") + ".index" for url in mirrors])
        urls = [url.removesuffix(".index") + ".grib2" for url in urls]
        return [
            grib.Message(grib.Field(run, step, member, parameter), SERVICE, urls, span)
            for member, span in index_ranges(index, _INDEXED_AS[parameter]).items()
            if member < self.shape.members
        ]


def index_ranges(index: bytes, param: str) -> dict[int, tuple[int, int]]:
    """Each member's byte range. An ensemble's index has 8,500 lines, so only matches are parsed."""
    found = [match.start() for match in re.finditer(f'"{param}"'.encode(), index)]
    lines = (index[index.rfind(b"{", 0, position) : index.find(b"}", position) + 1] for position in found)
    try:
        entries = [_Entry.of(json.loads(line)) for line in lines]
    except ValueError:
        raise ContractError("a line of the index is not JSON") from None
    return {
        entry.number: (entry.offset, entry.offset + entry.length - 1)
        for entry in entries
        if entry.param == param and entry.levtype == "sfc"
    }
