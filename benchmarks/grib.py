"""The first day of an IFS ensemble run by GRIB from a local server, against ecmwf-opendata with cfgrib.

The server is a separate process, and adds 50 ms to every request.
"""

import contextlib
import dataclasses
import datetime as dt
import io
import multiprocessing
import time
from collections.abc import Callable, Iterator
from tempfile import TemporaryDirectory
from typing import Any

import eccodes
import numpy as np
import xarray
from ecmwf.opendata import Client

from emos.core.stations import load_stations
from ingest.forecasts.samples import Shape
from ingest.forecasts.sources import SOURCES
from ingest.settings import Settings
from ingest.transport.http import Http
from ingest.transport.jobs import Feeds
from tests.support.feeds import Servers, messages

RUN = dt.datetime(2026, 4, 10, tzinfo=dt.UTC)
STEPS = range(0, 25, 3)
ROUNDS = 5


class _FirstDay(Shape):
    """The plain way writes all that it fetches to disk, which for a whole run is 1.2 GB."""

    @property
    def steps(self) -> range:
        return STEPS


def run() -> None:
    stations = [station for station in load_stations().values() if station.fetch]
    cells = {one.icao: (round(one.latitude * 4) / 4, round(one.longitude * 4) / 4) for one in stations}
    with _server() as addresses, TemporaryDirectory() as folder:
        settings = Settings(**addresses)

        def ours(cells: dict[str, tuple[float, float]]) -> None:
            feeds = Feeds(settings, Http(settings), lambda: RUN, cells)
            route = dataclasses.replace(SOURCES["ifs_ens"].routes[1], shape=_FirstDay(51, 3))
            fetched = route.fetch(feeds, [RUN], stations)
            assert sum(np.isfinite(one.celsius).sum() for one in fetched) == len(STEPS) * 51 * len(stations)

        def plain() -> None:
            client = Client(settings.ecmwf_urls[0], source_accept_ranges=True, source_accept_multiple_ranges=False)
            target = f"{folder}/run.grib2"
            with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
                client.retrieve(
                    date=RUN.date(),
                    time=0,
                    stream="enfo",
                    type=["cf", "pf"],
                    param="2t",
                    step=list(STEPS),
                    target=target,
                )
            north, east = (xarray.DataArray(list(axis)) for axis in zip(*cells.values(), strict=True))
            field = xarray.open_dataset(target, engine="cfgrib", ignore_keys=["dataType"], decode_timedelta=True)["t2m"]
            # A step at a time: cfgrib decodes whole fields before it selects, and a run of them is 8 GB.
            values = [
                field.isel(step=n).load().sel(latitude=north, longitude=east, method="nearest")
                for n in range(len(STEPS))
            ]
            assert sum(step.size for step in values) == len(STEPS) * 51 * len(stations)

        contents = [messages.message("ecmwf", "ifs", "2t", RUN, step, 1, True) for step in STEPS]

        def bare() -> None:
            for content in contents * 51:
                handle = eccodes.codes_new_from_message(content)
                eccodes.codes_get_values(handle)
                eccodes.codes_release(handle)

        ways = {
            "emos, default stations": lambda: ours(cells),
            "emos, with a station at the South Pole": lambda: ours(cells | {stations[0].icao: (-90.0, 0.0)}),
            "ecCodes, decoding only, on one thread": bare,
        }
        # In turn, so that a slow spell of the machine falls on each alike.
        rounds = [[_timed(way) for way in ways.values()] for _ in range(ROUNDS)]
        times = dict(zip(ways, np.mean(rounds, axis=0).tolist(), strict=True))
        times["`ecmwf-opendata` and cfgrib"] = _timed(plain)
        print(f"{len(STEPS) * 51:,} messages of {len(contents[0]) / 1e6:.2f} MB\n")
        print("| | Wall | CPU | Faster than the plain way | CPU against decoding only |\n|---|---|---|---|---|")
        *_, (_, decoding_cpu), (plain_wall, _) = times.values()
        for name, (wall, cpu) in times.items():
            print(f"| {name} | {wall:.1f} s | {cpu:.1f} s | {plain_wall / wall:.1f}× | {cpu / decoding_cpu:.2f}× |")


def _timed(work: Callable[[], None]) -> tuple[float, float]:
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    return time.perf_counter() - wall, time.process_time() - cpu


@contextlib.contextmanager
def _server() -> Iterator[dict[str, Any]]:
    context = multiprocessing.get_context("spawn")
    here, there = context.Pipe()
    process = context.Process(target=_serve, args=(there,), daemon=True)
    process.start()
    try:
        yield here.recv()
    finally:
        process.terminate()


def _serve(pipe: Any) -> None:
    servers = Servers(latency=0.05)
    servers.state["rough"] = True
    for step in range(0, 24, 3):
        for name in ("2t", "2d"):
            messages.template("ecmwf", name, RUN, step, 1, True)
    pipe.send(servers.settings)
    pipe.recv()
