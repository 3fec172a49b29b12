"""A low is the mirror image of a high. All data here is simulated."""

import datetime as dt
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from emos.core.timeline import HOUR, Schedule, in_utc
from emos.distributions.forecast import Forecast, observed_crps
from emos.features.recipes import recipe_named
from emos.pipeline.forecaster import TRAINING_LEADS, Forecaster
from emos.pipeline.outlook import coming_days, make_outlook
from emos.simulation import Simulation
from ingest.store.records import load_records
from tests.support.simulated import hourly_reports, stored

SIMULATION = Simulation(stations=3, days=80, max_members=2, price_every_hours=4)
STATIONS = SIMULATION.station_table()
NOW = dt.datetime(2026, 3, 18, 13, 5, tzinfo=dt.UTC)


@pytest.fixture(scope="module")
def highs(tmp_path_factory):
    tables = SIMULATION.tables()
    tables["reports"] = hourly_reports(tables["observations"], STATIONS)
    store = stored(tables, STATIONS, tmp_path_factory.mktemp("store"))
    records = store.read(lambda snapshot: load_records(snapshot, STATIONS, Schedule(NOW), TRAINING_LEADS))
    # Off the halves, which round upward for both. And with runs that began after midnight.
    reports = records.reports.assign(temperature_c=records.reports["temperature_c"] + 0.013)
    late = records.forecasts.drop_duplicates(["station", "date", "source"], keep="last")
    began = in_utc(late["date"].to_numpy() + 6 * HOUR)
    late = late.assign(init_time=began, available_at=began, whole_day=False, value_c=late["value_c"] - 2)
    given = records.observations[records.observations["basis"] == "metar"]
    return replace(records, reports=reports, forecasts=pd.concat([records.forecasts, late]), observations=given)


def mirrored_bins(bins):
    """About 0 °C, which is 32 °F."""
    twice_zero = np.where(bins["unit"] == "F", 64, 0)
    return bins.assign(low=twice_zero - bins["high"], high=twice_zero - bins["low"], target="tmin")


def mirrored(records):
    return replace(
        records,
        target="tmin",
        forecasts=records.forecasts.assign(value_c=-records.forecasts["value_c"], target="tmin"),
        observations=records.observations.assign(value_c=-records.observations["value_c"], target="tmin"),
        reports=records.reports.assign(temperature_c=-records.reports["temperature_c"]),
        prices=mirrored_bins(records.prices),
        results=mirrored_bins(records.results),
    )


def outlook(records, now=NOW):
    forecaster = Forecaster(records, STATIONS, recipe_named(), Schedule(now))
    return make_outlook(forecaster, coming_days(STATIONS.values(), now), plain_bins=True)


def test_mirroring_every_temperature_turns_the_high_into_the_low(highs):
    high, low = outlook(highs), outlook(mirrored(highs))
    assert high.forecasts["floor_c"].notna().sum() == 3
    for name, sign in {"mu_c": -1, "floor_c": -1, "sigma_c": 1, "chance_of_less": 1}.items():
        np.testing.assert_allclose(low.forecasts[name], sign * high.forecasts[name], atol=1e-3)
    np.testing.assert_allclose(observed_crps(low.forecasts), observed_crps(high.forecasts), atol=1e-3)
    np.testing.assert_allclose(
        Forecast.of(low.forecasts).quantile(0.1), -Forecast.of(high.forecasts).quantile(0.9), atol=2e-3
    )
    both = mirrored_bins(high.bins).merge(low.bins, on=["station", "date", "low", "high"])
    assert len(both) == len(high.bins) == len(low.bins)
    for name in ("p_raw", "p_model", "p_fair", "p_pooled"):
        np.testing.assert_allclose(both[f"{name}_x"], both[f"{name}_y"], atol=1e-3)


def test_a_gap_in_the_night_bars_a_late_run_for_the_low_but_not_for_the_high(highs):
    midnight = np.datetime64(NOW.date(), "us")
    gap = highs.reports["time"].between(*in_utc([midnight + 2 * HOUR, midnight + 5 * HOUR]))
    records = replace(highs, reports=highs.reports[~gap])

    def age_hours(found):
        today = found.forecasts.query("station == 'SIM2' and lead == 0")
        return found.features.age_hours.loc[today.index, "sim-a"].item()

    assert age_hours(outlook(records)) < 8 < 24 < age_hours(outlook(mirrored(records)))


def test_the_low_stays_open_at_noon_where_evenings_are_sometimes_colder(highs):
    lows = mirrored(highs)
    days = lows.observations
    falls = np.random.default_rng(0).random(len(days)) < 0.25
    records = replace(lows, observations=days.assign(value_c=days["value_c"] - 2 * falls))
    now = NOW.replace(hour=16)

    def chance_of_colder(records):
        today = outlook(records, now).forecasts.query("station == 'SIM2' and lead == 0")
        return Forecast.of(today).cdf(today["floor_c"] - 0.5).item()

    assert chance_of_colder(lows) < 0.05
    assert 0.1 < chance_of_colder(records) < 0.5
