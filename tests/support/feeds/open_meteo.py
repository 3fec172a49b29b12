"""Open-Meteo's three hosts."""

import datetime as dt
from dataclasses import dataclass

import numpy as np

from tests.support.feeds import grids, world
from tests.support.feeds.server import Answer, feed
from tests.support.feeds.world import HOUR, floor


def _midnight(*date):
    return dt.datetime(*date, tzinfo=dt.UTC)


@dataclass(frozen=True)
class Model:
    """`horizons` are in hours, by cycle from 00z. `first` and `last` are the runs of an id that came or went."""

    horizons: tuple = (180,)
    every_hours: int = 6
    delay_hours: float = 5
    holds: object = grids.globe
    domain: str | None = None
    single_runs_from: dt.datetime = dt.datetime(2026, 4, 2, tzinfo=dt.UTC)
    first: dt.datetime = dt.datetime(2018, 1, 1, tzinfo=dt.UTC)
    last: dt.datetime = dt.datetime(2100, 1, 1, tzinfo=dt.UTC)

    def seconds_of(self, inits):
        return 3600 * np.array(self.horizons)[inits // (3600 * self.every_hours) % len(self.horizons)]


_REGRIDDED, _NATIVE = {"last": _midnight(2026, 11, 30)}, {"first": _midnight(2026, 11, 1)}
MODELS = {
    "dwd_icon_global": Model((180, 120), domain="dwd_icon", **_REGRIDDED),
    "dwd_icon_global_native": Model((180, 120), **_NATIVE),
    "ecmwf_ifs": Model((360, 144), single_runs_from=_midnight(2024, 3, 14)),
    "ukmo_global_deterministic_10km": Model((168, 60)),
    "jma_gsm": Model((264, 132)),
    "cmc_gem_gdps": Model((240,), 12, domain="cmc_gem_gdps_15km", single_runs_from=_midnight(2026, 8, 18)),
    "meteofrance_arpege_world": Model((102, 72, 102, 60), domain="meteofrance_arpege_world025"),
    "ncep_gfs_global": Model((384,), domain="ncep_gfs013"),
    "ncep_aigfs025": Model((384,), first=_midnight(2026, 1, 8)),
    "ukmo_uk_deterministic_2km": Model((54, 12, 12), 1, 6.5, grids.UKV),
    "jma_msm": Model((78, 39, 39, 39), 3, 3.5, grids.MSM),
    "meteofrance_arome_france_hd": Model((51,), 3, 3.7, grids.AROME),
    "dwd_icon_d2": Model((48,), 3, 1.5, grids.ICON_D2, **_REGRIDDED),
    "dwd_icon_d2_native": Model((48,), 3, 1.5, grids.ICON_D2, **_NATIVE),
    "dwd_icon_eu": Model((120, 30), 3, 3.7, grids.ICON_EU, **_REGRIDDED),
    "dwd_icon_eu_native": Model((120, 30), 3, 3.7, grids.ICON_EU, **_NATIVE),
    "dmi_harmonie_arome_europe": Model((60,), 3, 2.8, grids.DINI, first=_midnight(2024, 7, 1)),
    "ncep_hrrr_conus": Model((48, 18, 18, 18, 18, 18), 1, 2, grids.CONUS, last=_midnight(2026, 11, 30)),
    "ncep_rrfs_conus": Model((84, 18, 18, 18, 18, 18), 1, 3.7, grids.CONUS, first=_midnight(2026, 10, 15)),
    "cmc_gem_hrdps": Model((48,), 6, 3.5, grids.HRDPS),
}
_STREAMED_FROM_CALLS = 10
_ARCHIVED_EVERY_HOURS = 3
# Each count starts again with the clock's minute, hour, day or month.
_LIMITS = {
    "Minutely": ("%Y-%m-%d %H:%M", 600),
    "Hourly": ("%Y-%m-%d %H", 5_000),
    "Daily": ("%Y-%m-%d", 10_000),
    "Monthly": ("%Y-%m", 300_000),
}


def _error(reason, status=400):
    return Answer({"error": True, "reason": reason}, status)


def _newest(servers, name, hours_ago=0):
    model = MODELS[name]
    newest = floor(servers.now() - (model.delay_hours + hours_ago) * HOUR, model.every_hours)
    return min(newest, model.last, servers.state.get("retired", {}).get(name, newest))


def _meta(servers, domain):
    for name, model in MODELS.items():
        if domain == (model.domain or name):
            # Values change before meta.json does.
            run = _newest(servers, name, servers.state.get("meta_behind_hours", 0))
            times = {"initialisation": run, "availability": run + (model.delay_hours - 0.25) * HOUR}
            return Answer({f"last_run_{which}_time": time.timestamp() for which, time in times.items()})
    return _error("Not found", 404)


def _over_a_limit(servers, places, variables, days):
    calls = places * max(1, variables / 10 * max(1, days / 14))
    servers.state["calls"] = servers.state.get("calls", 0) + calls
    passed = [name for name, (period, most) in _LIMITS.items() if servers.passes_limit(name, period, calls, most)]
    if servers.state["calls"] > servers.state.get("daily_quota", np.inf):
        passed.append("Daily")
    return _error(f"{passed[-1]} API request limit exceeded. Please try again later.", 429) if passed else None


def _no_such_run(request, places):
    if places < _STREAMED_FROM_CALLS:
        return _error("The requested model run is not available")
    return Answer(f"Unexpected error while streaming data: modelRunUnavailable(run: {request.one('run')})".encode())


def _is_archived(servers, name, run):
    model = MODELS[name]
    in_cycle = run == floor(run, max(model.every_hours, _ARCHIVED_EVERY_HOURS))
    in_time = max(model.first, model.single_runs_from) <= run <= _newest(servers, name)
    return in_cycle and in_time and (name, run) not in servers.state.get("late", ())


def _previous_inits(servers, name, seconds, days_back):
    """Each hour's newest run from so many days before. Past the end of a short run, an older one shows through."""
    model, apart = MODELS[name], 3600 * MODELS[name].every_hours
    inits = (seconds - 86400 * days_back) // apart * apart
    if name not in servers.state.get("retired", {}):
        inits = np.minimum(inits, int(floor(servers.now() - model.delay_hours * HOUR, model.every_hours).timestamp()))
    for _ in model.horizons:
        inits = np.where(seconds - inits > model.seconds_of(inits), inits - apart, inits)
    return inits


@feed("open-meteo", "single-runs", "previous-runs")
def open_meteo(servers, request):
    if request.path.endswith("/static/meta.json"):
        return _meta(servers, request.path.split("/")[1])
    name, is_single = request.one("models"), request.feed == "single-runs"
    if name not in MODELS or (request.one("timeformat"), request.one("timezone")) != ("unixtime", "GMT"):
        return _error(f"Invalid value: Cannot initialize MultiDomains from invalid String value {name}")
    if ("run" in request.query) != is_single:
        return _error("Parameter 'run' is only for single runs")
    model, variables = MODELS[name], request.one("hourly").split(",")
    places = list(zip(*(map(float, request.one(axis).split(",")) for axis in ("latitude", "longitude")), strict=True))
    if not all(model.holds(*place) for place in places):
        return _error("No data is available for this location")
    if is_single:
        start, days = request.time("run").replace(tzinfo=dt.UTC), int(request.one("forecast_days"))
    else:
        start, last = (request.time(end).replace(tzinfo=dt.UTC) for end in ("start_date", "end_date"))
        days = (last - start).days + 1
    if refusal := _over_a_limit(servers, len(places), len(variables), days):
        return refusal
    if is_single and not _is_archived(servers, name, start):
        return _no_such_run(request, len(places))

    seconds = int(start.timestamp()) + 3600 * np.arange(24 * days)
    errors = {}
    for variable in variables:
        back = int(variable.partition("previous_day")[2] or 0)
        inits = np.full_like(seconds, seconds[0]) if is_single else _previous_inits(servers, name, seconds, back)
        exists = (model.first.timestamp() <= inits) & (inits <= _newest(servers, name).timestamp())
        # Both ids of an ICON are one model.
        error = world.error(name.removesuffix("_native"), inits, seconds)
        errors[variable] = np.where(exists & (seconds - inits <= model.seconds_of(inits)), error, np.nan)
    answers = []
    for latitude, longitude in places:
        truth = world.cycle(latitude, longitude, seconds / 3600 % 24) + world.anomaly(seconds)
        hourly = {
            variable: [None if v != v else v for v in np.round(truth + error, 1).tolist()]
            for variable, error in errors.items()
        }
        where = {"latitude": latitude, "longitude": longitude, "utc_offset_seconds": 0}
        answers.append(where | {"hourly": {"time": seconds.tolist()} | hourly})
    return Answer(answers if len(answers) > 1 else answers[0])
