"""ECMWF Open Data: IFS and AIFS as GRIB, from whichever mirror answers."""

import datetime as dt
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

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


class _Entry(Contract):
    param: str
    levtype: str
    number: int = Field(0, ge=0)
    offset: int = Field(alias="_offset", ge=0)
    length: int = Field(alias="_length", gt=0)


@dataclass(frozen=True)
class EcmwfGrib:
    model: str
    shape: Shape
    first_run: dt.date
    delay: dt.timedelta
    name: ClassVar[str] = "ECMWF GRIB"
    bulky: ClassVar[bool] = True

    def cost(self, runs: int, stations: int) -> Cost:
        steps, members = runs * len(self.shape.steps), self.shape.members
        index_bytes = _ENSEMBLE_INDEX_BYTES if members > 1 else 40_000
        return Cost(steps * (members + 1 + (members > 1)), steps * (members * _MESSAGE_BYTES + index_bytes))

    def fetch(self, feeds: Feeds, runs: Sequence[dt.datetime], stations: Sequence[Station]) -> list[Samples]:
        (run,) = runs
        if self.model != "ifs" and _CYCLE_50R1 <= run <= _AIFS_SHIFTED_UNTIL:
            raise FeedError(f"the grid of {run:%Y-%m-%d %Hz} was shifted by 180°, and its repair is unconfirmed")
        indexes = [
            partial(self._messages, feeds, path, run, step)
            for step in self.shape.steps
            for path in self.paths(run, step)
        ]
        return grib.fetch_run(feeds, run, self.shape, stations, indexes)

    def one_message(self, feeds: Feeds, run: dt.datetime, parameter: grib.Parameter = grib.TEMPERATURE) -> grib.Message:
        return grib.first_of(self._messages(feeds, self.paths(run, 0)[-1], run, 0, parameter))

    def paths(self, run: dt.datetime, step: int) -> list[str]:
        """The files that hold the members, without their ending."""
        deterministic = ("scda" if self.model == "ifs" and run.hour % 12 and run < _CYCLE_50R1 else "oper", "fc")
        if self.shape.members == 1:
            files = [deterministic]
        elif self.model == "ifs":
            files = [("enfo", "ef")] if run < _CYCLE_50R1 else [deterministic, ("enfo", "ef")]
        else:
            files = [("enfo", "cf"), ("enfo", "pf")]
        model = "aifs" if self.model == "aifs-single" and run < _AIFS_SINGLE_NAMED else self.model
        return [
            f"{run:%Y%m%d/%H}z/{model}/0p25/{stream}/{run:%Y%m%d%H}0000-{step}h-{stream}-{kind}"
            for stream, kind in files
        ]

    def _messages(
        self, feeds: Feeds, path: str, run: dt.datetime, step: int, parameter: grib.Parameter = grib.TEMPERATURE
    ) -> list[grib.Message]:
        index, urls = grib.from_any_mirror(
            feeds, SERVICE, [f"{root}/{path}.index" for root in feeds.settings.ecmwf_urls]
        )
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
