"""Setting aside observations that cannot be right. Each is judged on what was public with it."""

from dataclasses import replace

import numpy as np
import pandas as pd

from emos.core.arrays import Array, filled, row_medians
from emos.core.records import SET_ASIDE, Records
from emos.core.stations import Stations
from emos.core.timeline import DAY, OBSERVATION_DELAY, RESULT_DELAY, in_utc, instants, is_public
from emos.core.truths import TRUTH_OF_BASIS
from emos.core.units import whole_degrees

# A forecast names the values set aside at its station over this long.
NAMED_FOR = 14 * DAY

# On real records no true high lay this far beyond all of three sources. One source alone can miss by more.
_FAR_FROM_FORECASTS_C, _ENOUGH_SOURCES, _FAR_FROM_FEW_FORECASTS_C = 8.0, 3, 12.0
_FAR_FROM_NEIGHBOURS_C = 6.0
# Where there is no forecast to ask, only what no season's weather does.
_FAR_WITHOUT_FORECASTS_C = 35.0
_NEIGHBOUR_DAYS = 30
# A value is stuck once it has stood this many days while the forecasts moved this far.
_STUCK_DAYS, _STUCK_WHILE_MOVING_C = 5, 6.0

_FAR = "far from every forecast and from the days before"
_STUCK = "repeated against the forecasts, like a stuck sensor"


def screened(records: Records, stations: Stations, earlier: Array | None = None) -> Records:
    """The records without their bad observations, which are listed in `set_aside`. Results are not touched.

    Where old forecasts have not been read, `earlier` has the `forecast_ranges` of the first observations.
    """
    observations = records.observations.reset_index(drop=True)
    dates, series = instants(observations["date"]), observations.groupby(["station", "basis"]).indices
    series = {key: rows[np.argsort(dates[rows], kind="stable")] for key, rows in series.items()}
    ranges = np.full((len(observations), 4), np.nan)
    if earlier is not None:
        ranges[: len(earlier)] = earlier
    forecasts = records.forecasts
    runs = (instants(forecasts["date"]), instants(forecasts["available_at"]), forecasts["value_c"].to_numpy())
    source, runs_at = pd.factorize(forecasts["source"])[0], forecasts.groupby("station").indices
    for (icao, basis), rows in series.items():
        if icao in runs_at and len(rows := rows[dates[rows] >= runs[0][runs_at[icao]].min()]):
            known_at = TRUTH_OF_BASIS[basis].ends(dates[rows], stations[icao].timezone) + OBSERVATION_DELAY
            ranges[rows] = _forecast_ranges(dates[rows], known_at, *(one[runs_at[icao]] for one in (*runs, source)))
    records = replace(records, forecast_ranges=ranges)

    # All series in one pass, each after a gap that nothing reaches across.
    gap = np.full(_NEIGHBOUR_DAYS, len(observations))
    order = np.concatenate([gap, *(part for rows in series.values() for part in (rows, gap))])
    padded = np.vstack([np.column_stack([observations["value_c"], ranges]), np.full(5, np.nan)])[order]
    reasons = np.full(len(observations) + 1, "", object)
    reasons[order] = _reasons(padded[:, 0], padded[:, 1:])
    if not (doubted := (reasons := reasons[:-1]) != "").any():
        return records
    day_ends = dates.copy()
    for (icao, basis), rows in series.items():
        if len(rows := rows[doubted[rows]]):
            truth = TRUTH_OF_BASIS[basis]
            day_ends[rows] = truth.ends(dates[rows], stations[icao].timezone) + truth.lateness
    # One that the paying bin bears out does count, from the time that the result is known.
    borne_out = observations.index.isin(_in_a_paying_bin(observations[doubted], records.results))
    given_at = instants(observations["available_at"])
    available_at = np.where(borne_out, np.fmax(given_at, day_ends + RESULT_DELAY), given_at)
    bad = doubted & ~borne_out
    known_at = in_utc(np.fmax(given_at, day_ends + OBSERVATION_DELAY)[bad])
    named = observations[bad].assign(what="observation", reason=reasons[bad], known_at=known_at).sort_values("date")
    return replace(
        records,
        observations=observations.assign(available_at=in_utc(available_at))[~bad],
        set_aside=named[list(SET_ASIDE)].astype(SET_ASIDE).drop_duplicates(ignore_index=True),
    )


def reasons_to_doubt(observed_c: Array, forecasts_c: Array) -> Array:
    """For one series whose [day, source] forecasts are one to a source: why each day is set aside, or ""."""
    values_c, reasons = forecasts_c[known := ~np.isnan(observed_c)], np.full(len(observed_c), "", object)
    reasons[known] = _reasons(observed_c[known], _ranges(values_c, ~np.isnan(values_c)))
    return reasons


def _in_a_paying_bin(observations: pd.DataFrame, results: pd.DataFrame) -> pd.Series:
    """Their labels."""
    paid = observations[["station", "target", "date", "value_c"]].reset_index().merge(results)
    inside = pd.Series(whole_degrees(paid["value_c"], paid["unit"])).between(paid["low"], paid["high"])
    return paid.loc[inside, "index"]


def _forecast_ranges(
    dates: Array, known_at: Array, their_dates: Array, available_at: Array, value_c: Array, source: Array
) -> Array:
    """[day, 4]: the lowest, middle and highest run for each of the ascending dates, and how many sources."""
    day = np.minimum(np.searchsorted(dates, their_dates), len(dates) - 1)
    usable = np.flatnonzero((dates[day] == their_dates) & is_public(available_at, known_at[day]))
    usable = usable[np.argsort(day[usable], kind="stable")]
    day = day[usable]
    place = np.arange(len(day)) - np.searchsorted(day, day)
    # [day, run] and [day, source]
    values_c = np.full((len(dates), place.max(initial=0) + 1), np.nan)
    present = np.zeros((len(dates), source.max() + 1), bool)
    values_c[day, place], present[day, source[usable]] = value_c[usable], True
    return _ranges(values_c, present)


def _ranges(values_c: Array, present: Array) -> Array:
    lowest_c, highest_c = (extreme.reduce(values_c, axis=1) for extreme in (np.fmin, np.fmax))
    return np.column_stack([lowest_c, row_medians(values_c), highest_c, present.sum(axis=1)])


def _reasons(observed_c: Array, ranges: Array) -> Array:
    """Why each of one series' days is set aside, or "".

    A value is far from the forecasts only if it is so both as they stand and shifted by their usual error.
    """
    lowest_c, middle_c, highest_c, sources = ranges.T
    usual_error_c = filled(_earlier_median(observed_c - middle_c))
    beyond_c = np.minimum(*(_beyond(observed_c - shift, lowest_c, highest_c) for shift in (usual_error_c, 0.0)))
    limit_c = np.where(sources >= _ENOUGH_SOURCES, _FAR_FROM_FORECASTS_C, _FAR_FROM_FEW_FORECASTS_C)
    from_neighbours_c = np.abs(observed_c - _earlier_median(observed_c))
    far = (beyond_c > limit_c) & ~(from_neighbours_c <= _FAR_FROM_NEIGHBOURS_C)
    far |= np.isnan(beyond_c) & (from_neighbours_c > _FAR_WITHOUT_FORECASTS_C)

    day = np.arange(len(observed_c))
    began = np.maximum.accumulate(np.where(np.diff(observed_c, prepend=np.nan) != 0, day, 0))
    days_alike = day - began + 1
    if (stuck := days_alike >= _STUCK_DAYS).any():
        in_streak = pd.Series(middle_c).groupby(began)
        stuck &= (in_streak.cummax() - in_streak.cummin()).to_numpy() >= _STUCK_WHILE_MOVING_C
    stuck |= (days_alike > 1) & (beyond_c > limit_c / 2) & (from_neighbours_c > _FAR_FROM_NEIGHBOURS_C)
    # A value that was bad yesterday is no better for being repeated, unless the forecasts now agree with it.
    repeats_a_bad_one = (np.maximum.accumulate(np.where(far | stuck, day, -1)) >= began) & ~(beyond_c <= 0)
    return np.asarray(np.array(["", _FAR, _STUCK], object)[np.select([far, stuck | repeats_a_bad_one], [1, 2], 0)])


def _beyond(values: Array, lowest: Array, highest: Array) -> Array:
    return np.asarray(np.maximum(lowest - values, values - highest))


def _earlier_median(values: Array) -> Array:
    return np.asarray(pd.Series(np.append(np.nan, values)[:-1]).rolling(_NEIGHBOUR_DAYS, min_periods=3).median())
