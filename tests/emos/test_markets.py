import datetime as dt

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import emos
from emos.core.units import whole_degrees
from emos.simulation import Simulation
from tests.support.simulated import replayed

SIMULATION = Simulation(stations=1, days=40, max_members=2)
DAY = dt.date(2026, 2, 5)


@pytest.mark.parametrize(
    ("celsius", "unit", "degree"), [(16.5, "C", 17), (-8.5, "C", -8), (2.5, "F", 37), (-22.5, "F", -8)]
)
def test_halves_round_up(celsius, unit, degree):
    assert whole_degrees(celsius, unit) == degree


@given(
    st.floats(-40, 50),
    st.floats(0.05, 8),
    st.floats(3, 40),
    st.integers(-40, 100),
    st.integers(1, 3),
    st.sampled_from("CF"),
)
def test_any_whole_ladder_sums_to_one(mu, sigma, nu, start, width, unit):
    forecast = pd.DataFrame({"mu_c": [mu], "sigma_c": sigma, "nu": nu, "family": "t"})
    inner = [(low, low + width - 1) for low in range(start, start + 9 * width, width)]
    chances = emos.bin_probabilities(forecast, [(None, start - 1), *inner, (start + 9 * width, None)], unit=unit)
    assert chances.sum(axis=1)[0] == pytest.approx(1, abs=1e-9)
    assert (chances > 0).all(axis=None)


def test_a_fahrenheit_bin_has_half_degree_edges():
    forecast = pd.DataFrame({"mu_c": [25.0], "sigma_c": 1.2, "nu": 6.0, "family": "t"})
    chances = emos.bin_probabilities(forecast, [(None, 75), (76, 77), (78, None)], unit="F")
    expected = np.diff(stats.t(6, 25, 1.2).cdf([(75.5 - 32) / 1.8, (77.5 - 32) / 1.8]))
    assert chances["76 to 77°F"][0] == pytest.approx(expected[0])


def scored(change):
    tables = SIMULATION.tables()
    change(tables)
    return replayed(tables, SIMULATION.station_table(), DAY, DAY).resolved


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda prices: prices[prices["high"].notna()], "events where the ladder lacks a bin"),
        (
            lambda prices: prices[prices["time"] < "2026-02-03T20:59Z"],
            "events where a bin has no price under 6 hours old",
        ),
        (lambda prices: prices.assign(price=prices["price"] * 0.8), "events where prices sum outside 0.85–1.25"),
        (lambda prices: prices[prices["time"] > "2026-02-04T03:00Z"], "events with no price before the decision"),
    ],
)
def test_an_event_without_a_sound_market_is_left_out_and_counted(change, reason):
    resolved = scored(lambda tables: tables.update(prices=change(tables["prices"])))
    assert resolved.bins.empty
    assert resolved.left_out == {reason: 1}
    assert resolved.forecasts["crps"].count() == 1


def test_the_result_decides_and_the_observation_stands_in_for_it():
    def pay_the_top_bin(tables):
        tables["results"] = tables["results"].assign(low=45, high=np.nan)

    assert scored(pay_the_top_bin).bins["won"].tolist() == [0] * 10 + [1]
    bins = scored(lambda tables: tables.pop("results")).bins
    assert bins.loc[bins["won"] == 1, "low"].item() == bins["observed_c"].iloc[0]
