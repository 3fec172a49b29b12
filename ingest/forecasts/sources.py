"""The weather models. A new one is one entry here."""

import datetime as dt
from dataclasses import dataclass

from ingest.forecasts.dynamical import PointApi
from ingest.forecasts.ecmwf import EcmwfGrib
from ingest.forecasts.noaa import NoaaGrib
from ingest.forecasts.open_meteo import OpenMeteo
from ingest.forecasts.open_meteo_api import Model
from ingest.forecasts.routes import DeclaredRoute, declared
from ingest.forecasts.samples import Route, Shape
from ingest.transport.jobs import ONE_DAY


@dataclass(frozen=True)
class Source:
    """`routes` are cheapest first. A route with more members than the source gives its first ones."""

    name: str
    members: int
    routes: tuple[Route, ...]

    @property
    def declared_routes(self) -> list[DeclaredRoute]:
        return [declared(route) for route in self.routes]


def _after(hours: int, minutes: int) -> dt.timedelta:
    return dt.timedelta(hours=hours, minutes=minutes)


_IFS_ENS, _AIFS, _AIFS_ENS, _GFS, _GEFS = Shape(51, 3), Shape(1, 6), Shape(51, 6), Shape(1, 1), Shape(31, 3)

# The point API's delays are the start of its update plus the 35 minutes that one can take.
_IFS_POINTS = PointApi(
    "ecmwf-ifs-ens-forecast-15-day-0-25-degree",
    _IFS_ENS,
    first_run=dt.date(2024, 4, 1),
    delay=_after(8, 40),
    cycle=ONE_DAY,
)
_AIFS_POINTS = PointApi("ecmwf-aifs-single-forecast", _AIFS, first_run=dt.date(2024, 4, 1), delay=_after(6, 48))
_AIFS_ENS_POINTS = PointApi("ecmwf-aifs-ens-forecast", _AIFS_ENS, first_run=dt.date(2025, 7, 2), delay=_after(7, 35))
_GFS_POINTS = PointApi("noaa-gfs-forecast", _GFS, first_run=dt.date(2021, 5, 1), delay=_after(6, 13))
_GEFS_POINTS = PointApi(
    "noaa-gefs-forecast-35-day", _GEFS, first_run=dt.date(2020, 10, 1), delay=_after(7, 20), cycle=ONE_DAY
)

IFS_GRIB = EcmwfGrib("ifs", Shape(1, 3), first_run=dt.date(2024, 3, 1), delay=_after(7, 34))
_IFS_ENS_GRIB = EcmwfGrib("ifs", _IFS_ENS, first_run=dt.date(2024, 3, 1), delay=_after(8, 1))
_AIFS_GRIB = EcmwfGrib("aifs-single", _AIFS, first_run=dt.date(2024, 3, 1), delay=_after(6, 15))
_AIFS_ENS_GRIB = EcmwfGrib("aifs-ens", _AIFS_ENS, first_run=dt.date(2025, 7, 2), delay=_after(7, 40))
GFS_GRIB = NoaaGrib(_GFS, first_run=dt.date(2021, 3, 23), delay=_after(5, 35))
_GEFS_GRIB = NoaaGrib(_GEFS, first_run=dt.date(2020, 9, 24), delay=_after(5, 35))

# Open-Meteo ended the regridded ICON on 2026-11-30. The native one has no history before that autumn.
_NATIVE_ICON = Model("dwd_icon_global_native", "dwd_icon_global_native", since=dt.date(2026, 11, 23))
_OPEN_METEO = (
    OpenMeteo("icon", "dwd_icon_global", "dwd_icon", successors=(_NATIVE_ICON,)),
    # Its earlier single runs are hindcasts, which nobody had at the time.
    OpenMeteo("ifs_9km", "ecmwf_ifs", "ecmwf_ifs", first_run=dt.date(2024, 11, 13)),
    OpenMeteo("ukmo", "ukmo_global_deterministic_10km", "ukmo_global_deterministic_10km"),
    OpenMeteo("jma", "jma_gsm", "jma_gsm", first_previous_run=dt.date(2018, 1, 1)),
    OpenMeteo("gem", "cmc_gem_gdps", "cmc_gem_gdps_15km", first_run=dt.date(2026, 8, 18)),
    OpenMeteo("meteofrance", "meteofrance_arpege_world", "meteofrance_arpege_world025"),
)

_TABLE = (
    Source("ifs", 1, (_IFS_POINTS, IFS_GRIB)),
    Source("ifs_ens", 51, (_IFS_POINTS, _IFS_ENS_GRIB)),
    Source("aifs", 1, (_AIFS_POINTS, _AIFS_GRIB)),
    Source("aifs_ens", 51, (_AIFS_ENS_POINTS, _AIFS_ENS_GRIB)),
    Source("gfs", 1, (_GFS_POINTS, GFS_GRIB)),
    Source("gefs", 31, (_GEFS_POINTS, _GEFS_GRIB)),
    *(Source(route.source, 1, (route,)) for route in _OPEN_METEO),
)
SOURCES = {source.name: source for source in _TABLE}
