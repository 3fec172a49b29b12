"""dynamical.org's point API: whole ensembles at a cell, for kilobytes."""

import datetime as dt
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from emos.core.arrays import Array
from emos.core.stations import Station
from ingest.forecasts.routes import DeclaredRoute
from ingest.forecasts.samples import Samples, Shape
from ingest.transport.answers import CamelContract, Contract, ContractError, Instant
from ingest.transport.http import AbsentError, Service
from ingest.transport.jobs import Cost, Feeds, chunks

SERVICE = Service(
    "dynamical.org",
    concurrency=2,
    windows=((25, 10),),
    absent_texts=(b"is not present in this snapshot", b"No forecast runs match"),
)
_VARIABLE = "temperature_2m"
_MOST_QUERIES = 10
_MOST_RUNS_PER_QUERY = 10
_MOST_VALUES = 100_000
_MOST_DECODED_VALUES = 450_000_000

_Values = dict[str, list[float | None]]


class _Member(Contract):
    member: int | None = None
    data: _Values


class _Forecast(CamelContract):
    init_time: Instant
    lead_time_hours: list[float]
    data: _Values | None = None
    ensemble_members: list[_Member] | None = None


class _Result(Contract):
    forecasts: list[_Forecast]


class _Answer(Contract):
    results: list[_Result]


@dataclass(frozen=True)
class Weather:
    """A product's further variables, and how they and its temperature become those that the store keeps."""

    variables: tuple[str, ...]
    as_stored: Callable[[Mapping[str, Array], Array], dict[str, Array]]


@dataclass(frozen=True)
class PointApi(DeclaredRoute):
    """`chunk_values` are decoded there for each run, station and variable. It limits a request of many variables.

    A product that is not on the 0.25° grid has no `needs_cells`, and is read at the station itself.
    """

    product: str
    shape: Shape
    _: KW_ONLY
    name: str = "dynamical.org"
    runs_per_job: int = _MOST_RUNS_PER_QUERY
    cycle: dt.timedelta = dt.timedelta(hours=6)
    needs_cells: bool = True
    weather: Weather | None = None
    chunk_values: int = 1

    @property
    def variables(self) -> list[str]:
        return [_VARIABLE, *(self.weather.variables if self.weather else ())]

    def cost(self, runs: int, stations: int) -> Cost:
        bytes_per_step = 7 * self.shape.members * len(self.variables) + 28
        requests = math.ceil(stations / self._queries_per_request(runs))
        return Cost(requests, runs * stations * (len(self.shape.steps) * bytes_per_step + 500))

    def fetch(self, feeds: Feeds, runs: Sequence[dt.datetime], stations: Sequence[Station]) -> list[Samples]:
        batches = chunks(stations, self._queries_per_request(len(runs)))
        return [samples for batch in batches for samples in self._ask(feeds, runs, batch)]

    def _queries_per_request(self, runs: int) -> int:
        """A query is one station's runs."""
        series = runs * len(self.variables)
        returned = _MOST_VALUES // (series * len(self.shape.steps) * self.shape.members)
        return min(_MOST_QUERIES, returned, _MOST_DECODED_VALUES // (series * self.chunk_values))

    def _ask(self, feeds: Feeds, runs: Sequence[dt.datetime], stations: Sequence[Station]) -> list[Samples]:
        body = {"queries": [self._query(runs, self._place(feeds, station)) for station in stations]}
        try:
            answer = feeds.http.json(SERVICE, f"{feeds.settings.dynamical_url}/v1/forecasts", post=body)
        except AbsentError:
            return []
        results = _Answer.of(answer).results
        if len(results) != len(stations):
            raise ContractError(f"{len(results)} results for {len(stations)} queries")
        found = []
        for station, result in zip(stations, results, strict=True):
            if not (forecasts := [one for one in result.forecasts if one.init_time in runs]):
                raise ContractError(f"a result holds none of the runs asked for, from {runs[0]:%Y-%m-%d %Hz}")
            found += [self._samples(station, forecast) for forecast in forecasts]
        return found

    def _place(self, feeds: Feeds, station: Station) -> tuple[float, float]:
        return feeds.cells[station.icao] if self.needs_cells else (station.latitude, station.longitude)

    def _query(self, runs: Sequence[dt.datetime], cell: tuple[float, float]) -> dict[str, Any]:
        when = {"initTime": runs[0]}
        if len(runs) > 1:
            when = {
                "initTimesAfter": runs[0] - dt.timedelta(hours=1),
                "initTimesBefore": runs[-1] + dt.timedelta(hours=1),
            }
        return {
            "dataProductId": self.product,
            "location": {"latitude": cell[0], "longitude": cell[1]},
            "variables": self.variables,
            "maxLeadTimeHours": self.shape.horizon_hours,
            **{name: f"{time:%Y-%m-%dT%H:%M:%SZ}" for name, time in when.items()},
        }

    def _samples(self, station: Station, forecast: _Forecast) -> Samples:
        members = [_Member(data=forecast.data)] if forecast.data else forecast.ensemble_members
        lengths = {len(member.data.get(name, ())) for member in members or () for name in self.variables}
        if not members or lengths != {len(forecast.lead_time_hours)}:
            raise ContractError("a forecast does not have one value for each lead time")
        position = {hours: index for index, hours in enumerate(forecast.lead_time_hours)}
        found = [row for row, step in enumerate(self.shape.steps) if step in position]
        taken = [position[self.shape.steps[row]] for row in found]
        series = {name: np.full((len(self.shape.steps), self.shape.members), np.nan) for name in self.variables}
        for order, member in enumerate(members):
            if 0 <= (number := order if member.member is None else member.member) < self.shape.members:
                for name, values in series.items():
                    values[found, number] = np.array(member.data[name], float)[taken]
        control = {name: values[:, 0] for name, values in series.items()}
        weather = self.weather.as_stored(control, control[_VARIABLE]) if self.weather else {}
        return Samples(station, forecast.init_time, self.shape.step_hours, series[_VARIABLE], weather=weather)
