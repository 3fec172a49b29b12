"""dynamical.org's point API: whole ensembles at a cell, for kilobytes."""

import datetime as dt
import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from emos.core.stations import Station
from ingest.forecasts.routes import DeclaredRoute
from ingest.forecasts.samples import HORIZON_HOURS, Samples, Shape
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

_Query = tuple[Sequence[dt.datetime], Station]


class _Values(Contract):
    temperature_2m: list[float | None]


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
class PointApi(DeclaredRoute):
    product: str
    shape: Shape
    _: KW_ONLY
    name: str = "dynamical.org"
    runs_per_job: int = _MOST_RUNS_PER_QUERY
    needs_cells: bool = True

    def cost(self, runs: int, stations: int) -> Cost:
        per_query, per_request = self._packing(runs)
        requests = math.ceil(math.ceil(runs / per_query) * stations / per_request)
        return Cost(requests, runs * stations * (len(self.shape.steps) * (7 * self.shape.members + 28) + 500))

    def fetch(self, feeds: Feeds, runs: Sequence[dt.datetime], stations: Sequence[Station]) -> list[Samples]:
        per_query, per_request = self._packing(len(runs))
        queries = [(stretch, station) for stretch in chunks(runs, per_query) for station in stations]
        return [samples for batch in chunks(queries, per_request) for samples in self._ask(feeds, batch)]

    def _packing(self, runs: int) -> tuple[int, int]:
        """A range of runs brings every cycle in it, so it is used only where all of them are wanted."""
        per_query = runs if self.cycle == self.fetched_cycle else 1
        return per_query, min(_MOST_QUERIES, _MOST_VALUES // (per_query * len(self.shape.steps) * self.shape.members))

    def _ask(self, feeds: Feeds, queries: Sequence[_Query]) -> list[Samples]:
        body = {"queries": [self._query(runs, feeds.cells[station.icao]) for runs, station in queries]}
        try:
            answer = feeds.http.json(SERVICE, f"{feeds.settings.dynamical_url}/v1/forecasts", post=body)
        except AbsentError:
            # One missing run fails its whole batch, so ask apart.
            others = [query for query in queries if query[0] != queries[0][0]]
            if not others:
                return []
            return self._ask(feeds, queries[: len(queries) - len(others)]) + self._ask(feeds, others)
        results = _Answer.of(answer).results
        if len(results) != len(queries):
            raise ContractError(f"{len(results)} results for {len(queries)} queries")
        found = []
        for (runs, station), result in zip(queries, results, strict=True):
            if not (forecasts := [one for one in result.forecasts if one.init_time in runs]):
                raise ContractError(f"a result holds none of the runs asked for, from {runs[0]:%Y-%m-%d %Hz}")
            found += [self._samples(station, forecast) for forecast in forecasts]
        return found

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
            "variables": [_VARIABLE],
            "maxLeadTimeHours": HORIZON_HOURS,
            **{name: f"{time:%Y-%m-%dT%H:%M:%SZ}" for name, time in when.items()},
        }

    def _samples(self, station: Station, forecast: _Forecast) -> Samples:
        celsius = np.full((len(self.shape.steps), self.shape.members), np.nan)
        position = {hours: index for index, hours in enumerate(forecast.lead_time_hours)}
        found = [row for row, step in enumerate(self.shape.steps) if step in position]
        taken = [position[self.shape.steps[row]] for row in found]
        members = [_Member(data=forecast.data)] if forecast.data else forecast.ensemble_members
        if not members or any(len(one.data.temperature_2m) != len(forecast.lead_time_hours) for one in members):
            raise ContractError("a forecast does not have one value for each lead time")
        for order, member in enumerate(members):
            if 0 <= (number := order if member.member is None else member.member) < self.shape.members:
                celsius[found, number] = np.array(member.data.temperature_2m, float)[taken]
        return Samples(station, forecast.init_time, self.shape.step_hours, celsius)
