"""What must hold for any data, through import, store and backtest. All data here is simulated."""

import datetime as dt
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from emos.core.errors import NotEnoughDataError
from emos.core.timeline import HOUR, in_utc
from emos.simulation import Simulation
from tests.support.length import only_long
from tests.support.simulated import install, replayed

RECIPES = ["adaptive", "classic"]
SIMULATION = Simulation(stations=3, days=75, max_members=3, price_every_hours=12)
LONGER = Simulation(stations=3, days=130, max_members=2, price_every_hours=24)
STATIONS = SIMULATION.station_table()
DAY = dt.date(2026, 3, 5)
PARAMETERS = ["mu_c", "sigma_c", "nu"]
PROBABILITIES = ["p_raw", "p_model", "p_market", "p_pooled", "p_fair", "p_sharpened", "confidence", "tier"]


def assert_same(one, other, station=None, date=None, tolerance=1e-7):
    def pick(table):
        table = table[(table["station"] == station) | (station is None)]
        return table[table["date"] == pd.Timestamp(date)] if date else table

    for table, columns in (("forecasts", PARAMETERS), ("bins", PROBABILITIES)):
        first, second = (pick(getattr(report.resolved, table))[columns] for report in (one, other))
        assert len(first)
        np.testing.assert_allclose(first, second, atol=tolerance, rtol=0)


def day_ends(table):
    ends = [
        (pd.Timestamp(d) + pd.Timedelta(days=1)).tz_localize(STATIONS[s].timezone)
        for s, d in zip(table.station, table.date, strict=True)
    ]
    return pd.to_datetime(ends, utc=True)


def with_another_future(tables, decided_at, random):
    """Change, drop and add to everything that became public after the decision."""
    forecasts, observations, prices, results = (table.copy() for table in tables.values())
    late = forecasts["available_at"] > decided_at
    forecasts.loc[late, "tmax"] += random.normal(3, 3, late.sum())
    moment_after = in_utc([decided_at.tz_convert(None).to_numpy() + np.timedelta64(1, "s")])[0]
    peek = forecasts[~late].drop_duplicates(["station", "date", "source", "member"], keep="first")
    peek = peek.assign(tmax=peek["tmax"] + 9, available_at=moment_after)
    forecasts = pd.concat(
        [
            forecasts[~late | (random.random(len(late)) < 0.8)],
            peek,
            peek.assign(source="a-newcomer").drop_duplicates(["station", "date", "member"]),
        ]
    )
    observations.loc[day_ends(observations) + HOUR > decided_at, "tmax"] -= 6
    late = prices["time"] > decided_at
    prices.loc[late, "price"] = random.random(late.sum())
    return {
        "forecasts": forecasts,
        "observations": observations,
        "prices": prices,
        "results": results[day_ends(results) + 2 * HOUR <= decided_at],
    }


@pytest.mark.parametrize("recipe", RECIPES)
@pytest.mark.parametrize(("station", "lead", "at"), [("SIM1", 1, "12:00"), ("SIM2", 1, "00:30"), ("SIM3", 2, "23:00")])
def test_nothing_public_after_a_decision_changes_its_forecast(recipe, station, lead, at):
    tables, clock = SIMULATION.tables(), dt.time.fromisoformat(at)
    before = replayed(tables, STATIONS, DAY, DAY, recipe, lead, clock)
    decided_at = before.resolved.forecasts.set_index("station").loc[station, "decided_at"]
    changed = with_another_future(tables, decided_at, np.random.default_rng(lead))
    after = replayed(changed, STATIONS, DAY, DAY + dt.timedelta(days=4), recipe, lead, clock)
    assert_same(before, after, station, DAY, tolerance=1e-13)


def with_a_stations_own_predictor():
    """At the first station a cloudy day is colder than the sources say, and at the second warmer."""
    tables = LONGER.tables()
    days = tables["observations"]
    cloud = np.random.default_rng(0).normal(size=len(days))
    days["tmax"] += (2 * cloud * days["station"].map({"SIM1": -1, "SIM2": 1}).fillna(0)).round()
    public = in_utc(pd.to_datetime(days["date"]).to_numpy() - 48 * HOUR)
    return tables, days[["station", "date"]].assign(predictor="cloud", available_at=public, value=50 + 9 * cloud)


def test_nothing_public_after_a_decision_reaches_it_through_predictors_or_the_station_level():
    (tables, predictors), day = with_a_stations_own_predictor(), LONGER.last - dt.timedelta(days=5)
    before = replayed(tables | {"predictors": predictors}, STATIONS, day, day)
    forecast = before.resolved.forecasts.set_index("station").loc["SIM2"]
    assert before.resolved.fits[forecast["fit"]].parameters["site"]["SIM2/metar × predictor cloud"] > 0.3

    decided_at = forecast["decided_at"]
    peek = predictors[predictors["available_at"] <= decided_at].assign(
        value=7.0, available_at=decided_at + pd.Timedelta(seconds=1)
    )
    predictors.loc[predictors["available_at"] > decided_at, "value"] *= -3
    changed = with_another_future(tables, decided_at, np.random.default_rng(0))
    changed["predictors"] = pd.concat([predictors, peek, peek.assign(predictor="a-newcomer")])
    assert_same(before, replayed(changed, STATIONS, day, LONGER.last), "SIM2", day, tolerance=1e-12)


@only_long
def test_without_prints_the_paired_gain_of_a_predictor_or_a_source(emos, data):
    tables, predictors = with_a_stations_own_predictor()
    noise = predictors.assign(predictor="noise", value=np.random.default_rng(1).normal(size=len(predictors)))
    install(LONGER, data, tables | {"predictors": pd.concat([predictors, noise])})
    backtest = ["backtest", "--from", "2026-04-01", "--to", LONGER.last]
    rows = emos(*backtest, "--without", "Cloud", "--without", "noise", "--json").json["recipes"]
    gains = {row["without"]: row["crps_cost"] for row in rows if row["lead"] == 1}
    assert gains["cloud"]["low"] > 0.05 > 0.02 > abs(gains["noise"]["value"])
    assert "At lead 1, sim-a gains " in emos(*backtest, "--without", "sim-a").out
    assert emos(*backtest, "--without", "sun").refused("no source or predictor", "sim-a", "cloud")


@only_long
def test_copies_of_one_model_do_not_outvote_the_others():
    tables, first = SIMULATION.tables(), DAY - dt.timedelta(days=9)
    forecasts = tables["forecasts"]
    copies = [forecasts[forecasts["source"] == "sim-a"].assign(source=f"copy-{number}") for number in range(4)]

    def moved_c(recipe):
        with_copies = tables | {"forecasts": pd.concat([forecasts, *copies])}
        one, other = (
            replayed(given, STATIONS, first, DAY, recipe).resolved.forecasts for given in (tables, with_copies)
        )
        return (one["mu_c"] - other["mu_c"]).abs().mean()

    assert moved_c("adaptive") < 0.5 * moved_c("adaptive-copies")


@pytest.mark.parametrize("as_of", ["2026-03-04T03:17Z", "2026-03-04T13:00Z"])
def test_a_forecast_as_of_an_instant_is_the_backtests_at_that_instant(emos, data, as_of):
    install(replace(SIMULATION, price_every_hours=3), data)
    for ladder in emos("forecast", "--as-of", as_of, "--json").json["ladders"]:
        if ladder["lead"] == 1:
            clock = pd.Timestamp(as_of).tz_convert(STATIONS[ladder["station"]].timezone).strftime("%H:%M")
            emos("backtest", "--from", ladder["date"], "--to", ladder["date"], "--at", clock, "--out", data / "out")
            bins = pd.read_csv(data / "out/bins.csv").groupby("station").get_group(ladder["station"])
            for name in ("p_model", "p_pooled"):
                np.testing.assert_allclose(bins[name], [one[name] for one in ladder["bins"]], atol=1e-9)


def test_runs_that_come_after_noon_teach_as_well_as_those_before():
    tables = SIMULATION.station_tables(1)
    forecasts = tables["forecasts"].drop_duplicates(["date", "source", "member"]).drop(columns="init_time")

    def evening(public_at_hour):
        public = in_utc(pd.to_datetime(forecasts["date"]).to_numpy() + (public_at_hour - 24) * HOUR)
        given = tables | {"forecasts": forecasts.assign(available_at=public)}
        return replayed(given, STATIONS, DAY, DAY, at=dt.time(18)).resolved.forecasts[PARAMETERS]

    np.testing.assert_allclose(evening(15), evening(11), atol=0.03)


@pytest.mark.parametrize("recipe", RECIPES)
def test_an_observation_just_before_the_decision_does_change_it(recipe):
    tables = SIMULATION.tables()
    before = replayed(tables, STATIONS, DAY, DAY, recipe)
    tables["observations"].loc[tables["observations"]["date"] == "2026-03-03", "tmax"] += 5
    after = replayed(tables, STATIONS, DAY, DAY, recipe)
    assert (after.resolved.forecasts["mu_c"] - before.resolved.forecasts["mu_c"] > 0.03).all()


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_days_forecast_does_not_depend_on_the_first_date(recipe):
    tables = SIMULATION.tables()
    long = replayed(tables, STATIONS, dt.date(2026, 2, 1), DAY, recipe)
    assert_same(replayed(tables, STATIONS, DAY, DAY, recipe), long, date=DAY, tolerance=1e-12)
    bins = long.resolved.bins
    np.testing.assert_allclose(bins.groupby("event")[["p_raw", "p_model", "p_market"]].sum(), 1, atol=1e-9)
    assert (bins[["p_raw", "p_model"]] > 0).all(axis=None)


@pytest.mark.parametrize("recipe", RECIPES)
def test_units_and_row_order_do_not_matter(recipe):
    tables = SIMULATION.tables()
    other = {name: table.sample(frac=1, random_state=0) for name, table in tables.items()}
    for name in ("forecasts", "observations"):
        table, celsius = other[name], other[name]["unit"] == "C"
        swapped = np.where(celsius, table["tmax"] * 1.8 + 32, (table["tmax"] - 32) / 1.8)
        other[name] = table.assign(tmax=swapped, unit=np.where(celsius, "F", "C"))
    assert_same(replayed(tables, STATIONS, DAY, DAY, recipe), replayed(other, STATIONS, DAY, DAY, recipe))


@pytest.mark.parametrize("recipe", RECIPES)
def test_lost_sources_widen_the_forecast_without_shifting_it(recipe):
    tables = SIMULATION.tables()
    forecasts = tables["forecasts"]
    forecasts.loc[forecasts["source"] == "sim-a", "tmax"] += 6
    last = DAY + dt.timedelta(days=9)
    whole = replayed(tables, STATIONS, DAY, last, recipe).resolved.forecasts
    tables["forecasts"] = forecasts[(forecasts["date"] < str(DAY)) | (forecasts["source"] == "sim-a")]
    reduced = replayed(tables, STATIONS, DAY, last, recipe).resolved.forecasts
    assert len(reduced) == len(whole) == 30
    assert abs((reduced["mu_c"] - whole["mu_c"]).mean()) < 0.5
    assert reduced["sigma_c"].mean() > 1.15 * whole["sigma_c"].mean()


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_new_source_with_a_large_bias_does_not_shift_the_mean(recipe):
    tables = SIMULATION.tables()
    last = DAY + dt.timedelta(days=9)
    before = replayed(tables, STATIONS, DAY, last, recipe).resolved.forecasts
    forecasts = tables["forecasts"]
    new = forecasts[(forecasts["source"] == "sim-b") & (forecasts["date"] >= str(DAY))]
    tables["forecasts"] = pd.concat([forecasts, new.assign(source="new", tmax=new["tmax"] + 10)])
    after = replayed(tables, STATIONS, DAY, last, recipe).resolved
    assert (after.forecasts["mu_c"] - before["mu_c"]).abs().max() < 0.4
    assert after.weights(after.forecasts.tail(1))["new"].item() > 0


@pytest.mark.parametrize("recipe", RECIPES)
def test_fourteen_observed_days_are_enough_and_under_sixty_are_provisional(recipe):
    tables = Simulation(stations=1, days=75, max_members=3).tables()
    forecasts = replayed(tables, STATIONS, dt.date(2026, 1, 1), DAY, recipe).resolved.forecasts
    assert str(forecasts["date"].min().date()) == "2026-01-16"
    assert str(forecasts.loc[forecasts["provisional"], "date"].max().date()) == "2026-03-02"
    with pytest.raises(NotEnoughDataError, match="14 earlier days"):
        replayed(tables, STATIONS, dt.date(2026, 1, 1), dt.date(2026, 1, 15), recipe)
