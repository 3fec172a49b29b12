import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats

import emos
from tests.support.own_data import SOURCES, as_table, two_stations


def reference_crps(table, sources, test_from, sizes):
    table = table.assign(date=pd.to_datetime(table["date"]))
    table = table[["date", "obs", *(name for names in sources.values() for name in names)]].dropna()
    train, test = table[table["date"] < test_from], table[table["date"] >= test_from]
    assert (len(train), len(test)) == sizes
    model = emos.fit(train, sources, observed="obs", recipe="classic", debias=False)
    return emos.score(model.predict(test))["crps"].mean()


def test_magdeburg_is_within_one_percent_of_crch(shared):
    table = pd.read_parquet(shared / "data/reference/ensar_ecmwf_t2m.parquet").query(
        "station == 'Magdeburg' and lead_h == 24"
    )
    assert (
        reference_crps(table, {"ecmwf": [f"m{i}" for i in range(1, 51)]}, "2011-01-01", (3284, 1170)) <= 0.7750 * 1.01
    )


def test_toulouse_is_within_one_percent_of_crch(shared):
    table = pd.read_parquet(shared / "data/reference/toulouse_tigge_multimodel.parquet")
    sources = {centre: list(table.filter(like=centre)) for centre in ("CWAO", "DEMS", "ECMF", "EGRR", "RKSL")}
    assert reference_crps(table, sources, "2020-03-02", (335, 396)) <= 0.5520 * 1.01


@pytest.fixture
def dataset():
    return two_stations()


def test_a_dataset_and_a_table_give_the_same_forecasts(dataset, tmp_path):
    table = (
        dataset[["observed", "one"]].to_dataframe().join(dataset["many"].to_series().unstack("member").add_prefix("m"))
    )
    from_table = emos.fit(table, {"one": ["one"], "many": ["m0", "m1", "m2"]}).predict(table)
    emos.fit(dataset, ["one", "many"]).save(tmp_path / "model.json")
    from_dataset = emos.load(tmp_path / "model.json").predict(dataset)
    pd.testing.assert_frame_equal(from_table.drop(columns=["station", "date"]), from_dataset.to_dataframe())
    assert from_table["in_sample"].all()


def test_a_rows_own_observation_does_not_reach_its_forecast(dataset):
    model = emos.fit(dataset.isel(date=slice(100)), ["one", "many"])
    later = dataset.isel(date=slice(100, 102))
    seen, unseen = model.predict(later), model.predict(later.drop_vars("observed"))
    np.testing.assert_array_equal(seen["mu_c"], unseen["mu_c"])
    assert abs((seen["mu_c"] - seen["observed_c"]).mean()) < 1


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda table: table.assign(one=table["one"] + 273), "impossible temperature"),
        (lambda table: pd.concat([table, table]), "only once"),
        (lambda table: table.drop(columns="one"), "has no one"),
        (lambda table: table.head(4), "needs 10 days"),
        (lambda table: table.assign(date="01/02/2026"), "Dates must be"),
    ],
)
def test_a_bad_table_is_explained(dataset, change, words):
    with pytest.raises(emos.EmosError, match=words):
        emos.fit(change(dataset[["observed", "one"]].to_dataframe().reset_index()), ["one"])


@pytest.mark.parametrize(("sigma", "nu"), [(0, 5), (-1, 5), (1, 1), (1, 0.1)])
def test_parameters_outside_the_formula_are_refused(sigma, nu):
    forecasts = pd.DataFrame({"mu_c": [0.0], "sigma_c": sigma, "nu": nu, "family": "t", "observed_c": 1.0})
    with pytest.raises(emos.EmosError, match="positive sigma_c"):
        emos.score(forecasts)
    with pytest.raises(emos.EmosError, match="positive sigma_c"):
        emos.bin_probabilities(forecasts, [(None, 0), (1, None)])


def test_bins_and_scores_are_in_the_models_own_unit(dataset):
    fahrenheit = (dataset * 1.8 + 32).drop_vars("many").to_dataframe()
    forecasts = emos.fit(fahrenheit, ["one"], unit="f").predict(fahrenheit)
    bins = [(None, 57), (58, 61), (62, None)]
    by_default = emos.bin_probabilities(forecasts, bins)
    pd.testing.assert_frame_equal(by_default, emos.bin_probabilities(forecasts, bins, unit="F"))
    assert by_default.mean().between(0.1, 0.6).all()
    losses = {unit: emos.score(forecasts, unit=unit)["log_loss"].mean() for unit in (None, "f", "F", "c")}
    assert losses[None] == losses["f"] == losses["F"] > losses["c"] + 0.3
    with pytest.raises(emos.EmosError, match="not 'K'"):
        emos.score(forecasts, unit="K")
    with pytest.raises(emos.EmosError, match="in °C and in °F"):
        emos.score(pd.concat([forecasts, forecasts.assign(unit="C")]))


def test_data_that_states_another_unit_is_refused(dataset):
    with pytest.raises(emos.EmosError, match="its unit as 'F'"):
        emos.fit(dataset[["observed", "one"]].to_dataframe().assign(unit="F"), ["one"])
    dataset["one"].attrs["units"] = "degF"
    with pytest.raises(emos.EmosError, match="its unit as 'degF'"):
        emos.fit(dataset, ["one"])


def test_sites_never_become_members(dataset):
    with pytest.raises(emos.EmosError, match=r"'gauge'.*rename"):
        emos.fit(dataset.rename(station="gauge"), ["one"])
    with pytest.raises(emos.EmosError, match=r"'site'.*rename"):
        emos.fit(dataset.sel(station="a"), ["one"]).predict(dataset[["one"]].rename(station="site"))


def test_a_stations_bias_is_never_lost_for_want_of_its_name(dataset):
    table = dataset[["observed", "one"]].to_dataframe().reset_index()
    model, one = emos.fit(table, ["one"]), table.query("station == 'a'")
    with pytest.raises(emos.EmosError, match="fitted by `station`"):
        model.predict(one.drop(columns="station"))
    with pytest.raises(emos.EmosError, match="was 'a'"):
        model.predict(one.assign(station="A"))
    with pytest.raises(emos.EmosError, match="fitted with no `station`"):
        emos.fit(one.drop(columns="station"), ["one"]).predict(one)
    for same in (one.set_index("station"), dataset.sel(station="a")):
        np.testing.assert_allclose(model.predict(same)["mu_c"], model.predict(one)["mu_c"])


def test_bad_values_are_set_aside_and_named(dataset):
    table = dataset[["observed", "one"]].sel(station="a", drop=True).to_dataframe()
    table = table.assign(two=table["one"] + 0.5, three=table["one"] - 0.5)
    spoiled, holed = table.copy(), table.copy()
    for column, row in (("two", 100), ("observed", 90)):
        spoiled.loc[table.index[row], column], holed.loc[table.index[row], column] = -30, np.nan
    found, expected = (emos.fit(rows, ["one", "two", "three"]).predict(rows) for rows in (spoiled, holed))
    np.testing.assert_allclose(found[["mu_c", "sigma_c"]], expected[["mu_c", "sigma_c"]])
    assert found.loc[found["set_aside"] != "", "set_aside"].tolist() == ["observed", "two"]


def test_a_predictor_is_used_and_saved_and_is_never_the_observation(tmp_path):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"date": pd.date_range("2025-01-01", periods=400), "a": random.normal(15, 5, 400)})
    table["cloud"] = random.uniform(0, 100, 400)
    table["observed"] = table["a"] - 0.05 * table["cloud"] + random.normal(0, 0.7, 400)
    model, blind = emos.fit(table[:300], ["a"], predictors=["cloud"]), emos.fit(table[:300], ["a"])
    crps, blind_crps = (emos.score(one.predict(table[300:])).mean().iloc[0] for one in (model, blind))
    assert crps < 0.65 * blind_crps
    model.save(tmp_path / "model.json")
    pd.testing.assert_frame_equal(emos.load(tmp_path / "model.json").predict(table), model.predict(table))
    with pytest.raises(emos.EmosError, match="cloud"):
        model.predict(table.drop(columns="cloud"))
    with pytest.raises(emos.EmosError, match="cannot be a predictor"):
        emos.fit(table, ["a"], predictors=["observed"])


def test_a_single_source_recipe_uses_that_source_alone(dataset):
    alone = emos.fit(dataset, ["one"], recipe="classic").predict(dataset)
    xr.testing.assert_allclose(emos.fit(dataset, ["one", "many"], recipe="single:one").predict(dataset), alone)


def test_a_row_with_no_source_gets_no_forecast(dataset):
    model = emos.fit(dataset, ["one"])
    found = model.predict(pd.DataFrame({"station": ["new"], "date": "2026-06-01", "one": np.nan}))
    assert found["mu_c"].isna().all() and emos.quantiles(found).isna().all(axis=None)


def test_xarray_keeps_its_order_and_its_coordinates(dataset):
    data = dataset.transpose("station", ...).assign_coords(height=("station", [5, 80], {"units": "m"}), run="00Z")
    forecasts = emos.fit(data, ["one", "many"]).predict(data)
    flat = emos.fit(as_table(dataset), SOURCES).predict(as_table(dataset)).set_index(["station", "date"]).sort_index()
    calls = {
        None: lambda given: emos.exceedance(given, 15),
        "level": emos.quantiles,
        "threshold": lambda given: emos.cdf(given, [10, 15]),
        "bin": lambda given: emos.bin_probabilities(given, [(None, 14), (15, None)]),
        "sample": lambda given: emos.samples(given, 3, seed=0),
    }
    for further, call in calls.items():
        found = call(forecasts)
        assert found.dims == ("station", "date", further)[: found.ndim]
        xr.testing.assert_identical(found["height"], data["height"])
        np.testing.assert_allclose(found.to_numpy().ravel(), call(flat).to_numpy().ravel())
    np.testing.assert_allclose(emos.score(forecasts)["crps"].to_numpy().ravel(), emos.score(flat)["crps"])
    by_station = emos.cdf(forecasts, xr.DataArray([10, 20], {"station": ["a", "b"]}))
    np.testing.assert_allclose(by_station.sel(station="b"), emos.cdf(forecasts.sel(station="b"), 20))
    assert emos.quantiles(forecasts.where(forecasts["mu_c"] > 15), 0.5).min() > 15
    assert emos.quantiles(forecasts.isel(date=0, station=0), 0.5) == forecasts["mu_c"][0, 0]


@pytest.mark.parametrize("unit", "CF")
def test_what_a_forecast_says_agrees_with_scipy(unit):
    forecasts = pd.DataFrame({"mu_c": 20.0, "sigma_c": 2.0, "nu": 5.0, "family": ["normal", "t", "logistic"]})
    forecasts = forecasts.assign(observed_c=22.3, unit=unit).set_axis(list("xyz"))
    mu, sigma, observed = (20, 2, 22.3) if unit == "C" else (68, 3.6, 72.14)
    draws = emos.samples(forecasts, 4000, seed=1)
    for row, theirs in zip(
        "xyz", [stats.norm(mu, sigma), stats.t(5, mu, sigma), stats.logistic(mu, sigma)], strict=True
    ):
        np.testing.assert_allclose(emos.quantiles(forecasts, [0.05, 0.7]).loc[row], theirs.ppf([0.05, 0.7]))
        assert emos.cdf(forecasts, mu + 1)[row] == pytest.approx(theirs.cdf(mu + 1))
        assert emos.cdf(forecasts, mu + 1, rounded=True)[row] == pytest.approx(theirs.cdf(mu + 1.5))
        assert emos.exceedance(forecasts, mu + 5)[row] == pytest.approx(theirs.sf(mu + 5))
        assert emos.exceedance(forecasts, mu + 5, rounded=True)[row] == pytest.approx(theirs.sf(mu + 4.5))
        assert emos.bin_probabilities(forecasts, [(mu + 5, None)]).loc[row].item() == pytest.approx(theirs.sf(mu + 4.5))
        assert emos.pit(forecasts)[row] == pytest.approx(theirs.cdf(observed))
        below, above = theirs.cdf(round(observed) + np.array([-0.5, 0.5]))
        assert below < emos.pit(forecasts, rounded=True)[row] < above
        assert stats.kstest(draws.loc[row], theirs.cdf).pvalue > 0.01
    np.testing.assert_allclose(emos.cdf(forecasts, emos.quantiles(forecasts, 0.3)), 0.3)


@pytest.mark.parametrize("options", [{"predictors": ["cloud"]}, {"recipe": "classic"}, {"debias": False, "lead": 0}])
def test_mirroring_every_temperature_mirrors_the_forecast(dataset, options):
    highs = as_table(dataset).assign(cloud=np.random.default_rng(1).uniform(size=240))
    highs["observed"] = highs["observed"].round()
    highs.loc[150, "observed"], highs.loc[170, "one"], highs.loc[190:210:2, "observed"] = 45, -20, 15
    lows = highs.assign(**{name: -highs[name] for name in ["observed", "one", "m0", "m1", "m2"]})
    high, low = (emos.fit(table[:220], SOURCES, **options).predict(table) for table in (highs, lows))
    np.testing.assert_allclose(low[["mu_c", "sigma_c", "nu"]] * [-1, 1, 1], high[["mu_c", "sigma_c", "nu"]], atol=1e-5)
    assert low["set_aside"].equals(high["set_aside"]) and (low["set_aside"] != "").sum() > 2
    np.testing.assert_allclose(emos.cdf(low, -17, rounded=True), emos.exceedance(high, 17, rounded=True), atol=1e-5)
    np.testing.assert_allclose(emos.score(low), emos.score(high), atol=1e-4)


@pytest.mark.parametrize(("lead", "recipe"), [(0, None), (2, None), (1, "classic")])
def test_nothing_known_after_a_decision_reaches_the_backtest(dataset, lead, recipe):
    table, random = as_table(dataset).assign(cloud=np.random.default_rng(1).uniform(size=240)), np.random.default_rng(2)
    day = pd.Timestamp("2026-04-08")
    options = {"lead": lead, "recipe": recipe, "refit_days": 1, "predictors": [] if recipe else ["cloud"]}

    def forecast(rows, start=day):
        found = emos.backtest(rows, SOURCES, start=start, end="2026-04-09", **options)
        return found.loc[found["date"] == day, ["mu_c", "sigma_c", "nu", "fitted_to"]]

    def spoiled(columns, first):
        later = (table["date"] >= first).to_numpy()
        return {name: table[name] + later * random.normal(3, 2, len(table)) for name in columns}

    unknown = day - pd.Timedelta(days=lead)
    future = spoiled(["observed"], unknown) | spoiled(["one", "m0", "cloud"], day + pd.Timedelta(days=1))
    expected = forecast(table)
    assert expected.notna().all(axis=None) and (expected["fitted_to"] < unknown).all()
    pd.testing.assert_frame_equal(forecast(table.assign(**future), "2026-04-05"), expected, check_exact=True)
    assert (forecast(table.assign(**spoiled(["observed"], unknown - pd.Timedelta(days=1)))) != expected)["mu_c"].all()


def test_a_backtest_is_calibrated_and_has_the_form_of_its_data(dataset):
    found = emos.backtest(dataset, ["one", "many"], start="2026-01-05", refit_days=14)
    assert found["date"].equals(dataset["date"][4:]) and not found["in_sample"].any()
    assert found["mu_c"][0].isnull().all() and found["mu_c"][25:].notnull().all()
    assert stats.kstest(emos.pit(found)[25:].to_numpy().ravel(), "uniform").pvalue > 0.01
    flat = emos.backtest(as_table(dataset), SOURCES, start="2026-01-05", refit_days=14)
    np.testing.assert_allclose(flat["mu_c"], found["mu_c"].to_numpy().ravel())


def test_a_summary_tells_what_was_learned_and_a_repr_is_short(dataset):
    model = emos.fit(dataset, ["one", "many"], debias=False)
    assert len(repr(model).splitlines()) == 3 and "240 rows at 2 stations" in repr(model)
    assert "L2, by station: left out" in repr(model.summary())
    dataset["observed"] += xr.DataArray([1, -1], dims="station")
    model = emos.fit(dataset, ["one", "many"], debias=False)
    own = model.parameters.query("level == 'L2'").set_index("station")["value"]
    assert own["a"] > 0.5 > -0.5 > own["b"]
    assert re.search(rf"L0, .*L1, .*L2, by station: used.* {own['b']:+.3f}", model.summary(), re.DOTALL)
    biases = dict(re.findall(r"^  (one|many) +\S+ +(\S+)", emos.fit(dataset, ["one", "many"]).summary(), re.MULTILINE))
    assert {name: float(bias) for name, bias in biases.items()} == pytest.approx({"one": 2, "many": -1}, abs=0.3)


def test_a_model_saved_by_the_first_release_forecasts_as_it_did(tmp_path):
    saved = json.loads((Path(__file__).parent / "first_release_models.json").read_text())
    for name, tolerance in (("classic", 1e-9), ("adaptive", 0.3)):
        (path := tmp_path / "model.json").write_text(json.dumps(saved[name]["model"]))
        model = emos.load(path)
        found = model.predict(pd.DataFrame(saved["row"]))[["mu_c", "sigma_c"]].iloc[0]
        np.testing.assert_allclose(found, saved[name]["forecast"], atol=tolerance)
        assert name in model.summary()
