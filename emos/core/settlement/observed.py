"""A station's observed daily highs or lows, read under one market rule."""

import numpy as np
import pandas as pd

from emos.core.arrays import Array
from emos.core.stations import Rule, Stations
from emos.core.timeline import DAY, OBSERVATION_DELAY, day_range, in_utc, instants
from emos.core.truths import TRUTHS
from emos.core.units import to_celsius, whole_degrees


def settled_c(celsius: Array, rule: Rule) -> Array:
    """A reported temperature as the whole degree that the market reads, in °C."""
    return to_celsius(whole_degrees(celsius, rule.unit, floored=rule.truth.floored), rule.unit)


def observed_values(observations: pd.DataFrame, dates: Array, rule: Rule, zone: str) -> tuple[Array, Array]:
    """One target's value on each of the consecutive `dates`, NaN where missing, and when it was public.

    A value that the user imported is preferred to one that was fetched. It is taken as given, unless its truth
    is floored: there the nearest degree is not the one that pays.
    """
    truth, observed_c = rule.truth, np.full(len(dates), np.nan)
    earliest = truth.ends(dates, zone) + OBSERVATION_DELAY
    available_at = earliest.copy()
    day = (instants(observations["date"]) - dates[0]).astype("timedelta64[D]").astype(int)
    values, stated = observations["value_c"].to_numpy(), instants(observations["available_at"])
    settled = settled_c(values, rule)
    for name, read in ((rule.counts, settled), (truth.name, settled if truth.floored else values)):
        rows = (observations["basis"].array == name) & (day >= 0) & (day < len(dates)) & ~np.isnan(values)
        days = day[rows]
        observed_c[days] = read[rows]
        came_at = np.where(np.isnat(stated[rows]), earliest[days] + truth.lateness, stated[rows])
        available_at[days] = np.maximum(available_at[days], came_at)
    return observed_c, np.where(np.isnan(observed_c), earliest + truth.lateness, available_at)


def with_observed(rows: pd.DataFrame, observations: pd.DataFrame, stations: Stations) -> pd.DataFrame:
    """Add `observed_c` and `observed_at` to rows of `station`, `truth` and `date`, each under its date's rule."""
    maxima, available_at = np.full(len(rows), np.nan), np.empty(len(rows), "datetime64[us]")
    by_station = observations.groupby("station").indices
    for (icao, truth), positions in rows.groupby(["station", "truth"]).indices.items():
        station, dates = stations[icao], instants(rows["date"])[positions]
        days = day_range(dates.min(), dates.max())
        own, day, first = observations.take(by_station.get(icao, [])), (dates - days[0]) // DAY, days[0]
        while first <= days[-1]:
            rule = station.rule_for(TRUTHS[truth], first.item().date())
            # The last rule serves after its end too.
            last = np.datetime64(rule.last, "us") if rule.last and rule.last >= first.item().date() else days[-1]
            under, first = (dates >= first) & (dates <= last), last + DAY
            found = observed_values(own, days, rule, station.timezone)
            maxima[positions[under]], available_at[positions[under]] = (values[day[under]] for values in found)
    return rows.assign(observed_c=maxima, observed_at=in_utc(available_at))
