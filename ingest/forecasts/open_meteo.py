"""National models from Open-Meteo's single runs, each of which is asked for by its init time.

Its forecast service pads a short run with the one before, and changes before `meta.json` says so. Its
historical-forecast series joins the first hours of every run, which leaks. Neither is used.
"""

import datetime as dt
import math
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import partial

import numpy as np

from emos.core.arrays import Array
from emos.core.stations import Station
from emos.core.timeline import UNDOCUMENTED_RUN_DELAY
from ingest.forecasts import previous_runs
from ingest.forecasts.keeping import keep
from ingest.forecasts.open_meteo_api import LOCATIONS_PER_REQUEST, SERVICE, VARIABLE, Model, hourly_series, hours_from
from ingest.forecasts.routes import DeclaredRoute
from ingest.forecasts.samples import HORIZON_HOURS, Samples
from ingest.settings import Settings
from ingest.transport.answers import Contract, UnixSeconds
from ingest.transport.http import AbsentError, FeedError, QuotaError
from ingest.transport.jobs import ONE_DAY, Batch, Cost, Feeds, Job, Wanted, midnight
from ingest.transport.ledger import Ledger

_DELAY: dt.timedelta = UNDOCUMENTED_RUN_DELAY.astype(dt.timedelta)
# No model's run is out sooner than this after its init time.
_SHORTEST_DELAY = dt.timedelta(hours=2)
# A run that ends further short of its horizon than this is still being written.
_TOLERATED_SHORTFALL = 0.2
_SERVERS_CONVERGE = dt.timedelta(minutes=10)


class _Meta(Contract):
    last_run_initialisation_time: UnixSeconds
    last_run_availability_time: UnixSeconds


@dataclass(frozen=True)
class OpenMeteo(DeclaredRoute):
    """`model` is Open-Meteo's id, `domain` holds its `meta.json`, and `successors` replace it, oldest first.

    The dates are those on which the single and the previous runs begin. `horizons_hours` are those of
    the cycles from 00z, and repeat through the day.
    """

    source: str
    model: str
    domain: str
    _: KW_ONLY
    successors: tuple[Model, ...] = ()
    first_run: dt.date = dt.date(2026, 4, 2)
    first_previous_run: dt.date = dt.date(2024, 1, 1)
    name: str = "Open-Meteo single runs"
    delay: dt.timedelta = _DELAY
    cycle: dt.timedelta = dt.timedelta(hours=6)
    horizons_hours: tuple[int, ...] = (HORIZON_HOURS,)

    def runs(self, wanted: Wanted) -> list[dt.datetime]:
        """Single runs cost a call for each station and run, so they are no frugal history."""
        return [] if wanted.frugal else super().runs(wanted)

    def own_jobs(self, wanted: Wanted, ledger: Ledger, attempt: int) -> list[Job]:
        """The previous runs are the frugal history. In a backfill they stand in for the single runs."""
        if wanted.frugal and attempt:
            return []
        if wanted.is_look:
            return [self._newest_job(wanted, ledger)] if wanted.live else []
        if wanted.frugal:
            newest = [self._newest_job(wanted, ledger)] if wanted.live else []
            return newest + self._previous_jobs(wanted.days(), wanted, ledger)
        # A day is forecast by the single run of the day before.
        too_early = [day for day in wanted.days() if day <= self.first_run]
        the_rest = [day for day in wanted.days() if day > self.first_run]
        return self._previous_jobs(too_early if attempt == 0 else the_rest, wanted, ledger)

    def hole_label(self, run: dt.datetime, settings: Settings) -> str:
        """A run that one id lacks, another may have."""
        return f"{self.name} {self._model_at(run, settings).id}"

    def cost(self, runs: int, stations: int) -> Cost:
        return Cost(runs * math.ceil(stations / LOCATIONS_PER_REQUEST), runs * stations * 2_500, runs * stations)

    def fetch(self, feeds: Feeds, runs: Sequence[dt.datetime], stations: Sequence[Station]) -> list[Samples]:
        (run,) = runs
        query = {"run": f"{run:%Y-%m-%dT%H:%M}", "forecast_days": HORIZON_HOURS // 24 + 1}
        root, model = feeds.settings.open_meteo_single_runs_url, self._model_at(run, feeds.settings)
        try:
            answers = hourly_series(feeds, root, model, stations, [VARIABLE], query)
        except AbsentError:
            return []
        return [self._samples(station, run, hourly) for station, hourly in zip(stations, answers, strict=True)]

    def _samples(self, station: Station, run: dt.datetime, hourly: dict[str, Array]) -> Samples:
        celsius = hours_from(hourly, VARIABLE, run, HORIZON_HOURS + 1)
        least_hours = math.ceil(self._horizon_hours(run) * (1 - _TOLERATED_SHORTFALL))
        last_hour = int(np.flatnonzero(~np.isnan(celsius[:, 0])).max(initial=0))
        return Samples(station, run, 1, celsius[: max(least_hours, last_hour) + 1])

    def _horizon_hours(self, run: dt.datetime) -> int:
        return self.horizons_hours[(run - midnight(run.date())) // self.cycle % len(self.horizons_hours)]

    def _end(self, run: dt.datetime) -> dt.datetime:
        return run + dt.timedelta(hours=self._horizon_hours(run))

    def _model_at(self, time: dt.datetime, settings: Settings) -> Model:
        models = (Model(self.model, self.domain), *self.successors)
        if chosen := settings.open_meteo_models.get(self.source):
            domains = {model.id: model.domain for model in models}
            return Model(chosen.id, chosen.domain or domains.get(chosen.id, chosen.id))
        return next(model for model in reversed(models) if model.since <= time.date())

    def _previous_jobs(self, days: list[dt.date], wanted: Wanted, ledger: Ledger) -> list[Job]:
        has_whole_runs = any(ledger.times(self.source, station.icao) for station in wanted.stations)
        if wanted.live and not has_whole_runs:
            # So that tomorrow has a forecast even if no whole run can be had.
            days = [*days, wanted.last + ONE_DAY]
        starts = [midnight(day) for day in days if day >= self.first_previous_run]
        model_by_day = {start: self._model_at(start, wanted.settings) for start in starts}
        return previous_runs.plan(self.source, model_by_day, max(self.horizons_hours), wanted, ledger)

    def _newest_job(self, wanted: Wanted, ledger: Ledger) -> Job:
        known = {station.icao: ledger.times(self.source, station.icao) for station in wanted.stations}
        cost = Cost(1, 500) + self.cost(1, len(known))
        return Job(self.source, "Open-Meteo", cost, partial(self._newest, wanted.stations, known))

    def _newest(
        self, stations: Sequence[Station], known: Mapping[str, set[dt.datetime]], feeds: Feeds, batch: Batch
    ) -> None:
        """The newest whole run of the last day's cycles, and any before it that reaches further."""
        newest, published = self._last_run(feeds, batch)
        runs = [self.cycle_at(newest) - back * self.cycle for back in range(ONE_DAY // self.cycle)]
        if published and feeds.clock() < published and newest in runs:
            runs.remove(newest)
        held = {icao: {run for run in times if run >= runs[-1]} for icao, times in known.items()}
        for run in runs:
            lacking = [one for one in stations if not any(self._supersedes(other, run) for other in held[one.icao])]
            if not lacking or not self.offers(run):
                continue
            whole = [one for one in self.fetch(feeds, [run], lacking) if one.complete]
            now = feeds.clock()
            # An earlier run was public by the time that a later one was, and after the usual delay in any case.
            surely_public = now if published and run == newest else min(now, run + self.delay)
            available_at = min(max(published or now, run), surely_public)
            keep(batch, self.source, self.name, [(one, available_at) for one in whole])
            batch.mark(self.source, self.name, [(one.station.icao, run, True) for one in whole], now)
            for one in whole:
                held[one.station.icao].add(run)
        if codes := ", ".join(icao for icao, its_runs in held.items() if not its_runs):
            batch.problems.append(f"the runs up to {newest:%Y-%m-%d %Hz} are missing or have gaps at {codes}")

    def _supersedes(self, run: dt.datetime, other: dt.datetime) -> bool:
        return run >= other and self._end(run) >= self._end(other)

    def _last_run(self, feeds: Feeds, batch: Batch) -> tuple[dt.datetime, dt.datetime | None]:
        """Its init time and when every server had it. Without `meta.json`, it is the last that may be out."""
        domain = self._model_at(feeds.clock(), feeds.settings).domain
        url = f"{feeds.settings.open_meteo_url}/data/{domain}/static/meta.json"
        try:
            meta = _Meta.of(feeds.http.json(SERVICE, url, calls=0))
        except QuotaError:
            raise
        except FeedError as error:
            batch.problems.append(
                f"{domain} gave no meta.json, so its runs are asked for unseen. If it has moved, give the model's "
                f"`id` and `domain` under open_meteo_models in settings.yaml. {error}"
            )
            return self.cycle_at(feeds.clock() - _SHORTEST_DELAY), None
        newest = dt.datetime.fromtimestamp(meta.last_run_initialisation_time, dt.UTC)
        if feeds.clock() - newest > 2 * ONE_DAY:
            raise FeedError(f"its newest run is from {newest:%Y-%m-%d}, so the model may be retired")
        return newest, dt.datetime.fromtimestamp(meta.last_run_availability_time, dt.UTC) + _SERVERS_CONVERGE
