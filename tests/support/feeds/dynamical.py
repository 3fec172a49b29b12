"""dynamical.org's point API."""

import datetime as dt
import math
from dataclasses import dataclass

import numpy as np

from tests.support.feeds import grids, world
from tests.support.feeds.server import Answer, feed
from tests.support.feeds.world import HOUR, floor

_GFS_WEATHER = (
    "total_cloud_cover_atmosphere",
    "downward_short_wave_radiation_flux_surface",
    "wind_u_10m",
    "wind_v_10m",
    "relative_humidity_2m",
    "precipitation_surface",
)


@dataclass(frozen=True)
class Product:
    """A chunk holds `chunk_steps` steps, each of `chunk_values` values, and is decoded whole."""

    model: str
    members: int
    step_hours: int
    every_hours: int
    delay_hours: float
    chunk_steps: int
    chunk_values: int
    horizon_hours: int = 360
    holds: object = grids.globe
    weather: tuple = ()


_PRODUCTS = {
    "ecmwf-ifs-ens-forecast-15-day-0-25-degree": Product("ifs", 51, 3, 24, 8.5, 85, 51 * 32 * 32),
    "ecmwf-aifs-single-forecast": Product("aifs-single", 0, 6, 6, 6.5, 61, 241 * 240),
    "ecmwf-aifs-ens-forecast": Product("aifs-ens", 51, 6, 6, 7.5, 61, 51 * 32 * 32),
    "noaa-gfs-forecast": Product("gfs", 0, 1, 6, 6, 105, 121 * 121, weather=_GFS_WEATHER),
    "noaa-gefs-forecast-35-day": Product("gefs", 31, 3, 24, 7, 64, 31 * 17 * 16),
    "noaa-hrrr-forecast-48-hour": Product("hrrr", 0, 1, 6, 2.1, 49, 265 * 300, 48, grids.CONUS),
}
_QUERY_FIELDS = {
    "dataProductId",
    "location",
    "variables",
    "maxLeadTimeHours",
    "initTime",
    "initTimesAfter",
    "initTimesBefore",
}


def _refusal(detail, status=422):
    return Answer({"detail": detail}, status)


@feed("dynamical")
def dynamical(servers, request):
    queries = request.body["queries"]
    if servers.passes_limit("dynamical.org", f"%Y-%m-%d %H:%M:{servers.now().second // 10}", 1, 30):
        return Answer({"detail": "Too many requests"}, 429, {"Retry-After": 10})
    if request.path != "v1/forecasts" or len(queries) > 10:
        return _refusal("At most 10 queries")
    results, returned, decoded = [], 0, 0
    for query in queries:
        if not (product := _PRODUCTS.get(query["dataProductId"])):
            return _refusal("Unknown data product", 404)
        times = {name: dt.datetime.fromisoformat(text) for name, text in query.items() if name.startswith("initTime")}
        unknown = (set(query) - _QUERY_FIELDS) | (set(query["variables"]) - {"temperature_2m", *product.weather})
        if unknown or not all(time.tzinfo for time in times.values()):
            return _refusal("Bad query")
        cell = [round(query["location"][axis] * 4) / 4 for axis in ("latitude", "longitude")]
        if not product.holds(*cell):
            return _refusal("The point is outside the dataset's domain")
        runs = _runs(servers, product, times)
        if not runs and "initTime" in times:
            return _refusal(f"initTime {query['initTime']} is not present in this snapshot")
        if not runs:
            return _refusal("No forecast runs match the requested initialization-time bounds")
        if len(runs) > 10:
            return _refusal(f"Initialization-time bounds match {len(runs)} runs; at most 10 are allowed")
        hours = np.arange(0, min(query.get("maxLeadTimeHours", 360), product.horizon_hours) + 1, product.step_hours)
        results.append({"forecasts": [_forecast(servers, product, run, hours, cell, query) for run in runs]})
        series = len(runs) * len(query["variables"])
        returned += series * len(hours) * max(1, product.members)
        decoded += series * math.ceil(len(hours) / product.chunk_steps) * product.chunk_steps * product.chunk_values
    if returned > 100_000 or decoded > 450e6:
        return _refusal("Too many values")
    return Answer({"results": results})


def _runs(servers, product, times):
    if "initTime" in times:
        runs = [run for run in times.values() if run == floor(run, product.every_hours)]
    else:
        before_first, apart = floor(times["initTimesAfter"], product.every_hours), product.every_hours * HOUR
        runs = [run for n in range(1, 12) if (run := before_first + n * apart) < times["initTimesBefore"]]
    out = [run for run in runs if run + product.delay_hours * HOUR <= servers.now()]
    return [run for run in out if (product.model, run) not in servers.state.get("late", ())]


def _rounded(values):
    mantissa, exponent = np.frexp(values)
    return np.ldexp(np.round(mantissa * 256) / 256, exponent).tolist()


def _forecast(servers, product, run, hours, cell, query):
    model, seconds = product.model, run.timestamp() + 3600 * hours
    values = world.forecast(model, run, np.arange(max(1, product.members))[:, None], *cell, seconds)
    values += sum(
        shift for (name, since), shift in servers.state.get("upgrades", {}).items() if name == model and run >= since
    )
    series = _rounded(values)
    for member in range(product.members):
        if (model, member) in servers.state.get("missing_members", ()):
            series[member] = [None] * len(hours)
    stamps = np.datetime_as_string(seconds.astype("int64").astype("datetime64[s]"), timezone="UTC").tolist()
    axes = {"initTime": stamps[0], "leadTimeHours": hours.tolist(), "validTimes": stamps}
    if product.members:
        members = [{"member": number, "data": {"temperature_2m": one}} for number, one in enumerate(series)]
        return axes | {"ensembleMembers": members}
    data = {"temperature_2m": series[0]} | (_gfs_weather(values[0], cell[1], seconds) if product.weather else {})
    return axes | {"data": {name: data[name] for name in query["variables"]}}


def _gfs_weather(celsius, longitude, seconds):
    def saturation(temperature_c):
        return np.exp(17.67 * temperature_c / (temperature_c + 243.5))

    def since_the_sixth_hour(hourly):
        totals, steps = np.cumsum(hourly), np.arange(1, len(hourly))
        began = (steps - 1) // 6 * 6
        return [None, *_rounded((totals[steps] - totals[began]) / (steps - began))]

    sky = world.weather(longitude, seconds)
    series = (
        since_the_sixth_hour(sky["cloud_percent"]),
        since_the_sixth_hour(sky["sunshine_w_m2"]),
        _rounded(0.6 * sky["wind_m_s"]),
        _rounded(-0.8 * sky["wind_m_s"]),
        _rounded(100 * saturation(celsius - sky["dew_point_depression_c"]) / saturation(celsius)),
        [None, *_rounded(sky["rain_mm_h"][1:] / 3600)],
    )
    return dict(zip(_GFS_WEATHER, series, strict=True))
