"""Planning METAR fetches, and deriving daily maxima from what is stored."""

import datetime as dt
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import pandas as pd

from emos.core.records import INSTANT
from emos.core.settlement.metar import temperature_c
from ingest.observations import aviationweather, iem
from ingest.store import schema
from ingest.transport.jobs import ONE_DAY, Batch, Cost, Feeds, Job, Wanted, midnight, stretches
from ingest.transport.ledger import Ledger

SOURCE = "metar"
# A UTC day is asked for again until late reports and corrections have had this long to come.
_SETTLING = dt.timedelta(hours=3)
_HOURS_IN_A_FULL_DAY = 20


@dataclass(frozen=True)
class Route:
    name: str
    reports: Callable[[Feeds, str, dt.datetime, dt.datetime], pd.DataFrame]
    days_per_request: int
    bytes_per_day: int


_RECENT = Route("aviationweather.gov", aviationweather.reports, 4, 25_000)
_ARCHIVE = Route("IEM", iem.reports, 366, 5_000)
ROUTES = (_RECENT, _ARCHIVE)
# aviationweather.gov is the resolution source and keeps the SPECI label, but is patchy further back.
_RECENT_DAYS = 12


def plan(wanted: Wanted, ledger: Ledger, attempt: int) -> list[Job]:
    # Local days reach into the UTC days on either side.
    days = [midnight(day) for day in (wanted.first - ONE_DAY, *wanted.days(), wanted.last + ONE_DAY)]
    days = [day for day in days if day < wanted.now]
    jobs = []
    for route in ROUTES:
        due = [day for day in days if _routes(day, wanted.now)[attempt : attempt + 1] == [route]]
        for icao in (station.icao for station in wanted.stations if station.has_reports):
            needed = {day: [icao] for day in due if ledger.needs(SOURCE, icao, day, route.name)}
            if attempt:
                needed = {day: one for day, one in needed.items() if _is_settled(day, wanted.now)}
            for stretch, _ in stretches(needed, route.days_per_request):
                cost = Cost(1, route.bytes_per_day * len(stretch))
                jobs.append(Job(SOURCE, route.name, cost, partial(fetch, route, icao, stretch)))
    return jobs


def _routes(day: dt.datetime, now: dt.datetime) -> list[Route]:
    return [_RECENT, _ARCHIVE] if now - day <= _RECENT_DAYS * ONE_DAY else [_ARCHIVE]


def _is_settled(day: dt.datetime, now: dt.datetime) -> bool:
    return day + ONE_DAY + _SETTLING <= now


def fetch(route: Route, icao: str, days: list[dt.datetime], feeds: Feeds, batch: Batch) -> None:
    now = feeds.clock()
    reports = route.reports(feeds, icao, days[0], min(days[-1] + ONE_DAY, now))
    reports = reports.astype({"time": INSTANT, "available_at": INSTANT})
    temperatures = pd.Series([temperature_c(raw) for raw in reports["raw"]], reports.index, dtype=float)
    batch.add(schema.REPORTS, reports.assign(station=icao, temperature_c=temperatures))
    hours = reports.loc[temperatures.notna(), "time"].dt.floor("h").drop_duplicates().dt.floor("D").value_counts()
    full = [(icao, day, hours.get(day, 0) >= _HOURS_IN_A_FULL_DAY and _is_settled(day, now)) for day in days]
    batch.mark(SOURCE, route.name, full, now)
    if reports.empty and _is_settled(days[0], now):
        batch.problems.append(f"no reports for {icao} from {days[0]:%Y-%m-%d} to {days[-1]:%Y-%m-%d}")
