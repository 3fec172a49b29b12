"""Each feature on a few days, small enough to check by hand."""

import numpy as np
import pytest

from emos.core.settlement.reports import Reports
from emos.core.timeline import DAY, HOUR
from emos.features import bias, same_day, spread, terms, weights
from emos.features.blend import admitted, consensus
from emos.features.constants import Constants, Memory
from emos.features.decay import decaying_sum
from emos.features.runs import Runs
from tests.support.histories import FIRST, daily_runs, history

NAN = np.nan


def column(*values):
    return np.array(values, float)[:, None]


def same(found, expected):
    np.testing.assert_allclose(np.squeeze(found), expected, atol=2e-3)


def test_the_past_halves_with_each_half_life():
    same(decaying_sum(np.array([4.0, 0, 1]), 1), [4, 2, 2])
    same(history(3).earlier_mean(np.array([1.0, 3, 8]), np.inf), [NAN, 1, 2])


def test_a_mean_sees_only_earlier_days_and_is_shrunk_toward_its_prior():
    same(history(3).verified_mean(np.array([4.0, 7, 99]), Memory(np.inf, 1), 1.0), [1, 2.5, 4])


def test_sources_are_blended_without_the_absent_and_those_on_probation():
    values = np.array([[1.0, 4, NAN]])
    same(consensus(values, np.array([2.0, 1, 9])), 2)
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


def test_a_mean_by_horizon_is_of_the_runs_that_looked_as_far_ahead():
    values, horizon_days = np.array([2.0, 8, 99, 99]), np.array([1.0, 3, 1, 2.5])
    same(history(4).verified_mean_by_horizon(values, horizon_days, Memory(np.inf), -1.0), [-1, -1, 2, 8])


def test_unusual_weather_is_the_departure_of_the_blend_and_of_the_disagreement():
    corrected = np.array([[10.0, 10], [12, 12], [13, 15]])
    found = bias.unusual_weather(history(3, anomaly_half_lives_days=(np.inf,)), corrected, np.ones((3, 2)))
    same(found[-1], [14 - 11, 3 - 2, 4 * 1])


def test_weather_bias_is_a_ridge_regression():
    constants = {"slopes_half_life_days": np.inf, "slopes_ridge_days": 5}
    found = bias.weather_bias(history(3, **constants), column(1, 2, 3), column(2, 4, 99), np.ones((3, 1)))
    same(found[-1], 3 * (1 * 2 + 2 * 4) / (1 + 4 + 5))


def test_skill_is_the_common_squared_error_over_the_sources_own():
    same(weights.skill(history(2), np.array([[1.0, 3], [99, 0]]), np.full((2, 2), 2.0))[-1], [2, 2 / 3])


def test_a_source_that_becomes_fresher_is_trusted_more_at_once():
    found = weights.skill(history(2, error_growth_per_day=np.log(2)), np.ones((2, 2)), np.array([[2.0, 2], [1, 2]]))
    same(found[-1], [4, 1])


def test_two_copies_share_one_voice_while_both_are_there():
    corrected = np.array([[0.0, 0, 3], [1, 1, 5], [2, NAN, 4]])
    same(weights.voices(history(3), corrected, np.ones((3, 3))), [[1, 1, 1], [0.5, 0.5, 1], [1, NAN, 1]])


def test_the_latest_residual_is_clipped_to_the_stations_scale():
    same(terms.latest_residual(history(3, latest=Memory(1e-3)), np.array([1.0, 9, 99]), np.ones(3)), [0, 1, 2.5])


def test_revision_is_yesterdays_change_less_the_usual_one():
    """One source says 10 for each day, and a day later says 10 plus that day's revision."""
    dates = np.tile(history(4).dates, 2)
    public, values = dates + np.repeat([0, 1], 4) * DAY, 10.0 + np.array([0, 0, 0, 0, 1, 3, 8, 99])
    runs = Runs(("a",), np.zeros(8, int), dates, public, public, public, values, values * NAN, values > 0)
    same(terms.revision(history(4, runs), np.full((4, 1), 10.0), np.ones((4, 1))), [0, 0, 3 - 1, 8 - 2])


def test_disagreement_and_surprise_are_set_against_their_usual_sizes():
    found = terms.unusual_disagreement(history(2, least_deviation_c=0), np.array([[0.0, 1], [0, 3]]))
    same(found, [0, np.log(3)])
    same(terms.surprise(history(1, least_deviation_c=1), np.array([-5.0]), np.array([2.0])), np.log(2))


def test_deviations_are_scaled_by_the_root_of_each_sources_share():
    found = terms.deviations(history(1, deviation_gain=1), np.array([[0.0, 4, NAN]]), np.array([[3.0, 1, 0]]))
    same(found, [-1 * 0.75**0.5, 3 * 0.5, 0])


def test_a_predictor_is_standardised_by_its_own_past_and_clipped():
    cloud = daily_runs(column(10, 30, 30, 1e6, NAN), ["cloud"])
    same(terms.predictor_anomalies(history(5, None, cloud, probation_days=1))["cloud"], [0, 0, 10 / 20, 3, 0])


def test_scales_are_mean_absolute_residuals_with_outliers_clipped():
    station, recent = terms.scales(history(3, recent_scale=Memory(1e-3)), np.array([-1.0, 40, 99]), np.full(3, 2.0))
    same(station, [1, 1, 3.003])
    same(recent, [1, 1, 5.005 / 3.003])


def test_a_missing_source_disagrees_by_the_usual_amount():
    corrected, past = np.array([[0.0, 2, 4], [1, NAN, NAN]]), history(2)
    squares, count = spread.squares(corrected, corrected * 0 + 1), np.array([3.0, 1])
    usual, disagreement = spread.usual_count(past, count), spread.usual_disagreement(past, squares, count)
    same([squares, usual, disagreement], [[8, 0], [3, 3], [0, 4]])
    same(spread.between_variance(squares, count, usual, disagreement), [4, 4])
    same(spread.absence_variance(count, usual, disagreement), [0, 4 * (1 - 1 / 3)])
    same(spread.within_variance(past, np.array([[1.0, 3], [NAN, NAN]])), [2, 2])


def test_the_temperature_some_hours_ago_lies_between_the_reports_around_it():
    time = FIRST + np.array([6, 8, 10, 12]) * HOUR
    seen = Reports(time, time, np.full(4, FIRST), np.ones(4, bool), np.array([4.0, 6, 10, 99]))
    same([same_day.temperature_before(seen, np.array([FIRST + 11 * HOUR]), hours) for hours in (0, 3)], [10, 5])


def test_the_expected_rise_lies_between_the_runs_hours_and_ends_at_nothing():
    rises, dates = daily_runs(np.array([[6.0, 2], [6, 2], [NAN, 2]]), ["09", "12"]), history(3).dates
    same(same_day.expected_rise(rises, dates, dates, dates + np.array([10, 18, 10]) * HOUR), [6 - 4 / 3, 1, NAN])


def test_the_chance_of_less_adds_two_shares_and_is_never_nil():
    past = history(4)
    outcomes = same_day.Outcomes(np.array([9.0, 8, 9, 9]), past.observed_at, np.array([0.0, 1, 0, 0]), past.observed_at)
    found = same_day.chance_of_less(
        np.array([0.0, -1, 0, NAN]), past.rows.decided_at, outcomes, Constants(chance_of_less_least_days=10)
    )
    assert found == pytest.approx([0.005, 0.005, 0.2, 0.2])
