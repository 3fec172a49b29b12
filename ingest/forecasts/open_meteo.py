"""National models from Open-Meteo: the newest run, single past runs, and previous runs.

Its historical-forecast series joins the first hours of every run, which leaks, and is never used.
"""

import datetime as dt
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from emos.arrays import Array
from emos.settlement.truths import METAR
from emos.stations import Station
from emos.timeline import UNDOCUMENTED_RUN_DELAY, day_range, moment_of
from ingest.fetching.http import FeedError, RefusedError, Service
from ingest.fetching.jobs import ONE_DAY, Batch, Cost, Feeds, Job, Ledger, Wanted, chunks, midnight, stretches
from ingest.forecasts.samples import HORIZON_HOURS, Samples, keep

SERVICE = Service(
    "Open-Meteo",
    concurrency=1,
    windows=((550, 60), (4_800, 3_600)),
    one_quota=True,
    quota_texts=(b"hourly", b"daily", b"monthly"),
)
_PAID = Service("Open-Meteo", concurrency=2)

# No model's run is out sooner than this after its init time.
EARLIEST = dt.timedelta(hours=3)
_HOUR = dt.timedelta(hours=1)
_VARIABLE = "temperature_2m"
# Some models end before the horizon, but a run shorter than this is still being written.
_SHORTEST_RUN_HOURS = 72
_SERVERS_CONVERGE = dt.timedelta(minutes=10)
_PREVIOUS_DAYS = (1, 2, 3, 4)
# Publication, and the next step that the last hours are interpolated toward.
_PREVIOUS_RUN_DELAY = dt.timedelta(hours=9)
_FIRST_PREVIOUS_RUN = dt.date(2024, 1, 1)
_LOCATIONS_PER_REQUEST = 50


@dataclass(frozen=True)
class OpenMeteo:
    """As a `Route`, this is the single-runs service."""

    source: str
    model: str
    domain: str
    name: ClassVar[str] = "Open-Meteo single runs"
    first_run: ClassVar[dt.date] = dt.date(2026, 4, 2)
    delay: ClassVar[dt.timedelta] = UNDOCUMENTED_RUN_DELAY.astype(dt.timedelta)
    bulky: ClassVar[bool] = False

    def cost(self, runs: int, stations: int) -> Cost:
        return Cost(runs * math.ceil(stations / _LOCATIONS_PER_REQUEST), runs * stations * 2_500)

    def fetch(self, feeds: Feeds, runs: Sequence[dt.datetime], stations: Sequence[Station]) -> list[Samples]:
        (run,) = runs
        query = {"run": f"{run:%Y-%m-%dT%H:%M}", "forecast_days": HORIZON_HOURS // 24 + 1}
        try:
            answers = self._hourly(feeds, feeds.settings.open_meteo_single_runs_url, stations, [_VARIABLE], query)
        except RefusedError as error:
            if error.status == 400 and "run" in str(error).partition("400")[2].lower():
                return []
            raise
        return [_run(station, run, hourly) for station, hourly in zip(stations, answers, strict=True)]

    def plan_other_services(self, wanted: Wanted, ledger: Ledger, attempt: int) -> list[Job]:
        """The newest run, and previous runs for each day that no whole run of the day before covers."""
        known = {station.icao: ledger.times(self.source, station.icao) for station in wanted.stations}
        jobs = []
        if wanted.live and attempt == 0:
            cost = Cost(2, 1_000) + self.cost(1, len(known))
            jobs.append(Job(self.source, "Open-Meteo", cost, partial(self._newest, wanted.stations, known)))

        run_days = {icao: {(time + 6 * _HOUR).date() for time in times} for icao, times in known.items()}
        by_icao = {station.icao: station for station in wanted.stations}
        needed = {
            midnight(day): [
                icao
                for icao in by_icao
                if day - ONE_DAY not in run_days[icao]
                and ledger.needs(self._previous, icao, midnight(day), "Open-Meteo")
            ]
            for day in wanted.days() + [wanted.last + ONE_DAY] * (wanted.live and not any(known.values()))
            if day >= _FIRST_PREVIOUS_RUN and attempt == (0 if wanted.live or day <= self.first_run else 1)
        }
        for days, codes in stretches(needed, 120):
            cost = Cost(math.ceil(len(codes) / _LOCATIONS_PER_REQUEST), (len(days) + 2) * len(codes) * 800)
            work = partial(self._previous_runs, days, [by_icao[icao] for icao in codes])
            jobs.append(Job(self.source, "Open-Meteo previous runs", cost, work))
        return jobs

    @property
    def _previous(self) -> str:
        return f"{self.source}/previous"

    def _newest(
        self, stations: Sequence[Station], known: dict[str, set[dt.datetime]], feeds: Feeds, batch: Batch
    ) -> None:
        run, published = self._last_run(feeds)
        stations = [station for station in stations if run not in known[station.icao]]
        if not stations:
            return
        if feeds.clock() < published + _SERVERS_CONVERGE:
            raise FeedError("a new run is still reaching its servers")
        if feeds.clock() - run > 2 * ONE_DAY:
            raise FeedError(f"its newest run is from {run:%Y-%m-%d}, so the model may be retired")
        query = {"start_date": run.date().isoformat(), "end_date": (run + HORIZON_HOURS * _HOUR).date().isoformat()}
        answers = self._hourly(feeds, feeds.settings.open_meteo_url, stations, [_VARIABLE], query)
        if self._last_run(feeds)[0] != run:
            raise FeedError("a new run arrived while this one was being read")
        runs = [_run(station, run, hourly) for station, hourly in zip(stations, answers, strict=True)]
        now = feeds.clock()
        keep(batch, self.source, "Open-Meteo", [(one, min(max(published, run), now)) for one in runs if one.complete])
        batch.mark(self.source, "Open-Meteo", [(one.station.icao, run, one.complete) for one in runs], now)
        if lacking := [one.station.icao for one in runs if not one.complete]:
            batch.problems.append(f"the run of {run:%Y-%m-%d %Hz} has only nulls or gaps at {', '.join(lacking)}")

    def _last_run(self, feeds: Feeds) -> tuple[dt.datetime, dt.datetime]:
        domain = feeds.settings.open_meteo_models.get(self.source, self.domain)
        try:
            meta = feeds.http.json(SERVICE, f"{feeds.settings.open_meteo_url}/data/{domain}/static/meta.json", calls=0)
        except RefusedError as error:
            raise FeedError(f"{domain}, a name that is unconfirmed, has no meta.json: {error}") from None
        run, published = (meta[f"last_run_{event}_time"] for event in ("initialisation", "availability"))
        return dt.datetime.fromtimestamp(run, dt.UTC), dt.datetime.fromtimestamp(published, dt.UTC)

    def _previous_runs(self, days: list[dt.datetime], stations: list[Station], feeds: Feeds, batch: Batch) -> None:
        """Each day of each series is kept as a run that was public once its last hour was."""
        query = {
            "start_date": (days[0] - ONE_DAY).date().isoformat(),
            "end_date": (days[-1] + ONE_DAY).date().isoformat(),
        }
        variables = [f"{_VARIABLE}_previous_day{back}" for back in _PREVIOUS_DAYS]
        calls = max(1, len(variables) / 10 * max(1, (len(days) + 2) / 14))
        answers = self._hourly(feeds, feeds.settings.open_meteo_previous_runs_url, stations, variables, query, calls)
        now, runs, asked = feeds.clock(), [], []
        for station, hourly in zip(stations, answers, strict=True):
            bounds = METAR.starts(day_range(days[0].date(), days[-1].date() + ONE_DAY), station.timezone)
            hours = [moment_of(bound) for bound in pd.DatetimeIndex(bounds).ceil("h").to_numpy()]
            for day, start, end in zip(days, hours, hours[1:], strict=False):
                found = []
                for back, variable in zip(_PREVIOUS_DAYS, variables, strict=True):
                    # The afternoon's values come from a run of about this time.
                    nominal = start + 12 * _HOUR - back * ONE_DAY
                    run = Samples(station, nominal, 1, _hours(hourly, variable, start, (end - start) // _HOUR), start)
                    available_at = end - back * ONE_DAY + _PREVIOUS_RUN_DELAY
                    found += [(run, available_at)] if run.complete and available_at <= now else []
                runs += found
                asked.append((station.icao, day, bool(found) and start + _PREVIOUS_RUN_DELAY + _HOUR <= now))
        keep(batch, self.source, "Open-Meteo previous runs", runs)
        batch.mark(self._previous, "Open-Meteo", asked, now)
        if not runs:
            batch.problems.append(f"only nulls from {days[0]:%Y-%m-%d} to {days[-1]:%Y-%m-%d}")

    def _hourly(
        self,
        feeds: Feeds,
        root: str,
        stations: Sequence[Station],
        variables: list[str],
        query: dict[str, Any],
        calls: float = 1,
    ) -> list[dict[str, Array]]:
        """One model a request, since the keys of a mixed answer do not say whose they are."""
        model, service = feeds.settings.open_meteo_models.get(self.source, self.model), SERVICE
        query = query | {"hourly": ",".join(variables), "models": model, "timeformat": "unixtime", "timezone": "GMT"}
        if key := feeds.settings.open_meteo_key:
            query["apikey"], service = key.get_secret_value(), _PAID
            if root.endswith(".open-meteo.com") and "://customer-" not in root:
                root = root.replace("://", "://customer-")
        series = []
        for part in chunks(stations, _LOCATIONS_PER_REQUEST):
            fields = {"latitude": "latitude", "longitude": "longitude", "elevation": "elevation_m"}
            where = {name: ",".join(str(getattr(one, field)) for one in part) for name, field in fields.items()}
            answer = feeds.http.json(
                service, f"{root}/v1/forecast", query | where | {"cell_selection": "land"}, calls=calls * len(part)
            )
            for place in answer if isinstance(answer, list) else [answer]:
                if "hourly" not in place:
                    raise FeedError("the answer holds an error, or no hourly values")
                series.append(
                    {
                        name.removesuffix(f"_{model}"): np.array(values, float)
                        for name, values in place["hourly"].items()
                    }
                )
        return series


def _hours(hourly: dict[str, Array], variable: str, start: dt.datetime, count: int) -> Array:
    wanted = start.timestamp() + 3600 * np.arange(count)
    position = np.searchsorted(hourly["time"], wanted).clip(max=len(hourly["time"]) - 1)
    return np.where(hourly["time"][position] == wanted, hourly[variable][position], np.nan)[:, None]


def _run(station: Station, run: dt.datetime, hourly: dict[str, Array]) -> Samples:
    celsius = _hours(hourly, _VARIABLE, run, HORIZON_HOURS + 1)
    length = max(_SHORTEST_RUN_HOURS, int(np.flatnonzero(~np.isnan(celsius[:, 0])).max(initial=0)) + 1)
    return Samples(station, run, 1, celsius[:length])
