"""The default recipe's behaviour. All data here is simulated."""

import datetime as dt
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import integrate

from emos.core.timeline import DAY, HOUR, Schedule, day_range, in_utc
from emos.distributions.forecast import Forecast, observed_crps
from emos.features.recipes import recipe_named
from emos.pipeline.forecaster import Forecaster
from emos.pipeline.outlook import coming_days, make_outlook
from emos.simulation import Simulation
from ingest.store.records import load_records
from tests.support.simulated import replayed, stored

SIMULATION = Simulation(stations=2, days=110, max_members=3, price_every_hours=12)
STATIONS = SIMULATION.station_table()
UPGRADE = dt.date(2026, 4, 1)


def test_a_model_upgrade_is_mostly_absorbed_within_a_week():
    tables = SIMULATION.tables()

    def daily_means():
        resolved = replayed(tables, STATIONS, UPGRADE, SIMULATION.last).resolved
        return resolved.forecasts.join(resolved.features.corrected_c).groupby("date")[["mu_c", "sim-ens-a"]].mean()

    before, forecasts = daily_means(), tables["forecasts"]
    forecasts.loc[(forecasts["source"] == "sim-ens-a") & (forecasts["date"] >= str(UPGRADE)), "tmax"] += 4
    error = daily_means() - before
    assert error["mu_c"].iloc[0] > 0.5
    assert error["mu_c"].iloc[6:].abs().mean() < 0.35 * error["mu_c"].iloc[0]


def test_one_absurd_observation_barely_moves_the_forecasts_after_it():
    tables = SIMULATION.tables()
    before = replayed(tables, STATIONS, UPGRADE, SIMULATION.last).resolved.forecasts
    tables["observations"].loc[tables["observations"]["date"] == "2026-03-30", "tmax"] += 25
    after = replayed(tables, STATIONS, UPGRADE, SIMULATION.last).resolved.forecasts
    assert (after["mu_c"] - before["mu_c"]).abs().max() < 0.6
    assert (after["sigma_c"] / before["sigma_c"]).max() < 1.35


def test_a_calm_station_gets_a_narrow_forecast():
    tables = SIMULATION.tables()
    observations, noisy = tables["observations"], tables["observations"]["station"] == "SIM1"
    observations.loc[noisy, "tmax"] += np.random.default_rng(0).normal(0, 2.5, noisy.sum()).round()
    sigma = replayed(tables, STATIONS, UPGRADE, SIMULATION.last).resolved.forecasts.groupby("station")["sigma_c"].mean()
    assert sigma["SIM2"] < 0.55 * sigma["SIM1"]


@pytest.fixture(scope="module")
def watched(tmp_path_factory):
    """London's records, with hourly reports that reach each day's maximum at 14:00."""
    store = stored(SIMULATION.station_tables(1), STATIONS, tmp_path_factory.mktemp("store"))
    records = store.read(lambda snapshot: load_records(snapshot, STATIONS, Schedule(dt.time(12)), [0]))
    hours = np.arange(23)
    times = (records.observations["date"].to_numpy()[:, None] + hours * HOUR).ravel()
    morning = np.random.default_rng(0).uniform(0.2, 0.9, (len(records.observations), 1))
    temperatures = records.observations["value_c"].to_numpy()[:, None] - morning * np.abs(hours - 14)
    reports = {"station": "SIM2", "time": in_utc(times), "available_at": in_utc(times + np.timedelta64(5, "m"))}
    return replace(records, reports=pd.DataFrame(reports | {"routine": True, "temperature_c": temperatures.ravel()}))


def same_day(records, hour, recipe="adaptive"):
    forecaster = Forecaster(records, STATIONS, recipe_named(recipe), Schedule(dt.time(hour)))
    found = forecaster.forecast(forecaster.every_station(day_range(dt.date(2026, 2, 1), SIMULATION.last), 0))
    return found.table.join(found.features.age_hours.add_prefix("age_hours:"))


def test_the_days_reports_sharpen_the_forecast_as_it_goes_on(watched):
    blind = observed_crps(same_day(replace(watched, reports=watched.reports.iloc[:0]), 12)).mean()
    dawn, noon, evening = (observed_crps(same_day(watched, hour)).mean() for hour in (5, 13, 19))
    assert dawn < 1.1 * blind
    assert evening < 0.1 < noon < 0.8 * blind


@pytest.mark.parametrize("recipe", ["adaptive", "classic"])
def test_bins_below_the_maximum_so_far_keep_only_a_floor(watched, recipe):
    now = dt.datetime(2026, 4, 10, 18, tzinfo=dt.UTC)
    forecaster = Forecaster(watched, STATIONS, recipe_named(recipe), Schedule(now))
    bins = make_outlook(forecaster, coming_days([STATIONS["SIM2"]], now), plain_bins=True).bins.query("lead == 0")
    below = bins.loc[bins["high"] < bins["observed_c"], "p_model"]
    assert below.sum() == pytest.approx(0.005)
    assert bins["p_model"].sum() == pytest.approx(1)


def test_long_past_the_peak_the_lower_bins_keep_the_stations_own_rate_of_surprises(watched):
    now = dt.datetime(2026, 4, 10, 20, tzinfo=dt.UTC)

    def chance_of_less(records):
        forecaster = Forecaster(records, STATIONS, recipe_named(), Schedule(now))
        bins = make_outlook(forecaster, coming_days([STATIONS["SIM2"]], now), plain_bins=True).bins.query("lead == 0")
        return bins.loc[bins["high"] < bins["floor_c"], "p_model"].sum()

    results, observations = watched.results.copy(), watched.observations.copy()
    results.loc[results.index % 5 == 0, ["low", "high"]] -= 1
    assert chance_of_less(replace(watched, results=results)) == pytest.approx(0.2, abs=0.01)
    observations.loc[observations.index % 10 == 0, "value_c"] -= 1
    assert chance_of_less(replace(watched, observations=observations)) == pytest.approx(0.1, abs=0.01)
    later = watched.results.copy()
    later.loc[later["date"] >= "2026-04-10", ["low", "high"]] -= 1
    assert chance_of_less(replace(watched, results=later)) == pytest.approx(0.005)


def test_a_fahrenheit_value_that_is_also_whole_in_celsius_is_still_fahrenheit():
    """A shift of one degree moves other days onto 50, 59 and 68 °F, and must move nothing else."""
    simulation = Simulation(stations=3, days=110, max_members=3, price_every_hours=36)

    def sigma(shift):
        tables = {name: simulation.station_tables(2)[name] for name in ("forecasts", "observations")}
        tables = {name: table.assign(tmax=table["tmax"] + shift) for name, table in tables.items()}
        return replayed(tables, simulation.station_table(), simulation.last, simulation.last).resolved.forecasts[
            "sigma_c"
        ]

    np.testing.assert_allclose(sigma(0), sigma(1), atol=1e-6)


def test_reports_leave_the_day_ahead_forecasts_and_their_parameters_alone(watched):
    def tomorrow(records):
        forecaster = Forecaster(records, STATIONS, recipe_named(), Schedule(dt.time(15)))
        return forecaster.forecast(forecaster.every_station(day_range(UPGRADE, SIMULATION.last), 1)).table

    columns = ["mu_c", "sigma_c", "nu", "fit"]
    blind = replace(watched, reports=watched.reports[:0])
    assert tomorrow(watched)[columns].to_numpy().tolist() == tomorrow(blind)[columns].to_numpy().tolist()


def test_the_runs_remaining_hours_are_used_once_they_are_public(watched):
    """The morning is flat, and so says nothing of the afternoon's rise. Each run knows it."""
    days = watched.observations
    rise_c = np.random.default_rng(1).uniform(0, 5, len(days))
    hourly_c = days["value_c"].to_numpy()[:, None] - rise_c[:, None] * (np.arange(23) < 14)
    watched = replace(watched, reports=watched.reports.assign(temperature_c=hourly_c.ravel()))
    rises = pd.concat(days[["station", "target", "date"]].assign(hour=hour, value_c=rise_c) for hour in (9, 15))

    def crps(public_at_hour):
        public = rises.assign(available_at=in_utc(rises["date"].to_numpy() + public_at_hour * HOUR))
        return observed_crps(same_day(replace(watched, rises=public), 12))

    without = observed_crps(same_day(watched, 12))
    assert crps(6).mean() < 0.85 * without.mean()
    np.testing.assert_array_equal(crps(13), without)


def test_a_report_received_after_the_decision_is_not_used(watched):
    before = same_day(watched, 12).iloc[-1]
    reports = watched.reports.copy()
    reports.loc[reports["available_at"] > before["decided_at"], "temperature_c"] += 9
    correction = reports[reports["time"] == before["decided_at"] - HOUR].assign(
        temperature_c=50.0, available_at=before["decided_at"] + HOUR
    )
    after = same_day(replace(watched, reports=pd.concat([reports, correction])), 12).iloc[-1]
    assert after[["mu_c", "sigma_c", "floor_c"]].tolist() == before[["mu_c", "sigma_c", "floor_c"]].tolist()


def test_a_run_that_began_after_midnight_counts_only_with_reports_before_it(watched):
    last = watched.forecasts[watched.forecasts["date"] == str(SIMULATION.last)].drop_duplicates("source")
    start = in_utc([np.datetime64(SIMULATION.last, "us") + 6 * HOUR])[0]
    records = replace(
        watched,
        forecasts=pd.concat([watched.forecasts, last.assign(init_time=start, available_at=start, whole_day=False)]),
    )
    assert same_day(records, 12).iloc[-1]["age_hours:sim-a"] == 5
    unwatched = replace(records, reports=records.reports[records.reports["time"] < start - DAY])
    assert same_day(unwatched, 12).iloc[-1]["age_hours:sim-a"] == 35


@pytest.mark.parametrize("observed", [19.0, 21.0, 23.0])
def test_the_crps_of_a_forecast_with_a_floor_is_its_integral(observed):
    forecast = pd.DataFrame(
        {"mu_c": [20.5], "sigma_c": 1.3, "nu": 4.0, "family": "t", "floor_c": 21.0, "observed_c": observed}
    )
    expected = integrate.quad(
        lambda x: (Forecast.of(forecast).cdf(x)[0] - (x >= observed)) ** 2, -40, 80, points=[21, observed]
    )[0]
    assert observed_crps(forecast)[0] == pytest.approx(expected, abs=0.012)


def test_same_day_forecasts_are_scored_but_never_judged_or_traded():
    report = replayed(SIMULATION.tables(), STATIONS, UPGRADE, SIMULATION.last, lead=0, at=dt.time(1))
    pooled = report.content["pooled"]
    assert (pooled["events"], pooled["verdict"], pooled["pays_after_costs"], len(report.trades)) == (
        40,
        "same day",
        None,
        0,
    )
