"""dynamical.org's point API, and Open-Meteo's three hosts."""

import datetime as dt

import numpy as np

from tests.support.feeds import world
from tests.support.feeds.server import Answer, feed
from tests.support.feeds.world import HOUR

# The world's model, members, hours between steps, hours between runs, and hours until published.
_PRODUCTS = {
    "ecmwf-ifs-ens-forecast-15-day-0-25-degree": ("ifs", 51, 3, 24, 8.5),
    "ecmwf-aifs-single-forecast": ("aifs-single", 0, 6, 6, 6.5),
    "ecmwf-aifs-ens-forecast": ("aifs-ens", 51, 6, 6, 7.5),
    "noaa-gfs-forecast": ("gfs", 0, 1, 6, 6),
    "noaa-gefs-forecast-35-day": ("gefs", 31, 3, 24, 7),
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
_DOMAINS = {
    "dwd_icon": "dwd_icon_global",
    "meteofrance_arome_france0025": "meteofrance_arome_france",
    "dwd_icon_global_native": "dwd_icon_global_native",
    "ecmwf_ifs": "ecmwf_ifs",
    "ukmo_global_deterministic_10km": "ukmo_global_deterministic_10km",
    "jma_gsm": "jma_gsm",
    "cmc_gem_gdps_15km": "cmc_gem_gdps",
    "meteofrance_arpege_world025": "meteofrance_arpege_world",
}
_OPEN_METEO_DELAY = 5 * HOUR
_SINGLE_RUNS_FROM = {"ecmwf_ifs": dt.date(2024, 3, 14), "cmc_gem_gdps": dt.date(2026, 8, 18)}
# The first and the last run of ids that came or went.
_LIFETIMES = {
    "dwd_icon_global": (-np.inf, dt.datetime(2026, 11, 30, tzinfo=dt.UTC).timestamp()),
    "dwd_icon_global_native": (dt.datetime(2026, 11, 1, tzinfo=dt.UTC).timestamp(), np.inf),
}
_STREAMED_FROM_CALLS = 10


def _stamp(time):
    return f"{time:%Y-%m-%dT%H:%M:%SZ}"


def _floor(time, hours):
    return dt.datetime.fromtimestamp(time.timestamp() // (3600 * hours) * 3600 * hours, dt.UTC)


@feed("dynamical")
def dynamical(servers, request):
    queries = request.body["queries"]
    if request.path != "v1/forecasts" or len(queries) > 10:
        return Answer({"detail": "At most 10 queries"}, 422)
    results, count = [], 0
    for query in queries:
        if query["dataProductId"] not in _PRODUCTS:
            return Answer({"detail": "Unknown data product"}, 404)
        model, members, step, cycle, delay = _PRODUCTS[query["dataProductId"]]
        times = {name: dt.datetime.fromisoformat(text) for name, text in query.items() if name.startswith("initTime")}
        if (
            set(query) - _QUERY_FIELDS
            or query["variables"] != ["temperature_2m"]
            or not all(t.tzinfo for t in times.values())
        ):
            return Answer({"detail": "Bad query"}, 422)
        runs = [times["initTime"]] if "initTime" in times else []
        if not runs:
            first = _floor(times["initTimesAfter"], cycle) + cycle * HOUR
            runs = [run for n in range(11) if (run := first + n * cycle * HOUR) < times["initTimesBefore"]]
        runs = [
            run
            for run in runs
            if run + delay * HOUR <= servers.now() and (model, run) not in servers.state.get("late", ())
        ]
        if not runs and "initTime" in times:
            return Answer({"detail": f"initTime {query['initTime']} is not present in this snapshot"}, 422)
        if not runs:
            return Answer({"detail": "No forecast runs match the requested initialization-time bounds"}, 422)
        if len(runs) > 10:
            return Answer({"detail": f"Initialization-time bounds match {len(runs)} runs; at most 10 are allowed"}, 422)
        hours = np.arange(0, query.get("maxLeadTimeHours", 360) + 1, step)
        cell = [round(query["location"][axis] * 4) / 4 for axis in ("latitude", "longitude")]
        results.append({"forecasts": [_point_forecast(servers, model, members, run, hours, cell) for run in runs]})
        count += len(runs) * len(hours) * max(1, members)
    return Answer({"results": results}) if count <= 100_000 else Answer({"detail": "Too many values"}, 422)


def _point_forecast(servers, model, members, run, hours, cell):
    errors = np.array([world.run_error(model, run, member) for member in range(max(1, members))])
    values = world.forecast(model, run, 0, *cell, run.timestamp() + 3600 * hours) + (errors - errors[0])[:, None]
    values += sum(
        shift for (name, since), shift in servers.state.get("upgrades", {}).items() if name == model and run >= since
    )
    mantissa, exponent = np.frexp(values)
    series = np.ldexp(np.round(mantissa * 256) / 256, exponent).tolist()
    for member in range(members):
        if (model, member) in servers.state.get("missing_members", ()):
            series[member] = [None] * len(hours)
    axes = {
        "initTime": _stamp(run),
        "leadTimeHours": hours.tolist(),
        "validTimes": [_stamp(run + h * HOUR) for h in hours.tolist()],
    }
    if not members:
        return axes | {"data": {"temperature_2m": series[0]}}
    return axes | {"ensembleMembers": [{"member": n, "data": {"temperature_2m": one}} for n, one in enumerate(series)]}


def _error(reason, status=400):
    return Answer({"error": True, "reason": reason}, status)


def _hours_of_run(model, inits):
    return np.where((model == "ukmo_global_deterministic_10km") & (inits % 43200 > 0), 60, 102)


def _no_such_run(request):
    if len(request.one("latitude").split(",")) < _STREAMED_FROM_CALLS:
        return _error("The requested model run is not available")
    return Answer(f"Unexpected error while streaming data: modelRunUnavailable(run: {request.one('run')})".encode())


@feed("open-meteo", "single-runs", "previous-runs")
def open_meteo(servers, request):
    newest = _floor(servers.now() - _OPEN_METEO_DELAY, 6)
    if request.path.endswith("/static/meta.json"):
        model = _DOMAINS.get(request.path.split("/")[1])
        # Values change before meta.json does.
        newest -= servers.state.get("meta_behind_hours", 0) * HOUR
        run = min(newest, servers.state.get("retired", {}).get(model, newest))
        times = {"initialisation": run, "availability": run + _OPEN_METEO_DELAY - HOUR / 4}
        return (
            Answer({f"last_run_{name}_time": time.timestamp() for name, time in times.items()})
            if model
            else _error("Not found", 404)
        )
    model = request.one("models")
    if model not in _DOMAINS.values() or (request.one("timeformat"), request.one("timezone")) != ("unixtime", "GMT"):
        return _error(f"Invalid value: Cannot initialize MultiDomains from invalid String value {model}")
    if ("run" in request.query) != (request.feed == "single-runs"):
        return _error("Parameter 'run' is only for single runs")
    first, last = _LIFETIMES.get(model, (-np.inf, np.inf))
    if request.feed == "single-runs":
        start = run = request.time("run").replace(tzinfo=dt.UTC)
        archived = run.date() >= _SINGLE_RUNS_FROM.get(model, dt.date(2026, 4, 2)) and first <= run.timestamp() <= last
        if run > newest or not archived or (model, run) in servers.state.get("late", ()):
            return _no_such_run(request)
        newest, end = run, start + 24 * HOUR * int(request.one("forecast_days"))
    else:
        start, end = (request.time(name).replace(tzinfo=dt.UTC) for name in ("start_date", "end_date"))
        end += 24 * HOUR
    latitudes, longitudes = (list(map(float, request.one(axis).split(","))) for axis in ("latitude", "longitude"))
    servers.state["calls"] = servers.state.get("calls", 0) + len(latitudes)
    if servers.state["calls"] > servers.state.get("daily_quota", 10_000):
        return _error("Daily API request limit exceeded. Please try again tomorrow.", 429)

    seconds = np.arange(start.timestamp(), end.timestamp(), 3600, dtype=int)
    retired = servers.state.get("retired", {}).get(model, newest + 24 * HOUR).timestamp()
    errors = {}
    for variable in request.one("hourly").split(","):
        back = int(variable.partition("previous_day")[2] or 0)
        inits = np.minimum((seconds - 86400 * back) // 21600 * 21600, newest.timestamp())
        if request.feed == "single-runs":
            inits[:] = newest.timestamp()
        else:
            # Past the end of a short run, the one before shows through.
            inits = np.where(seconds - inits > 3600 * _hours_of_run(model, inits), inits // 43200 * 43200, inits)
        # Both ids of ICON are one model.
        name = "dwd_icon_global_native" if model == "dwd_icon_global" else model
        error = np.array([world.run_error(name, dt.datetime.fromtimestamp(init, dt.UTC), 0) for init in inits])
        lacking = (
            (inits < first) | (inits > min(last, retired)) | (seconds - inits > 3600 * _hours_of_run(model, inits))
        )
        errors[variable] = np.where(lacking, np.nan, error)
    places = []
    for latitude, longitude in zip(latitudes, longitudes, strict=True):
        truth = world.cycle(latitude, longitude, seconds / 3600 % 24) + world.anomaly(seconds)
        hourly = {
            name: [None if v != v else v for v in np.round(truth + error, 1).tolist()] for name, error in errors.items()
        }
        places.append(
            {
                "latitude": latitude,
                "longitude": longitude,
                "utc_offset_seconds": 0,
                "hourly": {"time": seconds.tolist()} | hourly,
            }
        )
    return Answer(places if len(places) > 1 else places[0])
