"""Setting aside observed maxima that cannot be right. Each is judged on what was public with it."""

from dataclasses import replace

import numpy as np
import pandas as pd

from emos.core.arrays import Array, filled
from emos.core.records import SET_ASIDE, Records
from emos.core.stations import Stations
from emos.core.timeline import DAY, OBSERVATION_DELAY, RESULT_DELAY, in_utc, instants, is_public
from emos.core.truths import TRUTH_OF_BASIS
from emos.core.units import whole_degrees

# A forecast names the values set aside at its station over this long.
NAMED_FOR = 14 * DAY

# On real records no true maximum lay this far beyond all of three sources. One source alone can miss by more.
_FAR_FROM_FORECASTS_C, _ENOUGH_SOURCES, _FAR_FROM_FEW_FORECASTS_C = 8.0, 3, 12.0
_FAR_FROM_NEIGHBOURS_C = 6.0
# Where there is no forecast to ask, only what no season's weather does.
_FAR_WITHOUT_FORECASTS_C = 35.0
_NEIGHBOUR_DAYS = 30
# A value is stuck once it has stood this many days while the forecasts moved this far.
_STUCK_DAYS, _STUCK_WHILE_MOVING_C = 5, 6.0

_NEEDED = ["date", "source", "available_at", "value_c"]
_FAR = "far from every forecast and from the days before"
_STUCK = "repeated against the forecasts, like a stuck sensor"


def screened(records: Records, stations: Stations) -> Records:
    """The records without their bad observations, which are listed in `set_aside`. Results are not touched."""
    observations = records.observations.sort_values("date", kind="stable", ignore_index=True)
    forecasts_at = records.forecasts.groupby("station").indices
    reasons = np.full(len(observations), "", object)
    day_ends = instants(observations["date"]).copy()
    for (icao, basis), rows in observations.groupby(["station", "basis"]).indices.items():
        dates = instants(observations["date"])[rows]
        day_ends[rows] = TRUTH_OF_BASIS[basis].ends(dates, stations[icao].timezone)
        forecasts = records.forecasts[_NEEDED].iloc[forecasts_at.get(icao, [])]
        expected = _forecast_range(forecasts, dates, day_ends[rows] + OBSERVATION_DELAY)
        reasons[rows] = _reasons(observations["value_c"].to_numpy()[rows], expected)
    doubted = reasons != ""
    if not doubted.any():
        return records

    # One that the paying bin bears out does count, from the time that the result is known.
    borne_out = doubted & _lies_in_a_paying_bin(observations, records.results)
    given_at = instants(observations["available_at"])
    available_at = np.where(borne_out, np.fmax(given_at, day_ends + RESULT_DELAY), given_at)
    bad = doubted & ~borne_out
    named = observations.assign(what="observation", value_c=observations["value_c"], reason=reasons)
    named = named.assign(known_at=in_utc(np.fmax(given_at, day_ends + OBSERVATION_DELAY)))[bad]
    return replace(
        records,
        observations=observations.assign(available_at=in_utc(available_at))[~bad],
        set_aside=named[list(SET_ASIDE)].astype(SET_ASIDE).drop_duplicates(ignore_index=True),
    )


def reasons_to_doubt(observed_c: Array, forecasts_c: Array) -> Array:
    """For one series whose [day, source] forecasts are one to a source: why each day is set aside, or ""."""
    by_source, reasons = pd.DataFrame(forecasts_c[known := ~np.isnan(observed_c)]), np.full(len(observed_c), "", object)
    expected = [by_source.min(axis=1), by_source.median(axis=1), by_source.max(axis=1), by_source.count(axis=1)]
    reasons[known] = _reasons(observed_c[known], pd.concat(expected, axis=1))
    return reasons


def _lies_in_a_paying_bin(observations: pd.DataFrame, results: pd.DataFrame) -> Array:
    paid = observations[["station", "target", "date", "value_c"]].reset_index().merge(results)
    inside = pd.Series(whole_degrees(paid["value_c"], paid["unit"])).between(paid["low"], paid["high"])
    return np.asarray(observations.index.isin(paid.loc[inside, "index"]))


def _forecast_range(forecasts: pd.DataFrame, dates: Array, known_at: Array) -> pd.DataFrame:
    """The lowest, middle and highest of all the runs for each of the ascending dates, and how many sources."""
    their_dates = instants(forecasts["date"])
    day = np.minimum(np.searchsorted(dates, their_dates), len(dates) - 1)
    usable = (dates[day] == their_dates) & is_public(instants(forecasts["available_at"]), known_at[day])
    by_day = forecasts[usable].groupby(day[usable])
    expected = by_day["value_c"].agg(["min", "median", "max"]).assign(sources=by_day["source"].nunique())
    return expected.reindex(range(len(dates)))


def _reasons(observed_c: Array, expected: pd.DataFrame) -> Array:
    """Why each of one series' days is set aside, or "".

    A value is far from the forecasts only if it is so both as they stand and shifted by their usual error.
    """
    lowest_c, middle_c, highest_c, sources = expected.to_numpy(float).T
    usual_error_c = filled(_earlier_median(observed_c - middle_c))
    beyond_c = np.minimum(*(_beyond(observed_c - shift, lowest_c, highest_c) for shift in (usual_error_c, 0.0)))
    limit_c = np.where(sources >= _ENOUGH_SOURCES, _FAR_FROM_FORECASTS_C, _FAR_FROM_FEW_FORECASTS_C)
    from_neighbours_c = np.abs(observed_c - _earlier_median(observed_c))
    far = (beyond_c > limit_c) & ~(from_neighbours_c <= _FAR_FROM_NEIGHBOURS_C)
    far |= np.isnan(beyond_c) & (from_neighbours_c > _FAR_WITHOUT_FORECASTS_C)

    streak = np.cumsum(np.diff(observed_c, prepend=np.nan) != 0)
    in_streak = pd.Series(middle_c).groupby(streak)
    days_alike = in_streak.cumcount().to_numpy() + 1
    moved_c = (in_streak.cummax() - in_streak.cummin()).to_numpy()
    stuck = (days_alike >= _STUCK_DAYS) & (moved_c >= _STUCK_WHILE_MOVING_C)
    stuck |= (days_alike > 1) & (beyond_c > limit_c / 2) & (from_neighbours_c > _FAR_FROM_NEIGHBOURS_C)
    # A value that was bad yesterday is no better for being repeated, unless the forecasts now agree with it.
    repeats_a_bad_one = pd.Series(far | stuck).groupby(streak).cummax().to_numpy() & ~(beyond_c <= 0)
    return np.select([far, stuck | repeats_a_bad_one], [_FAR, _STUCK], "")


def _beyond(values: Array, lowest: Array, highest: Array) -> Array:
    return np.asarray(np.maximum(lowest - values, values - highest))


def _earlier_median(values: Array) -> Array:
    return np.asarray(pd.Series(values).shift().rolling(_NEIGHBOUR_DAYS, min_periods=3).median())
