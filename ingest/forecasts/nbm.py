"""NOAA's National Blend of Models: each US station's high and low, with their standard deviations.

IEM's archive is asked first. The bulletin itself, 30 MB a run, stands in for the newest run.
"""

import datetime as dt
from collections.abc import Sequence
from functools import partial

import pandas as pd

from emos.core.stations import Station
from ingest.forecasts.nbm_days import highs, lows
from ingest.forecasts.nbm_text import parse_archive, parse_bulletin
from ingest.forecasts.noaa import SERVICE
from ingest.observations import iem
from ingest.store import schema
from ingest.transport.answers import ContractError
from ingest.transport.http import FeedError
from ingest.transport.jobs import ONE_DAY, Batch, Cost, Feeds, Job, Wanted, midnight, stretches
from ingest.transport.ledger import Ledger

SOURCE = "nbm"
ARCHIVE, BULLETIN = "IEM", "NOAA bulletin"

_DAYS = f"{SOURCE}/days"
_DELAY = dt.timedelta(minutes=100)
_CYCLE = dt.timedelta(hours=6)
_FIRST_DAY = dt.date(2018, 11, 7)
# Guam's maximum sits in the other column, and is left out.
_COVERED = ("K", "PA", "PH")


def plan(wanted: Wanted, ledger: Ledger, attempt: int) -> list[Job]:
    covered = [station for station in wanted.stations if station.icao.startswith(_COVERED)]
    newest = newest_run(wanted.now)
    behind = [station for station in covered if newest not in ledger.times(SOURCE, station.icao)]
    if attempt:
        work = partial(from_bulletin, behind, newest)
        return [Job(SOURCE, BULLETIN, Cost(1, 30_000_000), work)] if wanted.live and behind else []
    days = [midnight(day) for day in (wanted.first - ONE_DAY, *wanted.days()) if _FIRST_DAY <= day <= newest.date()]
    return [
        Job(SOURCE, ARCHIVE, Cost(1, 14_000 * len(stretch)), partial(from_archive, station, stretch))
        for station in covered
        for stretch, _ in stretches(
            {
                day: [station.icao]
                for day in days
                if ledger.needs(_DAYS, station.icao, day, ARCHIVE) and (day.date() < newest.date() or station in behind)
            },
            366,
        )
    ]


def newest_run(now: dt.datetime) -> dt.datetime:
    """Of the four cycles that IEM archives, so that training and live use see the same ones."""
    start = midnight(now.date())
    return start + (now - _DELAY - start) // _CYCLE * _CYCLE


def from_archive(station: Station, days: Sequence[dt.datetime], feeds: Feeds, batch: Batch) -> None:
    icao = station.icao
    query = {"station": icao, "model": "NBS", "format": "csv"} | iem.span(
        days[0], days[-1] + ONE_DAY - dt.timedelta(minutes=1)
    )
    values = parse_archive(feeds.http.content(iem.SERVICE, f"{feeds.settings.iem_url}/cgi-bin/request/mos.py", query))
    if not ((values["station"] == icao) & values["runtime"].dt.floor("D").isin(days)).all():
        raise ContractError(f"it holds rows of another station than {icao}, or of other days")
    runs = _keep(values, [station], ARCHIVE, feeds, batch)
    now, found, listed = feeds.clock(), {run.date() for run in runs}, set(values["runtime"].dt.date)
    # A day that is listed without a usable maximum is no hole in the archive.
    ended = [day for day in days if day + ONE_DAY <= now and (day.date() in found or day.date() not in listed)]
    batch.mark(_DAYS, ARCHIVE, [(icao, day, day.date() in found) for day in ended], now)
    if not runs:
        batch.problems.append(f"no run for {icao} from {days[0]:%Y-%m-%d} to {days[-1]:%Y-%m-%d}")


def from_bulletin(stations: Sequence[Station], run: dt.datetime, feeds: Feeds, batch: Batch) -> None:
    body = feeds.http.content(
        SERVICE, f"{feeds.settings.nbm_url}/blend.{run:%Y%m%d}/{run:%H}/text/blend_nbstx.t{run:%H}z"
    )
    values = parse_bulletin(body, [station.icao for station in stations])
    if not _keep(values[values["runtime"] == run], stations, BULLETIN, feeds, batch):
        raise FeedError(f"the bulletin of {run:%Y-%m-%d %Hz} has no maximum for these stations")


def _keep(
    values: pd.DataFrame, stations: Sequence[Station], route: str, feeds: Feeds, batch: Batch
) -> set[dt.datetime]:
    """The runs that have a high."""
    found, now = highs(values), feeds.clock()
    for rows in (found, *(lows(values, station) for station in stations)):
        available_at = (rows["init_time"] + _DELAY).clip(upper=now)
        batch.add(
            schema.FORECASTS,
            rows.assign(source=SOURCE, available_at=available_at, members=1, whole_day=True, imported=False),
        )
    runs = set(zip(found["station"], found["init_time"], strict=True))
    batch.mark(SOURCE, route, [(icao, run, True) for icao, run in sorted(runs)], now)
    return {run for _, run in runs}
