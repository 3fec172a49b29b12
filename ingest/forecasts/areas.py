"""Where each regional model is of use: boxes that lie inside its grid, clear of the edges."""

from dataclasses import dataclass

from emos.core.stations import Station


@dataclass(frozen=True)
class Box:
    """In degrees north and east."""

    south: float
    north: float
    west: float
    east: float

    def holds(self, station: Station) -> bool:
        return self.south <= station.latitude <= self.north and self.west <= station.longitude <= self.east


Area = tuple[Box, ...]

BRITISH_ISLES = (Box(49.5, 61, -11, 2.5),)
JAPAN_AND_KOREA = (Box(24.5, 45.6, 122, 148),)
AROUND_FRANCE = (Box(41, 53, -6, 10),)
CENTRAL_EUROPE = (Box(44.5, 56.5, -0.5, 17),)
EUROPE = (Box(31, 69, -22, 44),)
NORTHERN_EUROPE = (Box(45, 62, -12, 19), Box(52, 62, 19, 25))
CONTIGUOUS_US = (Box(25, 49, -122, -74), Box(33, 49, -125, -69))
CANADA_AND_NORTHERN_US = (Box(44, 60, -128, -60), Box(40.5, 44, -90, -65))
