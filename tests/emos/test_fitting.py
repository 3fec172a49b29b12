import datetime as dt
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from emos.core.timeline import DAY, HOUR, day_range, in_utc
from emos.distributions.kernels import FAMILIES
from emos.features.assembly import features_of
from emos.features.constants import Constants
from emos.features.history import History, Rows
from emos.features.recipes import recipe_named
from emos.features.runs import Runs
from emos.features.table import SITE, Features
from emos.model.fit import Fit
from emos.model.layout import objective_for
from emos.model.rest_of_day import fit_rest_of_day
from emos.model.training import Trainer

LATER = np.datetime64("2100-01-04", "us")


def rows_from_the_model(days, seed=0, site_effect=0.0, second_lead_variance=1.0):
    random = np.random.default_rng(seed)
    dates = LATER - DAY * np.arange(days + 1, 1, -1)
    index = pd.MultiIndex.from_product([["A", "B", "C", "D"], [1, 2], dates], names=["site", "lead", "date"])
    rows = index.to_frame(index=False)
    n = len(rows)
    centre = random.normal(15, 5, n)
    for name in "abc":
        rows[f"forecast:{name}"] = centre + random.normal(0, 1.5, n)
    rows["variance:between"], rows["variance:within"] = random.exponential(1, (2, n))
    mu = 0.4 + rows[["forecast:a", "forecast:b", "forecast:c"]] @ [0.6, 0.3, 0.1]
    mu += site_effect * rows["site"].map({"A": 1, "B": -1, "C": 0, "D": 0})
    variance = 0.5 + 0.3 * rows["variance:between"] + 0.6 * rows["variance:within"]
    variance *= np.where(rows["lead"] == 2, second_lead_variance, 1)
    observed = mu + np.sqrt(variance) * random.standard_t(5, n)
    rows = rows.assign(observed_c=observed, observed_at=in_utc(rows["date"] + DAY), absence_variance=0.0, unit="C")
    return Features.from_flat(rows.assign(teaches=True, usual_sources=3.0))


def test_a_fit_recovers_the_parameters_that_made_the_data():
    fit = Trainer(rows_from_the_model(6000), recipe_named("classic")).fit(LATER)
    assert fit.converged
    assert fit.parameters["intercept"]["a"] == pytest.approx(0.4, abs=0.03)
    assert fit.parameters["weight"] == pytest.approx({"a": 0.6, "b": 0.3, "c": 0.1}, abs=0.01)
    assert fit.parameters["variance"] == pytest.approx({"constant": 0.5, "between": 0.3, "within": 0.6}, abs=0.05)
    assert fit.parameters["nu"]["nu"] == pytest.approx(5, abs=0.6)


@pytest.mark.parametrize(("family", "debias"), [*((family, "none") for family in FAMILIES), ("t", "decay")])
def test_the_gradient_of_every_block_matches_finite_differences(family, debias):
    random = np.random.default_rng(1)
    rows = rows_from_the_model(30).flat()
    for name in ("skill:a", "skill:b", "skill:c", "voice:a", "mean:x", "own:x", "own:y", "scale:x", "absence_variance"):
        rows[name] = random.uniform(0, 1, len(rows))
    rows.loc[::3, "forecast:b"] = np.nan
    recipe = replace(recipe_named("classic", family=family), debias=debias, parts=("skill",))
    objective = objective_for(Features.from_flat(rows), recipe, {"L1", "L2"})
    point = objective.centre + random.normal(0, 0.3, len(objective.centre))
    steps = 1e-5 * np.eye(len(point))
    numeric = [(objective(point + step)[0] - objective(point - step)[0]) / 2e-5 for step in steps]
    np.testing.assert_allclose(objective(point)[1], numeric, rtol=1e-4, atol=1e-4)


def test_levels_are_adopted_only_where_the_data_has_them():
    def gains(**structure):
        fit = Trainer(rows_from_the_model(90, **structure), recipe_named("classic")).fit(LATER)
        assert ("site" in fit.parameters, "lead_variance" in fit.parameters) == tuple(
            one.adopted for one in fit.levels[::-1]
        )
        assert all(level.decided_on.weekday() == 0 for level in fit.levels)
        return {level.name: level.gain_c for level in fit.levels if level.adopted}

    assert gains() == {}
    assert gains(site_effect=1.0)["L2"] > 0.05
    assert gains(second_lead_variance=6.0)["L1"] > 0.02


def test_validation_shrinks_the_stations_own_coefficients_as_far_as_the_data_asks():
    def fitted(effect):
        flat = rows_from_the_model(300).flat()
        cloud = np.random.default_rng(2).normal(size=len(flat))
        flat["observed_c"] += effect * cloud * flat["site"].map({"A": 1, "B": -1, "C": 0, "D": 0})
        return Trainer(Features.from_flat(flat.assign(**{"own:cloud": cloud})), recipe_named()).fit(LATER)

    real, none = fitted(1.0), fitted(0.0)
    assert [level.name for level in real.levels] == ["L1", "L2"]
    assert real.levels[1].gain_c > 0.05 > 0.002 > none.levels[1].gain_c
    assert real.levels[1].ridge < none.levels[1].ridge
    assert real.parameters["site"]["A × cloud"] > 0.5 > -0.5 > real.parameters["site"]["B × cloud"]


def test_the_rest_of_the_day_is_recovered_from_censored_whole_degrees():
    random = np.random.default_rng(0)
    days = pd.DataFrame({"floor_c": 20.0, "mu_c": random.normal(21, 1.5, 4000), "sigma_c": 1.0, "unit": "C"})
    signs = pd.DataFrame({"fall": random.exponential(1, 4000), "trend": random.normal(size=4000), "usual rise": 1.0})
    rest_c = 20 + 0.6 * (days["mu_c"] - 20) + 0.5 * signs["trend"] - 0.4 * signs["fall"]
    observed_c = np.maximum(rest_c + 0.7 * random.standard_t(6, 4000), 20).round()
    fit = fit_rest_of_day(days.assign(observed_c=observed_c), signs, sign=1)
    found = fit.predict(days, days["floor_c"], signs)
    assert fit.converged
    assert (found["mu_c"] - rest_c).abs().mean() < 0.06
    assert found["sigma_c"].mean() == pytest.approx(0.7, abs=0.05)


def test_a_fit_survives_being_saved_as_json():
    rows = rows_from_the_model(60, site_effect=1.0)
    fit = Trainer(rows, recipe_named("classic")).fit(LATER)
    loaded = Fit.model_validate_json(fit.model_dump_json())
    assert loaded.id == fit.id
    np.testing.assert_array_equal(loaded.predict(rows).parameters, fit.predict(rows).parameters)


def test_baselines_come_from_the_same_code():
    fit = Trainer(rows_from_the_model(60), recipe_named("equal")).fit(LATER)
    assert fit.parameters["weight"] == pytest.approx(dict.fromkeys("abc", 1 / 3))


def test_the_window_bias_is_the_stated_formula():
    dates = day_range(dt.date(2023, 1, 1), dt.date(2025, 6, 30))
    errors = np.random.default_rng(0).normal(1, 2, len(dates))
    forecasts = pd.DataFrame({"date": dates, "available_at": in_utc(dates - 2 * DAY), "value_c": 10 + errors})
    forecasts = forecasts.assign(
        init_time=forecasts.available_at, source="a", members=1, variance=np.nan, whole_day=True
    )
    history = History(
        Runs.of(forecasts),
        Runs.of(forecasts[:0]),
        dates,
        dates + DAY,
        np.full(len(dates), 10.0),
        dates + 25 * HOUR,
        (1,),
        Rows.of(np.arange(len(dates)), 1, dates - 12 * HOUR),
        Constants(),
    )
    known = pd.Series(errors, dates)[:"2025-06-28"]
    window = pd.concat([known["2025-06-23":], known["2024-06-23":"2024-07-07"], known["2023-06-23":"2023-07-07"]])
    expected = (window.sum() + 10 * known.mean()) / (len(window) + 10)
    features = features_of(history, recipe_named("classic"), dict.fromkeys(SITE, np.nan))
    assert features.bias_c["a"].iloc[-1] == pytest.approx(expected)


@pytest.mark.parametrize("recipe", [recipe_named("classic", debias=False), recipe_named("classic"), recipe_named()])
def test_a_predictions_named_terms_sum_to_its_mean(recipe):
    flat = rows_from_the_model(90, site_effect=1.0).flat()
    rows = Features.from_flat(flat.assign(**{"mean:warmth": flat["variance:within"], "skill:a": 0.3}))
    prediction = Trainer(rows, recipe).fit(LATER).predict(rows)
    assert {"sources", "intercept", "warmth"} <= set(prediction.terms_c)
    assert recipe.is_adaptive or "station" in prediction.terms_c
    np.testing.assert_allclose(prediction.terms_c.sum(axis=1), prediction.parameters["mu_c"], atol=1e-12)
    np.testing.assert_allclose(prediction.weights.sum(axis=1), 1)


def test_a_fit_saves_the_constants_of_its_features():
    recipe = replace(recipe_named("classic"), constants=Constants(window_half_days=3))
    saved = Trainer(rows_from_the_model(30), recipe).fit(LATER).model_dump_json()
    assert Fit.model_validate_json(saved).recipe.constants == recipe.constants != Constants()
