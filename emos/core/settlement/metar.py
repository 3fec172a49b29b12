"""From METARs to a day's high and low, as the markets' rules read them."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from emos.core.records import SET_ASIDE, empty
from emos.core.settlement.reports import Reports
from emos.core.stations import Stations
from emos.core.targets import TARGETS, Target
from emos.core.timeline import OBSERVATION_DELAY, in_utc, no_instants
from emos.core.truths import METAR
from emos.core.units import POSSIBLE_C

_REMARK = re.compile(r"T([01])([0-9]{3})[0-9]{4}")
_BODY = re.compile(r"(M?)([0-9]{2})/(?:M?[0-9]{2}|M|/{1,2}|XX)?")
_PARTED_SIGN = re.compile(r" M (?=[0-9]{2}/)")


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


def spikes(reports: pd.DataFrame, stations: Stations) -> pd.DataFrame:
    """The reports that the daily extremes leave out, as rows of `Records.set_aside`."""
    found = [empty(SET_ASIDE)]
    for icao, rows in reports.groupby("station"):
        final = _final(rows, stations[icao].timezone)
        odd = final[final.spikes()]
        reason = in_utc(odd.time).strftime("at %H:%M UTC, far from the reports around it")
        named = {"station": icao, "date": odd.date, "what": "report", "value_c": odd.celsius, "reason": reason}
        found.append(pd.DataFrame(named | {"known_at": in_utc(odd.available_at)}))
    return pd.concat(found, ignore_index=True)


def daily_extremes(reports: pd.DataFrame, zone: str, targets: Collection[Target] = TARGETS.values()) -> pd.DataFrame:
    """One station's extremes of all reports, and of routine ones, on each day that they cover for that target."""
    final = _final(reports, zone)
    final, tables = final[~final.spikes()], []
    for basis, counted in (("all_reports", final), ("routine_reports", final[final.routine])):
        days = np.unique(counted.date)
        starts, ends = METAR.starts(days, zone), METAR.ends(days, zone)
        for target in targets:
            found = {"target": target.name, "date": days, "basis": basis, "value_c": counted.extreme(target, days)}
            tables.append(pd.DataFrame(found)[counted.cover(target, days, starts, ends)])
    table = pd.concat(tables, ignore_index=True)
    return table.assign(available_at=no_instants(len(table)))


def _final(reports: pd.DataFrame, zone: str) -> Reports:
    every = Reports.of(reports, zone)
    return every.standing(METAR.ends(every.date, zone) + OBSERVATION_DELAY)
