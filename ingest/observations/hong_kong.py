"""The Hong Kong Observatory's Daily Extract: each day's high and low at its headquarters, in tenths."""

import datetime as dt
import re
from functools import partial
from itertools import groupby
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import Field

from emos.core.records import DATE
from emos.core.stations import Station
from emos.core.targets import TARGETS, TMAX, TMIN
from emos.core.timeline import OBSERVATION_DELAY, in_utc, instant, instants
from emos.core.truths import DAILY_EXTRACT
from emos.core.units import is_impossible
from ingest.store import schema
from ingest.transport.answers import Contract, ContractError
from ingest.transport.http import RefusedError, Service
from ingest.transport.jobs import Batch, Cost, Feeds, Job, Wanted, midnight
from ingest.transport.ledger import Ledger

SOURCE = DAILY_EXTRACT.name
ROUTE = "Daily Extract"
# The one place that the extract tells of.
STATION = "HKO"
SERVICE = Service("Hong Kong Observatory", concurrency=1, windows=((2, 1),))

_COLUMN_OF = {TMAX: 2, TMIN: 4}
# A missing value, or one from an incomplete day, has marks in it.
_TENTHS = re.compile(r"-?[0-9]{1,2}\.[0-9]")


class _Month(Contract):
    month: int
    rows: list[Annotated[list[str], Field(min_length=5)]] = Field(alias="dayData")


class _Place(Contract):
    data: list[_Month]


class _Extract(Contract):
    stn: _Place


def plan(wanted: Wanted, ledger: Ledger, attempt: int) -> list[Job]:
    jobs = []
    for station in (one for one in wanted.stations if one.icao == STATION and attempt == 0):
        needed = ledger.ended_days_needed(SOURCE, station, ROUTE, wanted)
        for _, days in groupby(needed, lambda day: (day.year, day.month)):
            jobs.append(Job(SOURCE, ROUTE, Cost(1, 2_500), partial(fetch, station, list(days))))
    return jobs


def fetch(station: Station, days: list[dt.date], feeds: Feeds, batch: Batch) -> None:
    """`days` are of one month."""
    now = feeds.clock()
    due_at = DAILY_EXTRACT.ends(np.array(days, DATE), station.timezone) + OBSERVATION_DELAY + DAILY_EXTRACT.lateness
    overdue = [day for day, due in zip(days, due_at, strict=True) if due <= instant(now)]
    try:
        answer = feeds.http.json(SERVICE, f"{feeds.settings.hko_url}/cis/dailyExtract/dailyExtract_{days[0]:%Y%m}.xml")
    except RefusedError as error:
        # A month may have no file until it has a row.
        if error.status == 404 and not overdue:
            return
        raise
    rows = parse(answer, days[0])
    rows = rows[rows["date"].dt.date.isin(days)]
    available_at = np.minimum(due_at[np.searchsorted(np.array(days, DATE), instants(rows["date"]))], instant(now))
    batch.add(
        schema.OBSERVATIONS, rows.assign(station=station.icao, basis="daily_extract", available_at=in_utc(available_at))
    )
    values = rows["date"].dt.date.value_counts()
    found = set(values.index[values == len(TARGETS)])
    batch.mark(SOURCE, ROUTE, [(station.icao, midnight(day), day in found) for day in days], now)
    if missing := [day for day in overdue if day not in found]:
        batch.problems.append(f"no high or no low on {len(missing)} days, the last of them {missing[-1]}")


def parse(answer: Any, month: dt.date) -> pd.DataFrame:
    """The closing rows, of means and normals, have a word in place of a day."""
    months = _Extract.of(answer).stn.data
    if others := [one.month for one in months if one.month != month.month]:
        raise ContractError(f"it holds month {others[0]}, and not {month.month}")
    rows = []
    for cells in ([cell.strip() for cell in row] for one in months for row in one.rows):
        if cells[0].isdecimal():
            date = _day_of(month, cells[0])
            found = {target: float(cells[at]) for target, at in _COLUMN_OF.items() if _TENTHS.fullmatch(cells[at])}
            if found.get(TMAX, np.inf) < found.get(TMIN, -np.inf):
                raise ContractError(f"the low of {date} is above its high, so the columns may have moved")
            rows += [(date, target.name, celsius) for target, celsius in found.items()]
    table = pd.DataFrame(rows, columns=["date", "target", "value_c"]).astype({"date": DATE, "value_c": float})
    return table[~is_impossible(table["value_c"].to_numpy())]


def _day_of(month: dt.date, day: str) -> dt.date:
    try:
        return month.replace(day=int(day))
    except (ValueError, OverflowError):
        raise ContractError(f"{month:%Y-%m} has no day {day[:20]}") from None
