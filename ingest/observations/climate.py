"""The daily climate report's high and low, over the local standard-time day, from IEM's archive."""

import datetime as dt
from functools import partial
from itertools import groupby
from typing import Annotated, Any

import pandas as pd
from pydantic import BeforeValidator, Field

from emos.core.records import DATE, INSTANT
from emos.core.stations import Station
from emos.core.targets import TMAX, TMIN
from emos.core.timeline import instants
from emos.core.truths import CLIMATE_REPORT
from emos.core.units import is_impossible, to_celsius
from ingest.observations import iem
from ingest.store import schema
from ingest.transport.answers import Contract, Instant
from ingest.transport.jobs import ONE_DAY, Batch, Cost, Feeds, Job, Wanted, midnight
from ingest.transport.ledger import Ledger

SOURCE = CLIMATE_REPORT.name
ROUTE = "IEM"


def _issue_time(product: Any) -> dt.datetime:
    return dt.datetime.strptime(f"{str(product)[:12]}Z", "%Y%m%d%H%M%z")


class _Day(Contract):
    """A temperature is "M" where the report has none."""

    station: str
    high: float | str | None
    low: float | str | None = None


class _Dated(Contract):
    valid: Instant
    issued: Annotated[Instant, BeforeValidator(_issue_time)] = Field(alias="product")


class _Answer(Contract):
    results: list[_Day]


def plan(wanted: Wanted, ledger: Ledger, attempt: int) -> list[Job]:
    jobs = []
    for station in (one for one in wanted.stations if CLIMATE_REPORT in one.truths and attempt == 0):
        needed = ledger.ended_days_needed(SOURCE, station, ROUTE, wanted)
        for _, days in groupby(needed, lambda day: day.year):
            jobs.append(Job(SOURCE, ROUTE, Cost(1, 400_000), partial(fetch, station, list(days))))
    return jobs


def fetch(station: Station, days: list[dt.date], feeds: Feeds, batch: Batch) -> None:
    query = {"station": station.icao, "year": days[0].year}
    final = parse(feeds.http.json(iem.SERVICE, f"{feeds.settings.iem_url}/json/cli.py", query), station)
    batch.add(schema.OBSERVATIONS, final[final["date"].dt.date.isin(days)])
    found = set(final.loc[final["target"] == TMAX.name, "date"].dt.date)
    batch.mark(SOURCE, ROUTE, [(station.icao, midnight(day), day in found) for day in days], feeds.clock())
    if late := [day for day in days if day not in found and day + ONE_DAY < feeds.clock().date()]:
        batch.problems.append(f"no final report for {station.icao} on {len(late)} days, the last of them {late[-1]}")


def parse(answer: dict[str, Any], station: Station) -> pd.DataFrame:
    """Only a report issued after its day ended: the afternoon's is partial."""
    measured = [
        (_Dated.of(row), target, degrees)
        for day, row in zip(_Answer.of(answer).results, answer["results"], strict=True)
        for target, degrees in ((TMAX, day.high), (TMIN, day.low))
        if day.station == station.icao and isinstance(degrees, float)
    ]
    rows = [(dated.valid.date(), dated.issued, target.name, degrees) for dated, target, degrees in measured]
    table = pd.DataFrame(rows, columns=["date", "available_at", "target", "degrees"])
    table = table.astype({"date": DATE, "available_at": INSTANT})
    table["value_c"] = to_celsius(table.pop("degrees"), "F")
    final = instants(table["available_at"]) >= CLIMATE_REPORT.ends(instants(table["date"]), station.timezone)
    possible = ~is_impossible(table["value_c"].to_numpy())
    return table[final & possible].assign(station=station.icao, basis="climate_report")
