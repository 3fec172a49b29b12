"""Where a GRIB message's values lie, and which of them are the stations'."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from emos.core.arrays import Array
from emos.core.geometry import distances_km, nearby, nearest_points
from emos.core.stations import Station
from ingest.forecasts.grib import MAX_POINTS

# DWD's discipline, category and number for the coordinates of ICON's triangles.
_AXES = {(0, 191, 1): "CLAT", (0, 191, 2): "CLON"}
# On these, ecCodes goes east and north from the first point, whatever order the message states.
_PROJECTED = ("lambert", "polar_stereographic", "mercator")


class NoCoordinatesError(Exception):
    """An icosahedral grid's coordinates come in messages of their own, which have not been seen."""


@dataclass(frozen=True)
class Cells:
    """The stations inside a grid, each with the position of its nearest value."""

    stations: list[str]
    positions: Array


class Grids:
    """Finds the stations' cells once for each grid. Messages are cfgrib's."""

    def __init__(self, stations: Sequence[Station]) -> None:
        self._stations = stations
        self._cells: dict[str, Cells] = {}
        self._axes: dict[tuple[str, str], Array] = {}

    def learn(self, message: Any) -> bool:
        """Keep the message if it gives coordinates, and say whether it did."""
        axis = _AXES.get(parameter(message))
        if axis:
            self._axes[message["md5GridSection"], axis] = values(message)
        return bool(axis)

    def cells(self, message: Any) -> Cells:
        grid = message["md5GridSection"]
        if grid not in self._cells:
            if message["gridType"] != "unstructured_grid":
                self._cells[grid] = self._nearest(*_coordinates(message))
            elif (grid, "CLAT") in self._axes and (grid, "CLON") in self._axes:
                self._cells[grid] = self._nearest(self._axes[grid, "CLAT"], self._axes[grid, "CLON"])
            else:
                raise NoCoordinatesError
        return self._cells[grid]

    def _nearest(self, latitudes: Array, longitudes: Array) -> Cells:
        points = [(station.latitude, station.longitude) for station in self._stations]
        known = np.flatnonzero(np.isfinite(latitudes + longitudes))
        latitudes, longitudes = latitudes[known], longitudes[known]
        nearest = nearest_points(latitudes, longitudes, points)
        away = distances_km(latitudes[nearest], longitudes[nearest], tuple(np.array(points).T))
        inside = away <= np.array([_reach_km(latitudes, longitudes, cell) for cell in nearest])
        codes = [station.icao for station in compress(self._stations, inside)]
        return Cells(codes, known[nearest[inside]])


def parameter(message: Any) -> tuple[int, int, int]:
    keys = ("discipline", "parameterCategory", "parameterNumber")
    discipline, category, number = (message.get(f"{key}:int", -1) for key in keys)
    return discipline, category, number


def values(message: Any) -> Array:
    """In the order in which they are stored, with NaN for a gap."""
    _require_small(message)
    found = np.atleast_1d(np.asarray(message["values"], float))
    return np.where(found == message["missingValue:float"], np.nan, found)


def _coordinates(message: Any) -> tuple[Array, Array]:
    """The latitude and longitude of each value, from ecCodes."""
    _require_small(message)
    by_column = message.get("jPointsAreConsecutive")
    if message["gridType"] in _PROJECTED and (
        by_column or message["iScansNegatively"] or not message["jScansPositively"]
    ):
        raise ValueError(
            f"its {message['gridType']} grid is not stored in rows from the south-west corner, and ecCodes cannot "
            "place such points. Regrid it to latitudes and longitudes"
        )
    latitudes, longitudes = (np.atleast_1d(message[axis]) for axis in ("latitudes", "longitudes"))
    # Every other row runs backwards, as in the NDFD. The coordinates that ecCodes gives do not.
    if message.get("alternativeRowScanning"):
        for axis in (latitudes, longitudes):
            rows = axis.reshape(-1, message["Nj" if by_column else "Ni"])
            rows[1::2] = rows[1::2, ::-1].copy()
    return latitudes, longitudes


def _require_small(message: Any) -> None:
    if message["numberOfDataPoints"] > MAX_POINTS:
        raise ValueError(f"its grid is past the limit of {MAX_POINTS:,} points")


def _reach_km(latitudes: Array, longitudes: Array, cell: int) -> float:
    """About one grid spacing. A station further than this from its nearest cell is outside the grid."""
    distances = nearby(latitudes, longitudes, (latitudes[cell], longitudes[cell]))[1]
    fourth = min(4, len(distances) - 1)
    return 0.75 * float(np.partition(distances, fourth)[fourth])
