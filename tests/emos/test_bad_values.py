"""Bad values are set aside and named. All data here is simulated."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from emos.features.newest import newest
from emos.features.recipes import recipe_named
from emos.simulation import Simulation
from emos.trading.policy import Policy
from flows.commands.forecast import ladders_at
from flows.stages.fit import Question
from tests.support.histories import daily_runs, history
from tests.support.length import LONG
from tests.support.simulated import install, replayed, stored

SIMULATION = Simulation(stations=2, days=130, max_members=2, price_every_hours=12)
STATIONS = SIMULATION.station_table()
DAY = dt.date(2026, 5, 5)
FIVE = ["sim-a", "sim-b", "sim-c", "sim-d", "sim-ens-a"]
NOON_BEFORE = dt.datetime(2026, 5, 4, 11, tzinfo=dt.UTC)


def london(sources=FIVE):
    tables = SIMULATION.station_tables(1)
    return tables | {"forecasts": tables["forecasts"][tables["forecasts"]["source"].isin(sources)]}


def on(table, first, last=None):
    return table["date"].between(pd.Timestamp(first), pd.Timestamp(last or first))


def tomorrow(tables, folder):
    question = Question([STATIONS["SIM2"]], (), recipe_named(), NOON_BEFORE)
    return ladders_at(stored(tables, STATIONS, folder), STATIONS, question, Policy(min_edge=0))["ladders"][1]


@settings(max_examples=6 if LONG else 2)
@given(st.sampled_from(FIVE), st.floats(12, 35), st.sampled_from([-1, 1]), st.sampled_from(["adaptive", "classic"]))
def test_one_wild_source_among_five_is_the_same_as_none_then_and_later(source, size, sign, recipe):
    tables = london()
    forecasts = tables["forecasts"]
    theirs = on(forecasts, DAY) & (forecasts["source"] == source)
    wild, dropped = (
        replayed(tables | {"forecasts": rows}, STATIONS, DAY, DAY + dt.timedelta(days=4), recipe)
        for rows in (forecasts.assign(tmax=forecasts["tmax"] + sign * size * theirs), forecasts[~theirs])
    )
    np.testing.assert_allclose(*(one.resolved.forecasts[["mu_c", "sigma_c"]] for one in (wild, dropped)), atol=1e-9)
    assert [(row["source"], row["date"]) for row in wild.content["sources_set_aside"]] == [(source, DAY)]


def test_a_placeholder_is_named_on_its_ladder(tmp_path):
    tables = london()
    tables["forecasts"].loc[on(tables["forecasts"], DAY) & (tables["forecasts"]["source"] == "sim-c"), "tmax"] = 0.0
    assert "Set aside, as far from the other sources: sim-c (0.0 °C)." in tomorrow(tables, tmp_path)["flags"]


def test_two_sources_far_apart_are_flagged_and_not_traded(tmp_path):
    tables = london(["sim-a", "sim-b"])
    tables["forecasts"].loc[on(tables["forecasts"], DAY) & (tables["forecasts"]["source"] == "sim-b"), "tmax"] = 57.0
    ladder = tomorrow(tables, tmp_path)
    assert (ladder["paper_trades"], ladder["no_trade"]) == ([], "disputed")
    assert any("far apart" in flag and "sim-b 57.0" in flag for flag in ladder["flags"])


def test_a_steady_bias_is_no_fault_but_a_lasting_change_of_unit_is():
    values = np.random.default_rng(0).normal(15, 1, (400, 4)) + np.array([0, 0, 0, 10])
    values[100:, 0] = values[100:, 0] * 1.8 + 32
    set_aside = ~np.isnan(newest(history(400, daily_runs(values))).set_aside_c)
    assert set_aside[100:, 0].all()
    assert not set_aside[5:, 1:].any()


@pytest.mark.parametrize(("value", "days"), [(0.0, 7), (-72.8, 1)])
def test_impossible_observations_are_not_trained_on_and_are_named(tmp_path, value, days):
    tables = london()
    observations = tables["observations"]
    bad = on(observations, "2026-04-25", pd.Timestamp("2026-04-24") + pd.Timedelta(days=days))
    with_bad = tomorrow(
        tables | {"observations": observations.assign(tmax=observations["tmax"].mask(bad, value))}, tmp_path
    )
    without = tomorrow(tables | {"observations": observations[~bad]}, tmp_path / "without")
    assert (with_bad["mu_c"], with_bad["sigma_c"]) == (without["mu_c"], without["sigma_c"])
    (flag,) = set(with_bad["flags"]) - set(without["flags"])
    assert flag.count(f"{value:.1f} °C on 2026-") == days


def set_aside(tables):
    return replayed(tables, STATIONS, DAY, DAY).content["health"]["set_aside"]


def test_a_sensor_stuck_at_a_plausible_value_is_set_aside():
    tables = london()
    observations = tables["observations"]
    observations.loc[on(observations, "2026-04-01", "2026-04-30"), "tmax"] = observations["tmax"][90]
    found = set_aside({name: tables[name] for name in ("forecasts", "observations")})
    assert len(found) > 10
    assert all("stuck" in row["reason"] and row["date"].month == 4 for row in found)


def test_a_real_extreme_counts_if_the_sources_foresaw_it_or_the_venue_paid_on_it():
    tables = london()
    for name in ("observations", "forecasts"):
        tables[name].loc[on(tables[name], "2026-04-20"), "tmax"] += 18
    assert set_aside(tables) == []

    tables = london()
    tables["observations"].loc[on(tables["observations"], "2026-04-20"), "tmax"] = 40
    assert len(set_aside(tables)) == 1
    tables["results"].loc[on(tables["results"], "2026-04-20"), ["low", "high"]] = 40
    assert set_aside(tables) == []


def test_status_names_what_was_set_aside_and_the_result_stands(emos, data):
    tables = london()
    tables["observations"].loc[on(tables["observations"], DAY), "tmax"] = -40
    install(SIMULATION, data, tables)
    assert "Set aside: SIM2 on 2026-05-05, observation of -40.0 °C" in emos("status").out
    pooled = emos("backtest", "--from", DAY, "--to", DAY, "--json").json["pooled"]
    assert (pooled["events"], pooled["station_days"]) == (1, 0)


def test_no_alarm_about_a_baseline_comes_from_a_few_days(emos, data):
    install(SIMULATION, data, london())
    assert "not shown to beat" not in emos("backtest", "--from", "2026-05-05", "--to", "2026-05-06").out
