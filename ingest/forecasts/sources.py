"""The weather models. A new one is one entry here."""

import datetime as dt
from dataclasses import dataclass, replace
from typing import Any

from emos.core.stations import Station
from ingest.forecasts import areas, gfs_weather
from ingest.forecasts.dynamical import PointApi, Weather
from ingest.forecasts.ecmwf import EcmwfGrib
from ingest.forecasts.noaa import NoaaGrib
from ingest.forecasts.open_meteo import OpenMeteo
from ingest.forecasts.open_meteo_api import Model
from ingest.forecasts.routes import DeclaredRoute, declared
from ingest.forecasts.samples import HORIZON_HOURS, Route, Shape
from ingest.transport.jobs import ONE_DAY, Wanted


@dataclass(frozen=True)
class Source:
    """`routes` are cheapest first. A route with more members than the source gives its first ones.

    A regional model has an `area`, and a retired one the day of its `last_run`.
    """

    name: str
    members: int
    routes: tuple[Route, ...]
    area: areas.Area | None = None
    last_run: dt.date = dt.date.max

    @property
    def declared_routes(self) -> list[DeclaredRoute]:
        return [declared(route) for route in self.routes]

    def covers(self, station: Station) -> bool:
        return self.area is None or any(box.holds(station) for box in self.area)

    def is_retired(self, now: dt.datetime) -> bool:
        return now.date() > self.last_run

    def share_of(self, wanted: Wanted) -> Wanted | None:
        """The stations and days that it has, if any."""
        stations, last = [one for one in wanted.stations if self.covers(one)], min(wanted.last, self.last_run)
        if not stations or last < wanted.first:
            return None
        return replace(wanted, stations=stations, last=last, live=wanted.live and not self.is_retired(wanted.now))


def _after(hours: int, minutes: int = 0) -> dt.timedelta:
    return dt.timedelta(hours=hours, minutes=minutes)


_IFS_ENS, _AIFS, _AIFS_ENS, _GEFS = Shape(51, 3), Shape(1, 6), Shape(51, 6), Shape(31, 3)
# The point API's first chunk ends here. With four runs a day, that still reaches the end of the third day.
_GFS = Shape(1, 1, horizon_hours=104)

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
_GFS_POINTS = PointApi(
    "noaa-gfs-forecast",
    _GFS,
    first_run=dt.date(2021, 5, 1),
    delay=_after(6, 13),
    weather=Weather(gfs_weather.VARIABLES, gfs_weather.as_stored),
    chunk_values=105 * 121 * 121,
)
_GEFS_POINTS = PointApi(
    "noaa-gefs-forecast-35-day", _GEFS, first_run=dt.date(2020, 10, 1), delay=_after(7, 20), cycle=ONE_DAY
)
_HRRR_POINTS = PointApi(
    "noaa-hrrr-forecast-48-hour",
    Shape(1, 1, horizon_hours=48),
    first_run=dt.date(2018, 7, 14),
    delay=_after(2, 28),
    needs_cells=False,
)

IFS_GRIB = EcmwfGrib("ifs", Shape(1, 3), first_run=dt.date(2024, 3, 1), delay=_after(7, 34))
_IFS_ENS_GRIB = EcmwfGrib("ifs", _IFS_ENS, first_run=dt.date(2024, 3, 1), delay=_after(8, 1))
_AIFS_GRIB = EcmwfGrib("aifs-single", _AIFS, first_run=dt.date(2024, 3, 1), delay=_after(6, 15))
_AIFS_ENS_GRIB = EcmwfGrib("aifs-ens", _AIFS_ENS, first_run=dt.date(2025, 7, 2), delay=_after(7, 40))
GFS_GRIB = NoaaGrib(_GFS, first_run=dt.date(2021, 3, 23), delay=_after(5, 35))
_GEFS_GRIB = NoaaGrib(_GEFS, first_run=dt.date(2020, 9, 24), delay=_after(5, 35))


def _open_meteo(name: str, model: str, domain: str = "", area: areas.Area | None = None, **facts: Any) -> Source:
    return Source(name, 1, (OpenMeteo(name, model, domain or model, **facts),), area)


def _native(model: str) -> tuple[Model]:
    """Open-Meteo ended the regridded ICONs on 2026-11-30. The native ones have no history before that autumn."""
    return (Model(f"{model}_native", f"{model}_native", since=dt.date(2026, 11, 23)),)


# Open-Meteo archives every third hour's run at most. These models are out within four hours, so six is safe.
_RAPID: dict[str, Any] = {"cycle": _after(3), "delay": _after(6)}
_RRFS_SEEN = dt.date(2026, 11, 17)

_TABLE = (
    Source("ifs", 1, (_IFS_POINTS, IFS_GRIB)),
    Source("ifs_ens", 51, (_IFS_POINTS, _IFS_ENS_GRIB)),
    Source("aifs", 1, (_AIFS_POINTS, _AIFS_GRIB)),
    Source("aifs_ens", 51, (_AIFS_ENS_POINTS, _AIFS_ENS_GRIB)),
    Source("gfs", 1, (_GFS_POINTS, GFS_GRIB)),
    Source("gefs", 31, (_GEFS_POINTS, _GEFS_GRIB)),
    _open_meteo("icon", "dwd_icon_global", "dwd_icon", successors=_native("dwd_icon_global")),
    # Its earlier single runs are hindcasts, which nobody had at the time.
    _open_meteo("ifs_9km", "ecmwf_ifs", first_run=dt.date(2024, 11, 13)),
    _open_meteo("ukmo", "ukmo_global_deterministic_10km", horizons_hours=(HORIZON_HOURS, 60)),
    _open_meteo("jma", "jma_gsm", first_previous_run=dt.date(2018, 1, 1)),
    _open_meteo("gem", "cmc_gem_gdps", "cmc_gem_gdps_15km", first_run=dt.date(2026, 8, 18), cycle=_after(12)),
    _open_meteo(
        "meteofrance", "meteofrance_arpege_world", "meteofrance_arpege_world025", horizons_hours=(102, 72, 102, 60)
    ),
    _open_meteo("aigfs", "ncep_aigfs025", first_previous_run=dt.date(2026, 2, 1)),
    _open_meteo(
        "ukv",
        "ukmo_uk_deterministic_2km",
        area=areas.BRITISH_ISLES,
        horizons_hours=(54,),
        cycle=_after(3),
        delay=_after(8),
    ),
    _open_meteo("msm", "jma_msm", area=areas.JAPAN_AND_KOREA, horizons_hours=(78, 39, 39, 39), cycle=_after(3)),
    _open_meteo("arome", "meteofrance_arome_france_hd", area=areas.AROUND_FRANCE, horizons_hours=(51,), **_RAPID),
    _open_meteo(
        "icon_d2",
        "dwd_icon_d2",
        area=areas.CENTRAL_EUROPE,
        horizons_hours=(48,),
        successors=_native("dwd_icon_d2"),
        **_RAPID,
    ),
    _open_meteo(
        "icon_eu",
        "dwd_icon_eu",
        area=areas.EUROPE,
        horizons_hours=(HORIZON_HOURS, 30),
        successors=_native("dwd_icon_eu"),
        **_RAPID,
    ),
    _open_meteo(
        "harmonie",
        "dmi_harmonie_arome_europe",
        area=areas.NORTHERN_EUROPE,
        horizons_hours=(60,),
        first_previous_run=dt.date(2024, 8, 1),
        **_RAPID,
    ),
    # Open-Meteo dropped HRRR on 2026-11-30, but NOAA still runs it.
    Source("hrrr", 1, (_HRRR_POINTS,), areas.CONTIGUOUS_US),
    _open_meteo(
        "rrfs",
        "ncep_rrfs_conus",
        area=areas.CONTIGUOUS_US,
        horizons_hours=(84,),
        first_run=_RRFS_SEEN,
        first_previous_run=_RRFS_SEEN,
    ),
    _open_meteo("hrdps", "cmc_gem_hrdps", area=areas.CANADA_AND_NORTHERN_US, horizons_hours=(48,), delay=_after(6)),
)
SOURCES = {source.name: source for source in _TABLE}


def retired_sources(now: dt.datetime) -> list[str]:
    return [name for name, source in SOURCES.items() if source.is_retired(now)]
