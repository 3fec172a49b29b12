"""National models from Open-Meteo's single runs, each of which is asked for by its init time.

Its forecast service pads a short run with the one before, and changes before `meta.json` says so. Its
historical-forecast series joins the first hours of every run, which leaks. Neither is used.
"""

import datetime as dt
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from emos.core.arrays import Array
from emos.core.stations import Station
from emos.core.timeline import UNDOCUMENTED_RUN_DELAY
from ingest.forecasts.keeping import keep
from ingest.forecasts.samples import HORIZON_HOURS, Samples
from ingest.settings import Settings
from ingest.transport.answers import Contract, ContractError, UnixSeconds
from ingest.transport.http import AbsentError, FeedError, RefusedError, Service
from ingest.transport.jobs import ONE_DAY, Batch, Cost, Feeds, Job, Ledger, Wanted, chunks

SERVICE = Service(
    "Open-Meteo",
    concurrency=1,
    windows=((550, 60), (4_800, 3_600)),
    one_quota=True,
    quota_texts=(b"hourly", b"daily", b"monthly"),
    # From a call weight of 10 the answer is streamed, so its status is 200 before anything can go wrong.
    broken_text=b"Unexpected error while streaming data",
    absent_texts=(b"modelRunUnavailable", b"model run is not available"),
)
_PAID = replace(SERVICE, concurrency=2, windows=(), one_quota=False)

# No model's run is out sooner than this after its init time.
EARLIEST = dt.timedelta(hours=3)
VARIABLE = "temperature_2m"
LOCATIONS_PER_REQUEST = 50
_CYCLE = dt.timedelta(hours=6)
_CYCLES_TRIED = 4
# Some models end before the horizon. A run shorter than this is still being written, or is a short cycle.
_SHORTEST_RUN_HOURS = 72
_SERVERS_CONVERGE = dt.timedelta(minutes=10)


@dataclass(frozen=True)
class Model:
    """An id, the domain that holds its `meta.json`, and the first day on which it is the one to ask for."""

    id: str
    domain: str
    since: dt.date = dt.date.min


class _Meta(Contract):
    last_run_initialisation_time: UnixSeconds
    last_run_availability_time: UnixSeconds


class _Place(Contract):
    hourly: dict[str, list[float | None]]


@dataclass(frozen=True)
class OpenMeteo:
    """`models` are oldest first. The dates are those on which the single and the previous runs begin."""

    source: str
    models: tuple[Model, ...]
    first_run: dt.date = dt.date(2026, 4, 2)
    first_previous_run: dt.date = dt.date(2024, 1, 1)
    name: ClassVar[str] = "Open-Meteo single runs"
    delay: ClassVar[dt.timedelta] = UNDOCUMENTED_RUN_DELAY.astype(dt.timedelta)
    bulky: ClassVar[bool] = False

    def model_at(self, time: dt.datetime, settings: Settings) -> Model:
        if chosen := settings.open_meteo_models.get(self.source):
            domains = {model.id: model.domain for model in self.models}
            return Model(chosen.id, chosen.domain or domains.get(chosen.id, chosen.id))
        return next(model for model in reversed(self.models) if model.since <= time.date())

    def cost(self, runs: int, stations: int) -> Cost:
        return Cost(runs * math.ceil(stations / LOCATIONS_PER_REQUEST), runs * stations * 2_500)

    def fetch(self, feeds: Feeds, runs: Sequence[dt.datetime], stations: Sequence[Station]) -> list[Samples]:
        (run,) = runs
        query = {"run": f"{run:%Y-%m-%dT%H:%M}", "forecast_days": HORIZON_HOURS // 24 + 1}
        root, model = feeds.settings.open_meteo_single_runs_url, self.model_at(run, feeds.settings)
        try:
            answers = hourly_series(feeds, root, model, stations, [VARIABLE], query)
        except AbsentError:
            return []
        return [_run(station, run, hourly) for station, hourly in zip(stations, answers, strict=True)]

    def plan_newest(self, wanted: Wanted, ledger: Ledger) -> Job:
        known = {station.icao: ledger.times(self.source, station.icao) for station in wanted.stations}
        cost = Cost(1, 500) + self.cost(1, len(known))
        return Job(self.source, "Open-Meteo", cost, partial(self._newest, wanted.stations, known))

    def _newest(
        self, stations: Sequence[Station], known: Mapping[str, set[dt.datetime]], feeds: Feeds, batch: Batch
    ) -> None:
        """The newest whole run: the one that `meta.json` names may be short, or not yet among the single runs."""
        newest, published = self._last_run(feeds)
        if feeds.clock() - newest > 2 * ONE_DAY:
            raise FeedError(f"its newest run is from {newest:%Y-%m-%d}, so the model may be retired")
        converging = feeds.clock() < published + _SERVERS_CONVERGE
        for run in (newest - back * _CYCLE for back in range(converging, _CYCLES_TRIED)):
            if not (stations := [one for one in stations if run not in known[one.icao]]):
                return
            whole = [one for one in self.fetch(feeds, [run], stations) if one.complete]
            now = feeds.clock()
            # An earlier run was public by the time that a later one was.
            available_at = min(max(published, run), now if run == newest else min(now, run + self.delay))
            keep(batch, self.source, self.name, [(one, available_at) for one in whole])
            batch.mark(self.source, self.name, [(one.station.icao, run, True) for one in whole], now)
            stations = [one for one in stations if all(one.icao != found.station.icao for found in whole)]
        if stations:
            codes = ", ".join(one.icao for one in stations)
            batch.problems.append(f"the runs up to {newest:%Y-%m-%d %Hz} are missing or have gaps at {codes}")

    def _last_run(self, feeds: Feeds) -> tuple[dt.datetime, dt.datetime]:
        domain = self.model_at(feeds.clock(), feeds.settings).domain
        try:
            answer = feeds.http.json(
                SERVICE, f"{feeds.settings.open_meteo_url}/data/{domain}/static/meta.json", calls=0
            )
        except RefusedError as error:
            raise FeedError(
                f"{domain} has no meta.json, so only 00z runs are fetched. Give the model's `id` and `domain` under "
                f"open_meteo_models in settings.yaml. {error}"
            ) from None
        meta = _Meta.of(answer)
        return (
            dt.datetime.fromtimestamp(meta.last_run_initialisation_time, dt.UTC),
            dt.datetime.fromtimestamp(meta.last_run_availability_time, dt.UTC),
        )


def hourly_series(
    feeds: Feeds,
    root: str,
    model: Model,
    stations: Sequence[Station],
    variables: list[str],
    query: dict[str, Any],
    calls: float = 1,
) -> list[dict[str, Array]]:
    """One model a request, since the keys of a mixed answer do not say whose they are."""
    service = SERVICE
    query = query | {"hourly": ",".join(variables), "models": model.id, "timeformat": "unixtime", "timezone": "GMT"}
    if key := feeds.settings.open_meteo_key:
        query["apikey"], service = key.get_secret_value(), _PAID
        if root.endswith(".open-meteo.com") and "://customer-" not in root:
            root = root.replace("://", "://customer-")
    series = []
    for part in chunks(stations, LOCATIONS_PER_REQUEST):
        fields = {"latitude": "latitude", "longitude": "longitude", "elevation": "elevation_m"}
        where = {name: ",".join(str(getattr(one, field)) for one in part) for name, field in fields.items()}
        answer = feeds.http.json(
            service, f"{root}/v1/forecast", query | where | {"cell_selection": "land"}, calls=calls * len(part)
        )
        places = _Place.each_of(answer if isinstance(answer, list) else [answer])
        if len(places) != len(part):
            raise ContractError(f"{len(places)} places for {len(part)} stations")
        series += [_columns(place, model, variables) for place in places]
    return series


def hours_from(hourly: dict[str, Array], variable: str, start: dt.datetime, count: int) -> Array:
    wanted = start.timestamp() + 3600 * np.arange(count)
    position = np.searchsorted(hourly["time"], wanted).clip(max=len(hourly["time"]) - 1)
    return np.where(hourly["time"][position] == wanted, hourly[variable][position], np.nan)[:, None]


def _columns(place: _Place, model: Model, variables: list[str]) -> dict[str, Array]:
    columns = {name.removesuffix(f"_{model.id}"): np.array(values, float) for name, values in place.hourly.items()}
    lengths = {len(columns.get(name, ())) for name in ("time", *variables)}
    if len(lengths) > 1 or 0 in lengths:
        raise ContractError(f"hourly lacks time and {', '.join(variables)} of one length")
    return columns


def _run(station: Station, run: dt.datetime, hourly: dict[str, Array]) -> Samples:
    celsius = hours_from(hourly, VARIABLE, run, HORIZON_HOURS + 1)
    length = max(_SHORTEST_RUN_HOURS, int(np.flatnonzero(~np.isnan(celsius[:, 0])).max(initial=0)) + 1)
    return Samples(station, run, 1, celsius[:length])
