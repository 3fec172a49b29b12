"""NOAA's National Blend of Models: each US station's maximum, with its standard deviation.

IEM's archive is asked first. The bulletin itself, 30 MB a run, stands in for the newest run.
"""

import datetime as dt
from collections.abc import Collection, Sequence
from functools import partial

import pandas as pd

from emos.core.targets import TMAX
from emos.core.units import is_impossible, to_celsius
from ingest.forecasts.nbm_text import parse_archive, parse_bulletin
from ingest.forecasts.noaa import SERVICE
from ingest.observations import iem
from ingest.store import schema
from ingest.transport.answers import ContractError
from ingest.transport.http import FeedError
from ingest.transport.jobs import ONE_DAY, Batch, Cost, Feeds, Job, Ledger, Wanted, midnight, stretches

SOURCE = "nbm"
ARCHIVE, BULLETIN = "IEM", "NOAA bulletin"

_DAYS = f"{SOURCE}/days"
_DELAY = dt.timedelta(minutes=100)
_CYCLE = dt.timedelta(hours=6)
_FIRST_DAY = dt.date(2018, 11, 7)
# Guam's maximum sits in the other column, and is left out.
_COVERED = ("K", "PA", "PH")
_MISSING = -99
_WIDEST_SPREAD_F = 19


def plan(wanted: Wanted, ledger: Ledger, attempt: int) -> list[Job]:
    codes = [station.icao for station in wanted.stations if station.icao.startswith(_COVERED)]
    newest = newest_run(wanted.now)
    behind = [icao for icao in codes if newest not in ledger.times(SOURCE, icao)]
    if attempt:
        work = partial(from_bulletin, behind, newest)
        return [Job(SOURCE, BULLETIN, Cost(1, 30_000_000), work)] if wanted.live and behind else []
    days = [midnight(day) for day in (wanted.first - ONE_DAY, *wanted.days()) if _FIRST_DAY <= day <= newest.date()]
    return [
        Job(SOURCE, ARCHIVE, Cost(1, 14_000 * len(stretch)), partial(from_archive, icao, stretch))
        for icao in codes
        for stretch, _ in stretches(
            {
                day: [icao]
                for day in days
                if ledger.needs(_DAYS, icao, day, ARCHIVE) and (day.date() < newest.date() or icao in behind)
            },
            366,
        )
    ]


def newest_run(now: dt.datetime) -> dt.datetime:
    """Of the four cycles that IEM archives, so that training and live use see the same ones."""
    start = midnight(now.date())
    return start + (now - _DELAY - start) // _CYCLE * _CYCLE


def from_archive(icao: str, days: Sequence[dt.datetime], feeds: Feeds, batch: Batch) -> None:
    query = {"station": icao, "model": "NBS", "format": "csv"} | iem.span(
        days[0], days[-1] + ONE_DAY - dt.timedelta(minutes=1)
    )
    values = parse_archive(feeds.http.content(iem.SERVICE, f"{feeds.settings.iem_url}/cgi-bin/request/mos.py", query))
    if not ((values["station"] == icao) & values["runtime"].dt.floor("D").isin(days)).all():
        raise ContractError(f"it holds rows of another station than {icao}, or of other days")
    runs = _keep(values, ARCHIVE, feeds, batch)
    now, found, listed = feeds.clock(), {run.date() for run in runs}, set(values["runtime"].dt.date)
    # A day that is listed without a usable maximum is no hole in the archive.
    ended = [day for day in days if day + ONE_DAY <= now and (day.date() in found or day.date() not in listed)]
    batch.mark(_DAYS, ARCHIVE, [(icao, day, day.date() in found) for day in ended], now)
    if not runs:
        batch.problems.append(f"no run for {icao} from {days[0]:%Y-%m-%d} to {days[-1]:%Y-%m-%d}")


def from_bulletin(codes: Collection[str], run: dt.datetime, feeds: Feeds, batch: Batch) -> None:
    body = feeds.http.content(
        SERVICE, f"{feeds.settings.nbm_url}/blend.{run:%Y%m%d}/{run:%H}/text/blend_nbstx.t{run:%H}z"
    )
    values = parse_bulletin(body, codes)
    if not _keep(values[values["runtime"] == run], BULLETIN, feeds, batch):
        raise FeedError(f"the bulletin of {run:%Y-%m-%d %Hz} has no maximum for these stations")


def maxima(values: pd.DataFrame) -> pd.DataFrame:
    """The maximum from 12z to 06z stands in the 00z column, so it belongs to the day before that."""
    rows = values[(values["ftime"].dt.hour == 0) & values["txn"].notna() & (values["txn"] != _MISSING)]
    table = rows[["station"]].assign(
        date=rows["ftime"].dt.tz_convert(None) - ONE_DAY,
        init_time=rows["runtime"],
        value_c=to_celsius(rows["txn"], "F"),
        variance=(rows["xnd"].where(rows["xnd"].between(0, _WIDEST_SPREAD_F)) / 1.8) ** 2,
    )
    return table[~is_impossible(table["value_c"].to_numpy())]


def _keep(values: pd.DataFrame, route: str, feeds: Feeds, batch: Batch) -> set[dt.datetime]:
    rows, now = maxima(values), feeds.clock()
    available_at = (rows["init_time"] + _DELAY).clip(upper=now)
    batch.add(
        schema.FORECASTS,
        rows.assign(
            source=SOURCE, target=TMAX.name, available_at=available_at, members=1, whole_day=True, imported=False
        ),
    )
    runs = set(zip(rows["station"], rows["init_time"], strict=True))
    batch.mark(SOURCE, route, [(icao, run, True) for icao, run in sorted(runs)], now)
    return {run for _, run in runs}
