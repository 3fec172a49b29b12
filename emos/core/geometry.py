"""Distances on the globe, for grids of any shape."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from emos.core.arrays import Array

_EARTH_RADIUS_KM = 6371.0
# Wider than the spacing of any grid that is worth reading.
_BAND_DEGREES = 2.0


def distances_km(latitudes: Array, longitudes: Array, point: tuple[ArrayLike, ...]) -> Array:
    north, east, from_north, from_east = (np.radians(degrees) for degrees in (latitudes, longitudes, *point))
    haversine = np.sin((north - from_north) / 2) ** 2
    haversine += np.cos(north) * np.cos(from_north) * np.sin((east - from_east) / 2) ** 2
    return np.asarray(2 * _EARTH_RADIUS_KM * np.arcsin(np.sqrt(np.minimum(haversine, 1))))


def nearby(latitudes: Array, longitudes: Array, point: tuple[float, float]) -> tuple[Array, Array]:
    """The positions of the grid points around the point's latitude, with their distances from it."""
    band = np.flatnonzero(np.abs(latitudes - point[0]) <= _BAND_DEGREES)
    band = band if len(band) else np.arange(len(latitudes))
    return band, distances_km(latitudes[band], longitudes[band], point)


def nearest_points(latitudes: Array, longitudes: Array, points: Sequence[tuple[float, float]]) -> Array:
    candidates = (nearby(latitudes, longitudes, point) for point in points)
    return np.array([band[distances.argmin()] for band, distances in candidates], int)
