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


@functools.lru_cache(maxsize=100_000)
def run_error(model, init, member):
    return (
        1.5 * noise(model)
        + noise(model, int(init.timestamp()))
        + (0.8 * noise(model, int(init.timestamp()), member) if member else 0)
    )


def forecast(model, init, member, latitude, longitude, seconds):
    return cycle(latitude, longitude, seconds / 3600 % 24) + anomaly(seconds) + run_error(model, init, member)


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
def high(icao, start, end, unit):
    """The settled whole degree, worked out apart from the product's own code."""
    tenths = max(round(observed(icao, time) * 10) for time in report_times(icao, start, end))
    return (tenths * 18 + 3250) // 100 if unit == "F" else (tenths + 5) // 10
