"""GRIB messages by byte range: checked, decoded in memory, and reduced to a few cells."""

import datetime as dt
import os
import threading
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from emos.core.arrays import Array
from emos.core.geometry import distances_km, nearest_points
from emos.core.stations import Station
from emos.core.units import KELVIN_AT_0C
from ingest.forecasts.routes import DeclaredRoute
from ingest.forecasts.samples import Samples, Shape
from ingest.transport.http import FeedError, RefusedError, Service
from ingest.transport.jobs import Feeds

CONCURRENCY = 24
# Discipline, category and number are WMO's, and outlast the renaming of parameters.
Parameter = tuple[int, int, int]
TEMPERATURE = (0, 0, 0)
LAND = (2, 0, 0)
MAX_POINTS = 30_000_000

# A decoded field is 8 MB. A few threads that do nothing else use the same memory again for each.
_decoders = ThreadPoolExecutor(os.cpu_count() or 1)
_grids_lock = threading.Lock()
_cells_by_grid: dict[tuple[str, tuple[tuple[float, float], ...]], tuple[list[int], float]] = {}


@dataclass(frozen=True)
class Field:
    """What a message must say that it is."""

    init_time: dt.datetime
    step: int
    member: int = 0
    parameter: Parameter = TEMPERATURE


@dataclass(frozen=True)
class Message:
    """A field, and where its bytes are on each mirror."""

    field: Field
    service: Service
    urls: Sequence[str]
    byte_range: tuple[int, int | None]


@dataclass(frozen=True, kw_only=True)
class GribRoute(DeclaredRoute):
    bulky: bool = True
    cycle: dt.timedelta = dt.timedelta(hours=6)
    needs_cells: bool = True

    @abstractmethod
    def one_message(self, feeds: Feeds, run: dt.datetime, parameter: Parameter = TEMPERATURE) -> Message:
        """At step 0."""

    def check(self, feeds: Feeds, run: dt.datetime, station: Station) -> None:
        message = self.one_message(feeds, run)
        values_at(download(feeds, message), message.field, (feeds.cells[station.icao],), exact=True)


def from_any_mirror(feeds: Feeds, service: Service, urls: Sequence[str], **options: Any) -> tuple[bytes, list[str]]:
    """The content, and the mirrors again with the one that answered first."""
    errors = []
    for position, url in enumerate(urls):
        try:
            content = feeds.http.content(service, url, patient=position == len(urls) - 1, **options)
            return content, [*urls[position:], *urls[:position]]
        except FeedError as error:
            errors.append(error)
    raise next((error for error in errors if not _is_not_found(error)), errors[0])


def _is_not_found(error: FeedError) -> bool:
    """A 403 may be a bucket's word for a key that it lacks, but may as well be a proxy's or a ban."""
    return isinstance(error, RefusedError) and error.status == 404


def first_of(messages: list[Message]) -> Message:
    if not messages:
        raise FeedError("the index does not list the parameter")
    return messages[0]


def download(feeds: Feeds, message: Message) -> bytes:
    return from_any_mirror(feeds, message.service, message.urls, byte_range=message.byte_range)[0]


def fetch_run(
    feeds: Feeds,
    init_time: dt.datetime,
    shape: Shape,
    stations: Sequence[Station],
    indexes: Sequence[Callable[[], list[Message]]],
) -> list[Samples]:
    """Nothing for a run that lacks a file: the last steps, which come last, are read first."""
    cells = tuple(feeds.cells[station.icao] for station in stations)
    celsius = np.full((len(stations), len(shape.steps), shape.members), np.nan)

    def read(message: Message) -> None:
        kelvin = values_at(download(feeds, message), message.field, cells, exact=True)
        celsius[:, message.field.step // shape.step_hours, message.field.member] = kelvin - KELVIN_AT_0C

    pool = ThreadPoolExecutor(CONCURRENCY)
    try:
        messages = indexes[-1]()
        messages += [message for found in pool.map(lambda index: index(), indexes[:-1]) for message in found]
        if len({message.field for message in messages}) < len(shape.steps) * shape.members:
            raise FeedError(f"the run of {init_time:%Y-%m-%d %Hz} is incomplete: its indexes lack a step or a member")
        list(pool.map(read, messages))
    except RefusedError as error:
        if _is_not_found(error):
            return []
        raise
    finally:
        pool.shutdown(cancel_futures=True)
    return [Samples(one, init_time, shape.step_hours, values) for one, values in zip(stations, celsius, strict=True)]


def values_at(content: bytes, field: Field, points: tuple[tuple[float, float], ...], *, exact: bool = False) -> Array:
    """The values at the nearest cells. With `exact`, each point must be a cell's centre."""
    return _decoders.submit(_values_at, content, field, points, exact=exact).result()


def _values_at(content: bytes, field: Field, points: tuple[tuple[float, float], ...], *, exact: bool) -> Array:
    import eccodes

    with _opened(content, field) as handle:
        key = (eccodes.codes_get(handle, "md5GridSection"), points)
        with _grids_lock:
            if key not in _cells_by_grid:
                latitudes, longitudes = (eccodes.codes_get_array(handle, axis) for axis in ("latitudes", "longitudes"))
                nearest = nearest_points(latitudes, longitudes, points)
                away = distances_km(latitudes[nearest], longitudes[nearest], tuple(np.array(points).T))
                _cells_by_grid[key] = (nearest.tolist(), float(away.max()))
        cells, furthest_km = _cells_by_grid[key]
        if exact and furthest_km > 0.1:
            raise FeedError("the grid has changed: it has no cell at the centre stored for a station")
        return _decoded(handle, cells)


def _decoded(handle: Any, cells: list[int]) -> Array:
    import eccodes

    # CCSDS is decoded front to back, so a stream that is declared shorter stops at the last cell wanted.
    # With northern stations only, that spares half the work. A bitmap would shift the positions.
    if eccodes.codes_get(handle, "packingType") == "grid_ccsds" and not eccodes.codes_get(handle, "bitmapPresent"):
        needed = min(max(cells) + 1, eccodes.codes_get_long(handle, "numberOfValues"))
        eccodes.codes_set_long(handle, "numberOfValues", needed)
    values = np.array(eccodes.codes_get_double_elements(handle, "values", cells))
    return np.where(values == eccodes.codes_get(handle, "missingValue"), np.nan, values)


@contextmanager
def _opened(content: bytes, field: Field) -> Iterator[Any]:
    """An ecCodes handle on exactly one whole message that is `field`. An index can be stale."""
    import eccodes

    if content[:4] != b"GRIB" or content[-4:] != b"7777" or int.from_bytes(content[8:16]) != len(content):
        raise FeedError(f"the index is stale: its range for step {field.step} is not one GRIB message")
    expected: dict[str, int] = dict(
        zip(("discipline", "parameterCategory", "parameterNumber"), field.parameter, strict=True)
    )
    expected |= {"dataDate": int(f"{field.init_time:%Y%m%d}"), "dataTime": field.init_time.hour * 100}
    expected |= {"indicatorOfUnitOfTimeRange": 1, "forecastTime": field.step, "perturbationNumber": field.member}
    if field.parameter == TEMPERATURE:
        expected |= {"typeOfFirstFixedSurface": 103, "level": 2, "typeOfStatisticalProcessing": 0, "derivedForecast": 0}
    handle = None
    try:
        handle = eccodes.codes_new_from_message(content)
        for key, value in expected.items():
            defined = eccodes.codes_is_defined(handle, key)
            found = eccodes.codes_get_long(handle, key) if defined else 0
            # A mean, or a maximum over time, is another quantity whatever its code.
            if found != value or (defined and key in ("typeOfStatisticalProcessing", "derivedForecast")):
                raise FeedError(f"the message for step {field.step} is not the one asked for: its {key} is {found}")
        if eccodes.codes_get_long(handle, "numberOfDataPoints") > MAX_POINTS:
            raise FeedError(f"a message's grid is past the limit of {MAX_POINTS:,} points")
        yield handle
    except eccodes.GribInternalError as error:
        raise FeedError(f"the message for step {field.step} cannot be decoded: {error}") from None
    finally:
        if handle is not None:
            eccodes.codes_release(handle)
