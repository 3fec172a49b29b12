"""What a day's own reports say about its high, at one decision on each day. Arrays are [day].

A low is read as the high of the negated temperatures, so its signs mean the same: a rise is toward the extreme.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from emos.core.arrays import Array, filled, ratio
from emos.core.settlement.observed import settled_c
from emos.core.settlement.reports import Reports
from emos.core.stations import Rule
from emos.core.targets import Target
from emos.core.timeline import DAY, HOUR, count_public, is_public
from emos.distributions.forecast import LEAST_CHANCE_OF_LESS
from emos.features.constants import Constants
from emos.features.decay import fading
from emos.features.runs import Runs, picked

# Closer than this, two temperatures are one whole degree in either unit.
_SAME_DEGREE = 0.3


@dataclass(frozen=True)
class Outcomes:
    """How each day ended: its observation, and by how many degrees that lay past the bin that paid."""

    observed_c: Array
    observed_at: Array
    past_the_bin: Array
    paid_at: Array


@dataclass(frozen=True)
class DaySoFar:
    """`floor_c` is the extreme so far, as the rule would settle it. `signs` are NaN unless reports cover the day."""

    floor_c: Array
    covered: Array
    chance_of_less: Array
    signs: dict[str, Array]

    def last(self, days: int) -> "DaySoFar":
        signs = {name: values[-days:] for name, values in self.signs.items()}
        return DaySoFar(self.floor_c[-days:], self.covered[-days:], self.chance_of_less[-days:], signs)


def day_so_far(
    target: Target,
    reports: Reports,
    rises: Runs,
    dates: Array,
    starts: Array,
    decided_at: Array,
    rule: Rule,
    outcomes: Outcomes,
    constants: Constants,
) -> DaySoFar:
    reports = reports[(reports.date >= dates[0]) & (reports.date <= dates[-1])]
    seen = reports.standing(decided_at[(reports.date - dates[0]) // DAY])
    seen = seen[~seen.spikes()]
    counted = seen[seen.routine] if rule.counts == "routine_reports" else seen
    floor_c = settled_c(counted.extreme(target, dates), rule)
    covered = counted.cover(target, dates, starts, decided_at) & ~np.isnan(floor_c)

    seen = replace(seen, celsius=target.sign * seen.celsius)
    now_c = temperature_before(seen, decided_at, hours=0)
    to_come_c = target.sign * (outcomes.observed_c - floor_c)
    rise_c = np.where(covered, np.maximum(to_come_c, 0), np.nan)
    signs = {
        "fall": target.sign * floor_c - now_c,
        "trend": now_c - temperature_before(seen, decided_at, constants.trend_hours),
        # How much more has come after this hour here, lately. It stands for the station and the season.
        "usual rise": ratio(
            *_verified_sum(rise_c, outcomes.observed_at, decided_at, constants, constants.usual_rise_half_life_days)
        ),
    }
    signs["runs' rise"] = filled(expected_rise(rises, dates, starts, decided_at) - signs["usual rise"])
    known = covered & ~np.isnan(signs["usual rise"])
    signs = {name: np.where(known, values, np.nan) for name, values in signs.items()}
    chance = np.where(np.isnan(floor_c), np.nan, chance_of_less(to_come_c, decided_at, outcomes, constants))
    return DaySoFar(floor_c, covered, chance, signs)


def expected_rise(rises: Runs, dates: Array, starts: Array, decided_at: Array) -> Array:
    """How much warmer the newest run expects the rest of the day to get, between its hours on either side."""
    if not rises.sources:
        return np.full(len(dates), np.nan)
    # [day, hour]. Nothing is still to come when the day ends.
    best = rises.best(dates, decided_at, np.zeros(len(dates), bool))
    rise_c = np.column_stack([picked(rises.value, best), np.zeros(len(dates))])
    hours = np.array([*map(int, rises.sources), 24])
    shares = np.column_stack([np.interp((decided_at - starts) / HOUR, hours, one) for one in np.eye(len(hours))])
    return np.asarray(np.where(shares > 0, shares * rise_c, 0).sum(axis=1))


def temperature_before(seen: Reports, decided_at: Array, hours: int) -> Array:
    """The temperature that many hours before each decision's latest report, between the reports on either side."""
    if not len(seen.time):
        return np.full(len(decided_at), np.nan)
    latest = seen.time[np.maximum(count_public(seen.time, decided_at) - 1, 0)]
    return np.asarray(
        np.interp((latest - seen.time[0]) / HOUR - hours, (seen.time - seen.time[0]) / HOUR, seen.celsius)
    )


def chance_of_less(to_come_c: Array, decided_at: Array, outcomes: Outcomes, constants: Constants) -> Array:
    """The share of recent days observed below their floor at this hour, plus the share paid below the observation.

    A few days count as a part of many. It lies from 0.5% to 50%.
    """
    chance = np.zeros(len(to_come_c))
    corrected = (-to_come_c, outcomes.observed_at)
    for excess, known_at in (corrected, (outcomes.past_the_bin, outcomes.paid_at)):
        fell, days = _verified_sum(
            np.where(np.isnan(excess), np.nan, excess > _SAME_DEGREE), known_at, decided_at, constants, np.inf
        )
        chance += fell / np.maximum(days, constants.chance_of_less_least_days)
    return np.clip(chance, LEAST_CHANCE_OF_LESS, 0.5)


def _verified_sum(
    values: Array, known_at: Array, decided_at: Array, constants: Constants, half_life_days: float
) -> tuple[Array, Array]:
    """The decaying sum of the values of the remembered days that are public at each decision, and their weight."""
    days = constants.reports_memory_days

    def before(by_day: Array, absent: object) -> Array:
        """[day, days before], the oldest first."""
        return sliding_window_view(np.concatenate([np.full(days, absent, by_day.dtype), by_day[:-1]]), days)

    usable = before(~np.isnan(values), False) & is_public(before(known_at, "NaT"), decided_at[:, None])
    weights = fading(days, half_life_days)
    return (usable * before(filled(values), 0)) @ weights, usable @ weights
