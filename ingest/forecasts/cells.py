"""Each station's cell on the 0.25° grid: chosen once, on land, and then used by every route."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd

from emos.core.geometry import distances_km
from emos.core.stations import Station
from ingest.forecasts import grib
from ingest.forecasts.sources import GFS_GRIB, IFS_GRIB
from ingest.store import Snapshot, schema
from ingest.transport.http import FeedError
from ingest.transport.jobs import ONE_DAY, Batch, Cost, Feeds, Job, Wanted, midnight

_SPACING = 0.25
# Land further away than this says less about an island's airport than the sea around it.
_FURTHEST_LAND_KM = 45.0
_OFFSETS = np.mgrid[-2:3, -3:4].reshape(2, -1).T * _SPACING


def stored(snapshot: Snapshot) -> dict[str, tuple[float, float]]:
    first_chosen = snapshot.read(schema.CELLS).drop_duplicates("station")
    return {row.station: (row.latitude, row.longitude) for row in first_chosen.itertuples()}


def plan(wanted: Wanted, chosen: Mapping[str, tuple[float, float]]) -> list[Job]:
    stations = [station for station in wanted.stations if station.icao not in chosen]
    return [Job("land mask", "GRIB", Cost(4, 300_000), partial(_choose, stations))] if stations else []


def _choose(stations: Sequence[Station], feeds: Feeds, batch: Batch) -> None:
    """Land means land to both ECMWF and NOAA, or to the one whose mask can be fetched."""
    positions = np.array([(station.latitude, station.longitude) for station in stations])
    around = np.round(positions / _SPACING)[:, None] * _SPACING + _OFFSETS
    around = np.stack([around[..., 0].clip(-90, 90), (around[..., 1] + 180) % 360 - 180], axis=-1)
    masks, errors = [], []
    for route in (IFS_GRIB, GFS_GRIB):
        try:
            message = route.one_message(feeds, midnight(feeds.clock().date() - ONE_DAY), grib.LAND)
            points = tuple((north, east) for north, east in around.reshape(-1, 2).tolist())
            masks.append(grib.values_at(grib.download(feeds, message), message.field, points, exact=True))
        except FeedError as error:
            errors.append(str(error))
    if not masks:
        raise FeedError("; ".join(errors))
    on_land = (np.min(masks, axis=0) >= 0.5).reshape(len(stations), -1)
    away = distances_km(around[..., 0], around[..., 1], (positions[:, :1], positions[:, 1:]))
    on_land &= away <= _FURTHEST_LAND_KM
    best = (np.arange(len(stations)), np.where(on_land, away, away + 1e6).argmin(axis=1))
    cells = pd.DataFrame(around[best], columns=["latitude", "longitude"]).assign(on_land=on_land[best])
    batch.add(schema.CELLS, cells.assign(station=[station.icao for station in stations], time=feeds.clock()))
