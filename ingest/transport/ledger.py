"""What has been fetched already, and what a provider has said that it lacks."""

import datetime as dt

import pandas as pd

from emos.core.stations import Station
from ingest.store import Snapshot, schema
from ingest.transport.jobs import DECLARED_ABSENT, Wanted, midnight

# Planning looks at what was fetched this far either side of the wanted days.
_MARGIN = dt.timedelta(days=5)


class Ledger:
    def __init__(self, snapshot: Snapshot, wanted: Wanted) -> None:
        first, last = (pd.Timestamp(day).to_datetime64() for day in (wanted.first - _MARGIN, wanted.last + _MARGIN))
        marks = snapshot.read(schema.FETCHED, first=first, last=last)
        self._complete: dict[tuple[str, str], set[dt.datetime]] = {}
        self._absent: set[tuple[str, str, dt.datetime, str]] = set()
        times = marks["time"].dt.to_pydatetime()
        for source, station, time, route, complete in zip(
            *(marks[name].tolist() for name in ("source", "station")),
            times,
            marks["route"].tolist(),
            marks["complete"],
            strict=True,
        ):
            if complete:
                self._complete.setdefault((source, station), set()).add(time)
            elif route.endswith(DECLARED_ABSENT):
                self._absent.add((source, station, time, route.removesuffix(DECLARED_ABSENT)))

    def times(self, source: str, station: str) -> set[dt.datetime]:
        return self._complete.get((source, station), set())

    def needs(self, source: str, station: str, time: dt.datetime, route: str) -> bool:
        return time not in self.times(source, station) and (source, station, time, route) not in self._absent

    def ended_days_needed(self, source: str, station: Station, route: str, wanted: Wanted) -> list[dt.date]:
        """For a feed of daily values: the wanted days that are over at the station, and still to be asked for."""
        ended = [day for day in wanted.days() if day < station.today(wanted.now)]
        return [day for day in ended if self.needs(source, station.icao, midnight(day), route)]
