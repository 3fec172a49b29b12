"""Weather fetched for one place must not stay behind when its station is put somewhere else."""

import datetime as dt
from collections.abc import Iterable

import numpy as np
import pandas as pd

from emos.core.geometry import distances_km
from emos.core.stations import Station
from ingest.store import schema
from ingest.store.snapshot import Snapshot
from ingest.store.transaction import Transaction

# Less than these is the same airport, typed more or less exactly.
_SAME_PLACE_KM, _SAME_HEIGHT_M = 2.0, 50.0
# No cell is chosen further than this from its station.
_CELL_REACH_KM = 50.0
_FETCHED_FOR_A_POSITION = (schema.CELLS, schema.POSITIONS, schema.RISES)


def moved(snapshot: Snapshot, stations: Iterable[Station]) -> list[str]:
    """The stations whose position, height or time zone is not the one that their weather was fetched for."""
    positions, cells = (
        snapshot.read(table).drop_duplicates("station").set_index("station")
        for table in (schema.POSITIONS, schema.CELLS)
    )

    def has_moved(station: Station) -> bool:
        if station.icao not in positions.index:
            return station.icao in cells.index and _km_from(cells.loc[station.icao], station) > _CELL_REACH_KM
        was = positions.loc[station.icao]
        return bool(
            _km_from(was, station) > _SAME_PLACE_KM
            or abs(was["elevation_m"] - station.elevation_m) > _SAME_HEIGHT_M
            or was["timezone"] != station.timezone
        )

    return [station.icao for station in stations if has_moved(station)]


def settle_in(transaction: Transaction, stations: list[Station], now: dt.datetime) -> list[str]:
    """Note where each station is. Those that have moved lose the weather fetched for them, and are returned.

    Raw reports and prices belong to the code and not to the place, and stay.
    """
    if codes := moved(transaction, stations):
        venues = {venue for station in stations for venue in station.markets}
        for name in transaction.run_groups():
            transaction.run_group(name).erase(lambda station, times: np.full(times.shape, station in codes))
        for table in _FETCHED_FOR_A_POSITION:
            transaction.delete(table, lambda rows: rows["station"].isin(codes))
        transaction.delete(schema.FORECASTS, lambda rows: rows["station"].isin(codes) & ~rows["imported"])
        for table in (schema.PREDICTORS, schema.PREDICTORS.covered):
            transaction.delete(table, lambda rows: rows["station"].isin(codes) & (rows[schema.IMPORT_NUMBER] == 0))
        transaction.delete(
            schema.FETCHED,
            lambda rows: rows["station"].isin(codes) & ~rows["source"].astype(str).str.split("/").str[0].isin(venues),
        )
    noted = set(transaction.read(schema.POSITIONS, ["station"])["station"])
    new = [vars(station) | {"station": station.icao, "time": now} for station in stations if station.icao not in noted]
    transaction.upsert(schema.POSITIONS, pd.DataFrame(new))
    return codes


def _km_from(place: pd.Series, station: Station) -> float:
    return float(distances_km(place["latitude"], place["longitude"], (station.latitude, station.longitude)))
