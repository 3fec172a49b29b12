"""The weather models. A new one is one entry here."""

import datetime as dt
from dataclasses import dataclass

from ingest.forecasts.dynamical import PointApi
from ingest.forecasts.ecmwf import EcmwfGrib
from ingest.forecasts.noaa import NoaaGrib
from ingest.forecasts.open_meteo import Model, OpenMeteo
from ingest.forecasts.samples import Route, Shape


@dataclass(frozen=True)
class Source:
    """`routes` are cheapest first. A route with more members than the source gives its first ones."""

    name: str
    members: int
    routes: tuple[Route, ...]


def _after(hours: int, minutes: int) -> dt.timedelta:
    return dt.timedelta(hours=hours, minutes=minutes)


_IFS_ENS, _AIFS, _AIFS_ENS, _GFS, _GEFS = Shape(51, 3), Shape(1, 6), Shape(51, 6), Shape(1, 1), Shape(31, 3)

# The point API's delays are the start of its update plus the 35 minutes that one can take.
_IFS_POINTS = PointApi("ecmwf-ifs-ens-forecast-15-day-0-25-degree", _IFS_ENS, dt.date(2024, 4, 1), _after(8, 40), 1)
_AIFS_POINTS = PointApi("ecmwf-aifs-single-forecast", _AIFS, dt.date(2024, 4, 1), _after(6, 48), 4)
_AIFS_ENS_POINTS = PointApi("ecmwf-aifs-ens-forecast", _AIFS_ENS, dt.date(2025, 7, 2), _after(7, 35), 4)
_GFS_POINTS = PointApi("noaa-gfs-forecast", _GFS, dt.date(2021, 5, 1), _after(6, 13), 4)
_GEFS_POINTS = PointApi("noaa-gefs-forecast-35-day", _GEFS, dt.date(2020, 10, 1), _after(7, 20), 1)

IFS_GRIB = EcmwfGrib("ifs", Shape(1, 3), dt.date(2024, 3, 1), _after(7, 34))
GFS_GRIB = NoaaGrib(_GFS, dt.date(2021, 3, 23), _after(5, 35))

# Open-Meteo ended the regridded ICON on 2026-11-30. The native one has no history before that autumn.
_ICON = (
    Model("dwd_icon_global", "dwd_icon"),
    Model("dwd_icon_global_native", "dwd_icon_global_native", since=dt.date(2026, 11, 23)),
)
_UKMO = "ukmo_global_deterministic_10km"


def _open_meteo(name: str, *models: Model, **first_dates: dt.date) -> Source:
    return Source(name, 1, (OpenMeteo(name, models, **first_dates),))


_TABLE = (
    Source("ifs", 1, (_IFS_POINTS, IFS_GRIB)),
    Source("ifs_ens", 51, (_IFS_POINTS, EcmwfGrib("ifs", _IFS_ENS, dt.date(2024, 3, 1), _after(8, 1)))),
    Source("aifs", 1, (_AIFS_POINTS, EcmwfGrib("aifs-single", _AIFS, dt.date(2024, 3, 1), _after(6, 15)))),
    Source("aifs_ens", 51, (_AIFS_ENS_POINTS, EcmwfGrib("aifs-ens", _AIFS_ENS, dt.date(2025, 7, 2), _after(7, 40)))),
    Source("gfs", 1, (_GFS_POINTS, GFS_GRIB)),
    Source("gefs", 31, (_GEFS_POINTS, NoaaGrib(_GEFS, dt.date(2020, 9, 24), _after(5, 35)))),
    _open_meteo("icon", *_ICON),
    # Its earlier single runs are hindcasts, which nobody had at the time.
    _open_meteo("ifs_9km", Model("ecmwf_ifs", "ecmwf_ifs"), first_run=dt.date(2024, 11, 13)),
    _open_meteo("ukmo", Model(_UKMO, _UKMO)),
    _open_meteo("jma", Model("jma_gsm", "jma_gsm"), first_previous_run=dt.date(2018, 1, 1)),
    _open_meteo("gem", Model("cmc_gem_gdps", "cmc_gem_gdps_15km"), first_run=dt.date(2026, 8, 18)),
    _open_meteo("meteofrance", Model("meteofrance_arpege_world", "meteofrance_arpege_world025")),
)
SOURCES = {source.name: source for source in _TABLE}
