"""NOAA's National Blend of Models: each US station's maximum, with its standard deviation.

IEM's archive is asked first. The bulletin itself, 30 MB a run, stands in for the newest run.
"""

import datetime as dt
import io
import re
from collections.abc import Collection, Sequence
from functools import partial

import numpy as np
import pandas as pd

from emos.records import INSTANT
from emos.units import is_impossible, to_celsius
from ingest.fetching.http import FeedError
from ingest.fetching.jobs import ONE_DAY, Batch, Cost, Feeds, Job, Ledger, Wanted, midnight, stretches
from ingest.forecasts.noaa import SERVICE
from ingest.observations import iem
from ingest.store import schema

SOURCE = "nbm"
ARCHIVE, BULLETIN = "IEM", "NOAA bulletin"

_DAYS = f"{SOURCE}/days"
_DELAY = dt.timedelta(minutes=100)
_CYCLE = dt.timedelta(hours=6)
_FIRST_DAY = dt.date(2018, 11, 7)
# Guam's maximum sits in the other column, and is left out.
_COVERED = ("K", "PA", "PH")
_HEADER = re.compile(r"\s*(\w+)\s+NBM .*GUIDANCE\s+(\d+)/(\d+)/(\d{4})\s+(\d\d)00 UTC")
_ROWS = {"TXN": "txn", "N/X": "txn", "X/N": "txn", "TXNMN": "txn", "XND": "xnd", "TXNSD": "xnd"}
_MISSING = -99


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
    runs = _keep(values[values["station"] == icao], ARCHIVE, feeds, batch)
    now, found = feeds.clock(), {run.date() for run in runs}
    batch.mark(_DAYS, ARCHIVE, [(icao, day, day.date() in found and day + ONE_DAY <= now) for day in days], now)
    if not runs:
        batch.problems.append(f"no run for {icao} from {days[0]:%Y-%m-%d} to {days[-1]:%Y-%m-%d}")


def from_bulletin(codes: Collection[str], run: dt.datetime, feeds: Feeds, batch: Batch) -> None:
    body = feeds.http.content(
        SERVICE, f"{feeds.settings.nbm_url}/blend.{run:%Y%m%d}/{run:%H}/text/blend_nbstx.t{run:%H}z"
    )
    values = parse_bulletin(body, codes)
    if not _keep(values[values["runtime"] == run], BULLETIN, feeds, batch):
        raise FeedError(f"the bulletin of {run:%Y-%m-%d %Hz} has no maximum for these stations")


def parse_archive(body: bytes) -> pd.DataFrame:
    """A column that is empty throughout is left out of the answer, so they are read by name."""
    rows = iem.table(body, ("runtime", "ftime", "station")).reindex(
        columns=["station", "runtime", "ftime", "txn", "xnd"]
    )
    times = {name: pd.to_datetime(rows[name], format="%Y-%m-%d %H:%M:%S", utc=True) for name in ("runtime", "ftime")}
    return rows.astype({"txn": float, "xnd": float}).assign(**times)


def parse_bulletin(body: bytes, codes: Collection[str]) -> pd.DataFrame:
    """Cells are three characters wide and can touch or be blank, so they are cut where the FHR row's end."""
    cells: dict[tuple[str, dt.datetime, dt.datetime], dict[str, float]] = {}
    block: tuple[str, dt.datetime] | None = None
    columns: list[tuple[int, int]] = []
    for line in io.TextIOWrapper(io.BytesIO(body), "ascii", "replace"):
        if "GUIDANCE" in line:
            found, block, columns = _HEADER.match(line), None, []
            if found and found[1] in codes:
                block = found[1], dt.datetime(int(found[4]), int(found[2]), int(found[3]), int(found[5]), tzinfo=dt.UTC)
        elif block and (label := line[:7].split()[:1]):
            if label == ["FHR"]:
                columns = [(hours.end(), int(hours[0])) for hours in re.finditer(r"\d{1,3}(?=(?:\d{3})*(?!\d))", line)]
            for end, hours in columns if label[0] in _ROWS else ():
                if cell := line.rstrip("\n").ljust(end)[end - 3 : end].strip():
                    cells.setdefault((*block, block[1] + dt.timedelta(hours=hours)), {})[_ROWS[label[0]]] = int(cell)
    rows = [(*key, values.get("txn"), values.get("xnd")) for key, values in cells.items()]
    table = pd.DataFrame(rows, columns=["station", "runtime", "ftime", "txn", "xnd"])
    return table.astype({"runtime": INSTANT, "ftime": INSTANT, "txn": float, "xnd": float})


def maxima(values: pd.DataFrame) -> pd.DataFrame:
    """The maximum from 12z to 06z stands in the 00z column, so it belongs to the day before that."""
    values = values.replace({"txn": _MISSING, "xnd": _MISSING}, np.nan)
    rows = values[(values["ftime"].dt.hour == 0) & values["txn"].notna()]
    table = rows[["station"]].assign(
        date=rows["ftime"].dt.tz_convert(None) - ONE_DAY,
        init_time=rows["runtime"],
        tmax_c=to_celsius(rows["txn"], "F"),
        variance=(rows["xnd"] / 1.8) ** 2,
    )
    return table[~is_impossible(table["tmax_c"].to_numpy())]


def _keep(values: pd.DataFrame, route: str, feeds: Feeds, batch: Batch) -> set[dt.datetime]:
    rows, now = maxima(values), feeds.clock()
    available_at = (rows["init_time"] + _DELAY).clip(upper=now)
    batch.add(
        schema.FORECASTS,
        rows.assign(source=SOURCE, available_at=available_at, members=1, whole_day=True, imported=False),
    )
    runs = set(zip(rows["station"], rows["init_time"], strict=True))
    batch.mark(SOURCE, route, [(icao, run, True) for icao, run in sorted(runs)], now)
    return {run for _, run in runs}
