"""Simulated weather, forecasts and markets, in the public tables. None of it is real."""

import datetime as dt
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from emos.core.arrays import Array
from emos.core.stations import Market, Rule, Station, Stations
from emos.core.timeline import DAY, HOUR, at_local_time, day_range, in_utc
from emos.core.units import from_celsius, to_celsius, whole_degrees

VENUE = "simulated"
_NU = 6.0
_LONGITUDE_OF_ZONE = {"Asia/Seoul": 127, "Europe/London": 0, "America/New_York": -74, "Europe/Madrid": -4}
_BINS = 11
# Each source's members, and the size of its own error in °C.
_SOURCES = {
    "sim-a": (1, 0.7),
    "sim-b": (1, 0.8),
    "sim-c": (1, 1.0),
    "sim-d": (1, 1.3),
    "sim-ens-a": (51, 0.6),
    "sim-ens-b": (51, 0.7),
    "sim-ens-c": (31, 1.0),
}


@dataclass(frozen=True)
class Simulation:
    """`market_error_c` is how far the market's view lies from the true centre: 0 cannot be beaten."""

    stations: int = 4
    days: int = 150
    first: dt.date = dt.date(2026, 1, 1)
    seed: int = 0
    max_members: int = 11
    market_error_c: float = 0.25
    price_every_hours: int = 6
    runs_per_day: int = 1

    @property
    def last(self) -> dt.date:
        return self.first + dt.timedelta(days=self.days - 1)

    def station_table(self) -> Stations:
        return Stations(map(self._station, range(self.stations)))

    def tables(self) -> dict[str, pd.DataFrame]:
        parts = [self.station_tables(number) for number in range(self.stations)]
        return {name: pd.concat([part[name] for part in parts], ignore_index=True) for name in parts[0]}

    def station_tables(self, number: int) -> dict[str, pd.DataFrame]:
        random = np.random.default_rng([self.seed, number])
        station, dates = self._station(number), day_range(self.first, self.last)
        unit = station.markets[VENUE].rules[0].unit
        season = np.cos(2 * np.pi * (pd.DatetimeIndex(dates).day_of_year.to_numpy() - 205) / 365.25)
        centre = random.uniform(12, 20) + 9 * season + _persistent(random, self.days, 0.7) * 2.5
        scale = random.uniform(0.5, 1.0) * np.exp(0.25 * _persistent(random, self.days, 0.5))
        noise = np.clip(scale * random.standard_t(_NU, self.days), -15, 15)
        observed = whole_degrees(centre + noise, unit)

        forecasts = _forecasts(random, dates, centre, scale, self.max_members, self.runs_per_day)
        width = 2 if unit == "F" else 1
        lows = whole_degrees(centre + random.normal(0, 1, self.days), unit)[:, None] + width * np.arange(-5, _BINS - 5)
        highs = lows + width - 1
        lows[:, 0], highs[:, -1] = -np.inf, np.inf
        view = centre + random.normal(0, self.market_error_c, self.days)
        edges = to_celsius(np.hstack([lows - 0.5, highs[:, -1:]]), unit)
        chances = np.diff(special.stdtr(_NU, (edges - view[:, None]) / np.hypot(scale, self.market_error_c)[:, None]))
        ladders = pd.DataFrame({"date": dates.repeat(_BINS), "low": lows.ravel(), "high": highs.ravel()})
        listed = at_local_time(dates - 2 * DAY, dt.time(11), station.timezone).repeat(_BINS)
        prices = pd.concat(
            ladders.assign(time=in_utc(listed + hours * HOUR), price=np.round(1.03 * chances.ravel(), 4).clip(5e-4, 1))
            for hours in range(0, 37, self.price_every_hours)
        )
        won = ((lows <= observed[:, None]) & (observed[:, None] <= highs)).ravel()
        tables = {
            "forecasts": forecasts.assign(tmax=np.round(from_celsius(forecasts["tmax"], unit), 2)),
            "observations": pd.DataFrame({"date": dates, "tmax": observed}),
            "prices": prices.assign(venue=VENUE).replace([-np.inf, np.inf], np.nan),
            "results": ladders[won].assign(venue=VENUE).replace([-np.inf, np.inf], np.nan),
        }
        return {name: table.assign(station=station.icao, unit=unit) for name, table in tables.items()}

    def _station(self, number: int) -> Station:
        zone, longitude = list(_LONGITUDE_OF_ZONE.items())[number % len(_LONGITUDE_OF_ZONE)]
        rule = Rule(unit="F" if zone.startswith("America") else "C", counts="all_reports")
        return Station(
            icao=f"SIM{number + 1}",
            city=f"Simulated {number + 1}",
            latitude=0,
            longitude=longitude,
            elevation_m=0,
            timezone=zone,
            markets={VENUE: Market(slug=f"simulated-{number + 1}", rules=(rule,))},
        )


def _forecasts(
    random: np.random.Generator, dates: Array, centre: Array, scale: Array, max_members: int, runs_per_day: int
) -> pd.DataFrame:
    tables = []
    shared_error = 0.3 * random.standard_normal(len(dates))
    for source, (members, error) in _SOURCES.items():
        members = min(members, max_members)
        bias = random.normal(0, 1.2) + 0.3 * _persistent(random, len(dates), 0.98)
        for days_ahead in np.arange(1, 3 * runs_per_day + 1) / runs_per_day:
            growth = 0.75 + 0.25 * days_ahead
            mean = centre + bias + growth * (shared_error + error * random.standard_normal(len(dates)))
            spread = (members > 1) * growth * 0.7 * scale[:, None] * random.standard_normal((len(dates), members))
            init_time = (dates - round(24 * days_ahead) * HOUR).repeat(members)
            columns = {"date": dates.repeat(members), "source": source, "tmax": (mean[:, None] + spread).ravel()}
            times = {"init_time": in_utc(init_time), "available_at": in_utc(init_time + 8 * HOUR)}
            tables.append(pd.DataFrame(columns | times | {"member": np.tile(np.arange(members), len(dates))}))
    return pd.concat(tables, ignore_index=True)


def _persistent(random: np.random.Generator, days: int, correlation: float) -> Array:
    """A standard normal series in which each day resembles the last."""
    series = random.standard_normal(days)
    for day in range(1, days):
        series[day] = correlation * series[day - 1] + np.sqrt(1 - correlation**2) * series[day]
    return series
