"""The regional models' grids, as their makers define them. Each is a test of whether it holds a place."""

from math import asin, atan2, cos, degrees, pi, radians, sin, sqrt, tan

_RADIUS_KM = 6371.229


def grid(project, south_west, size):
    """`south_west` and `size` are in the projection's units."""
    return lambda *place: all(
        0 <= value - start <= length for value, start, length in zip(project(*place), south_west, size, strict=True)
    )


def regular(south, west, rows, columns, north_step, east_step):
    return grid(lambda *place: place, (south, west), ((rows - 1) * north_step, (columns - 1) * east_step))


def _east_of(longitude, meridian):
    return radians((longitude - meridian + 180) % 360 - 180)


def lambert(parallel, meridian, first_point, columns, rows, step_km):
    cone = sin(radians(parallel))

    def project(latitude, longitude):
        ratio = tan(pi / 4 + radians(parallel) / 2) / tan(pi / 4 + radians(latitude) / 2)
        radius, angle = _RADIUS_KM / tan(radians(parallel)) * ratio**cone, cone * _east_of(longitude, meridian)
        return radius * sin(angle), -radius * cos(angle)

    return grid(project, project(*first_point), ((columns - 1) * step_km, (rows - 1) * step_km))


def _turned(latitude, longitude, centre):
    """A place on the unit sphere, as seen from above `centre`: toward it, east and north."""
    north, east, tilt = radians(latitude), _east_of(longitude, centre[1]), radians(centre[0])
    toward = sin(tilt) * sin(north) + cos(tilt) * cos(north) * cos(east)
    return toward, cos(north) * sin(east), cos(tilt) * sin(north) - sin(tilt) * cos(north) * cos(east)


def _equal_area_uk(*place):
    toward, east, north = _turned(*place, (54.9, -2.5))
    scale = _RADIUS_KM * sqrt(2 / (1 + toward))
    return scale * east, scale * north


def _rotated_canada(*place):
    toward, east, north = _turned(*place, (90 - 36.0885, 245.305))
    return degrees(atan2(east, toward)), degrees(asin(north))


def globe(*place):
    return True


UKV = grid(_equal_area_uk, (-1158, -1036), (1041 * 2, 969 * 2))
MSM = regular(22.4, 120, 505, 481, 0.05, 0.0625)
AROME = regular(37.5, -12, 1791, 2801, 0.01, 0.01)
ICON_D2 = regular(43.18, -3.94, 746, 1215, 0.02, 0.02)
ICON_EU = regular(29.5, -23.5, 657, 1377, 0.0625, 0.0625)
DINI = lambert(55.5, 352, (39.671, -25.422), 1906, 1606, 2)
CONUS = lambert(38.5, -97.5, (21.138, -122.72), 1799, 1059, 3)
HRDPS = grid(_rotated_canada, _rotated_canada(39.626034, -133.62952), (2539 * 0.0225, 1289 * 0.0225))
