"""Simulated weather: a daily cycle by place, plus an anomaly that the whole globe shares."""

import datetime as dt
import functools
import zlib

import numpy as np

from emos.core.stations import load_stations

STATIONS = load_stations()
HOUR = dt.timedelta(hours=1)


def noise(*key):
    return zlib.crc32(repr(key).encode()) / 2**31 - 1


def is_sea(latitude, longitude):
    """Only the water off Incheon."""
    return (np.abs(latitude - 37.5) < 1) & (np.abs(longitude - 126) < 0.6)


def cycle(latitude, longitude, hour):
    climate = 24 - 0.3 * np.abs(latitude) - 2 * is_sea(latitude, longitude)
    return climate + 4 * np.cos(np.radians(15 * (hour - 14) + longitude))


def anomaly(seconds):
    return 3 * np.sin(seconds / 130_000) + 2 * np.sin(seconds / 47_000)


def floor(time, hours):
    return dt.datetime.fromtimestamp(time.timestamp() // (3600 * hours) * 3600 * hours, dt.UTC)


@functools.cache
def _waves(name):
    periods = 86400 * 0.7 * 1.45 ** (np.arange(10) + [noise(name, "period", n) / 2 for n in range(10)])
    return periods, np.pi * np.array([noise(name, "phase", n) for n in range(10)])


def _wander(name, seconds):
    """A smooth stand-in for a random walk: over a day it moves by about 1, and over four by about 2."""
    periods, phases = _waves(name)
    return 0.2 * np.sin(2 * np.pi * np.asarray(seconds)[..., None] / periods + phases) @ np.sqrt(periods / 86400)


@functools.lru_cache(maxsize=10_000)
def _perturbations(model, init_seconds):
    return np.array([0, *(noise(model, init_seconds, member) for member in range(1, 51))])


def error(model, init_seconds, seconds):
    """A bias, and whatever the model's and all models' walks do between the run's start and the valid time.

    So it grows with lead, and two runs for one valid time share all of the later run's error.
    """
    unforeseen = sum(_wander(name, seconds) - _wander(name, init_seconds) for name in (model, "every model"))
    return 1.5 * noise(model) + 0.35 * unforeseen


def member_error(model, init, member, seconds):
    start = int(init.timestamp())
    spread = 0.7 * np.sqrt((seconds - start) / 86400 + 0.25)
    return error(model, start, seconds) + spread * _perturbations(model, start)[member]


def forecast(model, init, member, latitude, longitude, seconds):
    truth = cycle(latitude, longitude, seconds / 3600 % 24) + anomaly(seconds)
    return truth + member_error(model, init, member, seconds)


def weather(longitude, seconds):
    """Cloud, sunshine and rain are means over the hour that ends at each time."""
    cloud = 50 + 50 * np.sin(seconds / 61_000)
    sun = np.cos(np.radians(15 * (seconds / 3600 % 24 - 12.5) + longitude)).clip(min=0)
    return {
        "cloud_percent": cloud,
        "sunshine_w_m2": sun * (800 - 6 * cloud),
        "wind_m_s": 5 + 3 * np.sin(seconds / 83_000),
        "dew_point_depression_c": 8 - cloud / 20,
        "rain_mm_h": (cloud - 80).clip(min=0) / 20,
    }


def observed(icao, time):
    station, seconds = STATIONS[icao], time.timestamp()
    return float(cycle(station.latitude, station.longitude, seconds / 3600 % 24) + anomaly(seconds)) + 1.2 * noise(
        icao, int(seconds // 86400)
    )


def _minutes(icao, hour):
    if icao == "MMMX":
        return ((41, 43, 45, 47)[hour.hour % 4],)
    return (51,) if icao[0] == "K" else (0, 30)


def report_times(icao, start, end):
    time = start.replace(minute=0, second=0, microsecond=0)
    while time < end:
        yield from (moment for minute in _minutes(icao, time) if start <= (moment := time.replace(minute=minute)) < end)
        time += HOUR


def metar(icao, time):
    tenths = round(observed(icao, time) * 10)
    whole = (tenths + 5) // 10
    remark = f" RMK AO2 T{int(tenths < 0)}{abs(tenths):03d}0010" if icao[0] == "K" else " NOSIG"
    return f"{icao} {time:%d%H%M}Z 27005KT 9999 FEW030 {'M' * (whole < 0)}{abs(whole):02d}/01 Q1015{remark}"


@functools.cache
def extreme_tenths(icao, start, end, pick):
    return pick(round(observed(icao, time) * 10) for time in report_times(icao, start, end))


def settled(icao, start, end, unit, pick):
    """The settled whole degree, worked out apart from the product's own code. `pick` is max or min."""
    tenths = extreme_tenths(icao, start, end, pick)
    return (tenths * 18 + 3250) // 100 if unit == "F" else (tenths + 5) // 10


high = functools.partial(settled, pick=max)
low = functools.partial(settled, pick=min)
