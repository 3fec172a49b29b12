"""From METARs to a day's maximum, as the markets' rules read them."""

import re

import numpy as np
import pandas as pd

from emos.core.arrays import Array
from emos.core.records import SET_ASIDE, empty
from emos.core.settlement.observed import settled_c
from emos.core.stations import Rule, Stations
from emos.core.targets import TMAX
from emos.core.timeline import DAY, HOUR, OBSERVATION_DELAY, in_utc, instants, is_public, local_dates
from emos.core.truths import METAR
from emos.core.units import POSSIBLE_C

_REMARK = re.compile(r"T([01])([0-9]{3})[0-9]{4}")
_BODY = re.compile(r"(M?)([0-9]{2})/(?:M?[0-9]{2}|M|/{1,2}|XX)?")
_PARTED_SIGN = re.compile(r" M (?=[0-9]{2}/)")

# A report is a spike if it lies this far from the reports before it and from those after.
_SPIKE_C = 7.0
# With reports on one side only, a front or a storm looks the same, so it takes more.
_ONE_SIDED_SPIKE_C = 12.0
_SPIKE_WINDOW = "185min"
# A day is complete when no gap in its reports is longer than these.
_LONGEST_GAP = 6 * HOUR
_LONGEST_AFTERNOON_GAP = np.timedelta64(130, "m")
_AFTERNOON = (10 * HOUR, 18 * HOUR)


def temperature_c(raw: str) -> float:
    """Tenths from the remark of exactly eight digits, else the body's whole degrees, else NaN."""
    body, _, remarks = f" {' '.join(raw.replace('=', ' ').split())} ".partition(" RMK ")
    body = _PARTED_SIGN.sub(" M", body)
    if found := next(filter(None, map(_REMARK.fullmatch, remarks.split())), None):
        value = int(found[2]) / (-10 if found[1] == "1" else 10)
    elif found := next(filter(None, map(_BODY.fullmatch, body.split())), None):
        value = -int(found[2]) if found[1] else int(found[2])
    else:
        return np.nan
    return value + 0.0 if POSSIBLE_C[0] <= value <= POSSIBLE_C[1] else np.nan


def standing(reports: pd.DataFrame, read_at: Array) -> pd.DataFrame:
    """One station's reports that have a temperature, each as last corrected by its `read_at`.

    `spike` marks those that the other reports of their `date` contradict.
    """
    public = reports[is_public(instants(reports["available_at"]), read_at)]
    latest = public.sort_values(["time", "available_at"]).drop_duplicates("time", keep="last")
    latest = latest[latest["temperature_c"].notna()]
    time, celsius = instants(latest["time"]), latest["temperature_c"].to_numpy()
    # Days are moved apart here, so that no window reaches into the next one, which is read later.
    apart = time + (instants(latest["date"]) - np.datetime64(0, "us"))
    above_c = celsius - np.stack([_median_before(time, celsius), _median_before(apart[::-1], celsius[::-1])[::-1]])
    limit_c = np.where(np.isnan(above_c).any(axis=0), _ONE_SIDED_SPIKE_C, _SPIKE_C)
    return latest.assign(spike=(np.fmin(*above_c) >= limit_c) | (np.fmax(*above_c) <= -limit_c))


def _median_before(time: Array, celsius: Array) -> Array:
    window = pd.Series(celsius, pd.DatetimeIndex(time)).rolling(_SPIKE_WINDOW, closed="left", min_periods=2)
    return np.asarray(window.median())


def spikes(reports: pd.DataFrame, stations: Stations) -> pd.DataFrame:
    """The reports that the daily maxima leave out, as rows of `Records.set_aside`."""
    found = [empty(SET_ASIDE)]
    for icao, rows in reports.groupby("station"):
        final = _final(rows, stations[icao].timezone)
        odd = final[final["spike"]]
        reason = odd["time"].dt.strftime("at %H:%M UTC, far from the reports around it")
        named = odd.assign(what="report", value_c=odd["temperature_c"], reason=reason, known_at=odd["available_at"])
        found.append(named[list(SET_ASIDE)])
    return pd.concat(found, ignore_index=True)


def _final(reports: pd.DataFrame, zone: str) -> pd.DataFrame:
    dates = local_dates(instants(reports["time"]), zone)
    return standing(reports.assign(date=dates), METAR.ends(dates, zone) + OBSERVATION_DELAY)


def daily_maxima(reports: pd.DataFrame, zone: str) -> pd.DataFrame:
    """One station's maximum of all reports, and of routine ones, on each day that they cover."""
    final = _final(reports, zone)
    final = final[~final["spike"]]
    tables = []
    for basis, counted in (("all_reports", final), ("routine_reports", final[final["routine"]])):
        maxima = counted.groupby("date")["temperature_c"].max()
        days = instants(maxima.index.to_series())
        covered = is_covered(counted, days, METAR.starts(days, zone), METAR.ends(days, zone))
        tables.append(
            pd.DataFrame({"target": TMAX.name, "date": days, "basis": basis, "value_c": maxima.to_numpy()})[covered]
        )
    table = pd.concat(tables, ignore_index=True)
    return table.assign(available_at=in_utc(np.full(len(table), np.datetime64("NaT", "us"))))


def is_covered(reports: pd.DataFrame, days: Array, starts: Array, ends: Array) -> Array:
    """Whether time-ordered reports, with a `date` among `days`, leave no long gap from start to end."""
    every_day = np.arange(len(days))
    day = np.concatenate([every_day, np.searchsorted(days, instants(reports["date"])), every_day])
    order = np.argsort(day, kind="stable")
    day, time = day[order], np.concatenate([starts, instants(reports["time"]), ends])[order]
    elapsed = time - starts[day]
    afternoon = np.clip(elapsed, *_AFTERNOON)
    # From one day to the next the difference is negative, and so never a gap.
    too_long = (np.diff(elapsed) > _LONGEST_GAP) | (np.diff(afternoon) > _LONGEST_AFTERNOON_GAP)
    return ~np.isin(every_day, day[1:][too_long])


def maxima_so_far(reports: pd.DataFrame, dates: Array, decided_at: Array, rule: Rule, zone: str) -> tuple[Array, Array]:
    """Each of the consecutive dates' highest report by its decision, as the rule would settle it.

    The second array has it only where the reports cover the day so far.
    """
    day = (local_dates(instants(reports["time"]), zone, standard_time=rule.truth.standard_time) - dates[0]) // DAY
    inside = (day >= 0) & (day < len(dates))
    seen = standing(reports[inside].assign(date=dates[day[inside]]), decided_at[day[inside]])
    seen = seen[~seen["spike"] & (seen["routine"] | (rule.counts != "routine_reports"))]
    highest = settled_c(seen.groupby("date")["temperature_c"].max().reindex(dates).to_numpy(), rule)
    return highest, np.where(is_covered(seen, dates, rule.truth.starts(dates, zone), decided_at), highest, np.nan)
