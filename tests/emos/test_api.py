import numpy as np
import pandas as pd
import pytest
import xarray as xr

import emos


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
    random = np.random.default_rng(0)
    truth = random.normal(15, 4, (120, 2))
    return xr.Dataset(
        {
            "observed": (("date", "station"), truth),
            "one": (("date", "station"), truth + random.normal(2, 1, (120, 2))),
            "many": (
                ("member", "date", "station"),
                truth + random.normal(-1, 1, (120, 2)) + random.normal(0, 1, (3, 120, 2)),
            ),
        },
        {"date": pd.date_range("2026-01-01", periods=120), "station": ["a", "b"]},
    )


def test_a_dataset_and_a_table_give_the_same_forecasts(dataset, tmp_path):
    table = (
        dataset[["observed", "one"]].to_dataframe().join(dataset["many"].to_series().unstack("member").add_prefix("m"))
    )
    from_table = emos.fit(table, {"one": ["one"], "many": ["m0", "m1", "m2"]}).predict(table)
    emos.fit(dataset, ["one", "many"]).save(tmp_path / "model.json")
    from_dataset = emos.load(tmp_path / "model.json").predict(dataset)
    pd.testing.assert_frame_equal(from_table.sort_index(), from_dataset.swaplevel().sort_index())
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
    fahrenheit = dataset * 1.8 + 32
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
