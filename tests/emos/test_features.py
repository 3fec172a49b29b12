"""Each feature on a few days, small enough to check by hand.

Here a day's observation is known at the next day's decision, and nothing fades unless a test says so.
"""

from dataclasses import fields

import numpy as np
import pytest

from emos.core.timeline import DAY, HOUR
from emos.features import bias, same_day, spread, terms
from emos.features.blend import admitted, consensus, median_of_sources
from emos.features.constants import Constants, Memory
from emos.features.decay import decaying_sum, departure
from emos.features.history import History, Runs

NAN = np.nan
FOR_EVER = {one.name: Memory(np.inf) for one in fields(Constants) if isinstance(one.default, Memory)}


def history(days, runs=None, **constants):
    dates = np.datetime64("2026-03-01", "us") + np.arange(days) * DAY
    blank = np.full(days, NAN)
    return History(
        runs, dates, dates + 12 * HOUR, blank, dates + 25 * HOUR, blank, 0, Constants(**FOR_EVER | constants)
    )


def column(*values):
    return np.array(values, float)[:, None]


def same(found, expected):
    np.testing.assert_allclose(np.squeeze(found), expected, atol=2e-3)


def test_the_past_halves_with_each_half_life():
    same(decaying_sum(np.array([4.0, 0, 1]), 1), [4, 2, 2])
    same(departure(np.array([1.0, 3, 8]), np.inf), [NAN, 2, 6])


def test_a_mean_sees_only_earlier_days_and_is_shrunk_toward_its_prior():
    same(history(3).verified_mean(np.array([4.0, 7, 99]), Memory(np.inf, 1), 1.0), [1, 2.5, 4])


def test_sources_are_blended_without_the_absent_and_those_on_probation():
    values = np.array([[1.0, 4, NAN]])
    same(consensus(values, np.array([2.0, 1, 9])), 2)
    same(median_of_sources(values), 2.5)
    same(admitted(values, np.array([[5, 4, 9]]), 5), [1, NAN, NAN])
    same(admitted(values, np.zeros((1, 3)), 5), [1, 4, NAN])


def test_long_run_bias_and_typical_error():
    same(bias.long_run_bias(history(3), column(1, 3, 99)), [0, 1, 2])
    same(bias.typical_error(history(3), column(-2, 6, 99)), [1.5, 2.5, 5])


def test_recent_bias_clips_an_outlier_once_past_probation():
    errors, verified = column(9, 9, 0), column(4, 5, 6)
    same(bias.recent_bias(history(3), errors, np.ones((3, 1)), np.full((3, 1), 2), verified), [1, 9, 6])


def test_seasonal_bias_weighs_near_days_against_all_days():
    found = bias.seasonal_bias(history(4, window_half_days=1, window_prior_days=1), column(0, 0, 6, 99))
    same(found[-1], (6 + 2) / 2)


def test_a_sudden_shift_is_one_sources_own_and_takes_several_days():
    residuals = np.zeros((40, 3))
    residuals[30:] += [5, 1, 1]
    memories = {"sudden_shift": Memory(1.5), "typical_error": Memory(np.inf, 1000)}
    found = bias.sudden_shift(history(40, **memories), residuals, np.full((40, 3), 30))
    assert not found[:32].any()
    assert not found[:, 1:].any()
    assert 2.5 < found[-1, 0] <= 4


def test_unusual_weather_is_the_departure_of_the_blend_and_of_the_disagreement():
    corrected = np.array([[10.0, 10], [12, 12], [13, 15]])
    found = bias.unusual_weather(history(3, anomaly_half_lives_days=(np.inf,)), corrected, np.ones((3, 2)))
    same(found[-1], [14 - 11, 3 - 2, 4 * 1])


def test_weather_bias_is_a_ridge_regression():
    constants = {"slopes_half_life_days": np.inf, "slopes_ridge_days": 5}
    found = bias.weather_bias(history(3, **constants), column(1, 2, 3), column(2, 4, 99), np.ones((3, 1)))
    same(found[-1], 3 * (1 * 2 + 2 * 4) / (1 + 4 + 5))


def test_skill_is_the_common_squared_error_over_the_sources_own():
    same(terms.skill(history(2), np.array([[1.0, 3], [99, 0]]))[-1], [2, 2 / 3])


def test_the_latest_residual_is_clipped_to_the_stations_scale():
    same(terms.latest_residual(history(3, latest=Memory(1e-3)), np.array([1.0, 9, 99]), np.ones(3)), [0, 1, 2.5])


def revised_by(*revisions):
    """One source that says 10 for each day, and a day later says 10 plus that day's revision."""
    days = len(revisions)
    dates = np.tile(history(days).dates, 2)
    public = dates + np.repeat([0, 1], days) * DAY
    values = 10.0 + np.concatenate([np.zeros(days), revisions])
    runs = Runs(("a",), np.zeros(2 * days, int), dates, public, public, values, values * NAN, values > 0)
    return history(days, runs, latest=Memory(1e-3)), np.full((days, 1), 10.0), np.ones((days, 1))


def test_revision_and_foreseen_are_yesterdays_change_less_the_usual_one():
    same(terms.revision(*revised_by(1, 3, 8, 99)), [0, 0, 3 - 1, 8 - 2])
    same(terms.foreseen(*revised_by(1, 3, 8, 99)), [0, 0, 3 - 2, 8 - 4])


def test_scales_are_mean_absolute_residuals_with_outliers_clipped():
    station, recent = terms.scales(history(3, recent_scale=Memory(1e-3)), np.array([-1.0, 40, 99]), 1.0)
    same(station, [1, 1, 3.003])
    same(recent, [1, 1, 5.005])


def test_staleness_is_in_days_and_of_the_youngest_run():
    same(terms.staleness(history(2), np.array([[6.0, 30], [NAN, 18]])), [0, 0.5])


def test_a_missing_source_disagrees_by_the_usual_amount():
    corrected, constants = np.array([[0.0, 2, 4], [1, NAN, NAN]]), Constants(usual=Memory(np.inf))
    usual, disagreement = spread.usual_sources(corrected, constants), spread.usual_disagreement(corrected, constants)
    same([usual, disagreement], [[3, 3], [4, 4]])
    same(spread.between_variance(corrected, usual, disagreement), [4, 4])
    same(spread.absence_variance(corrected, usual, disagreement), [0, 4 * (1 - 1 / 3)])
    same(spread.within_variance(np.array([[1.0, 3], [NAN, NAN]]), constants), [2, 2])


def test_the_day_so_far_is_worth_its_regression_slope():
    gap = np.array([-2.0, 0, 2, 1])
    share, offset = same_day.worth_of_the_day_so_far(history(4, same_day_least_days=3), 0.5 * gap + 1, gap)
    same([share, offset], [[0, 0, 0, 4 / 9], [0, 0, 0, 1]])


def test_the_chance_of_less_adds_two_shares_and_is_never_nil():
    share = same_day.share_of_days_that_fell(history(4, chance_of_less_least_days=2), np.array([1.0, 0, -1, 9]))
    same(share, [0, 1 / 2, 1 / 2, 1 / 3])
    found = same_day.chance_of_less(np.array([9.0, 9, NAN]), np.array([0, 0.1, 0.1]), np.array([0, 0.2, 0]))
    assert found == pytest.approx([0.005, 0.3, NAN], nan_ok=True)
