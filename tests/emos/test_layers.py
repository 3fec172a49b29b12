import datetime as dt

import numpy as np
import pandas as pd
import pytest
from scipy import special

from emos.layers import recalibration, stack
from emos.layers.classes import class_outcomes, class_probabilities
from emos.layers.confidence import fit_confidence, tier_record
from emos.layers.pool import SHARPENED, fit_pool
from emos.layers.recalibration import METHODS, fit_map, try_maps
from emos.pipeline.outlook import plain_ladders
from emos.scores.probability import log_loss
from emos.simulation import Simulation
from tests.emos.test_properties import assert_same, with_another_future
from tests.support.simulated import replayed


def events(count, seed=0):
    random = np.random.default_rng(seed)
    truth = random.dirichlet(np.full(5, 1.5), count)
    return truth, np.eye(5)[(random.random((count, 1)) > truth.cumsum(axis=1)).sum(axis=1)], random


def powered(probability, power):
    return special.softmax(power * np.log(probability), axis=1)


@pytest.mark.parametrize("method", METHODS)
def test_each_method_mends_overconfidence_and_never_says_zero(method):
    truth, outcome, _ = events(6000)
    said = powered(truth, 2.0)
    mapped = fit_map(method, said[:4000], outcome[:4000]).apply(np.vstack([said[4000:], np.eye(5)]))
    assert log_loss(mapped[:-5], outcome[4000:]).mean() < log_loss(truth[4000:], outcome[4000:]).mean() + 0.025
    assert mapped.min() > 0
    np.testing.assert_allclose(mapped.sum(axis=1), 1)


@pytest.mark.parametrize(("count", "power", "adopted"), [(4000, 2.0, True), (4000, 1.0, False), (600, 2.0, False)])
def test_a_map_needs_a_clear_gain_and_a_large_sample(count, power, adopted):
    truth, outcome, _ = events(count)
    assert bool(try_maps(powered(truth, power), outcome, np.arange(count) // 10).adopted) == adopted


@pytest.mark.parametrize("unit", "CF")
def test_a_map_learned_on_classes_mends_any_ladder(unit):
    random = np.random.default_rng(0)
    mu = random.uniform(0, 30, 4000)
    days = pd.DataFrame({"mu_c": mu, "observed_c": mu + 1.2 * random.standard_normal(4000), "date": np.arange(4000)})
    days = days.assign(sigma_c=0.7, nu=np.inf, family="normal", unit=unit)
    trial = try_maps(class_probabilities(days), class_outcomes(days), days["date"].to_numpy())
    layers = stack.Layers(
        cutoff=dt.datetime.now(dt.UTC), lead=1, recalibration=trial, confidence=None, pools={}, controls={}
    )
    bins = plain_ladders(days.head(50), ["date"]).assign(p_market=np.nan, venue="")
    layered = stack.Layers.model_validate_json(layers.model_dump_json()).apply(bins).groupby(bins["event"])
    np.testing.assert_allclose(layered["p_model"].sum(), 1)
    assert layered["p_model"].max().mean() / layered["p_raw"].max().mean() == pytest.approx(0.7 / 1.2, abs=0.08)


def test_the_pool_starts_at_the_market_and_learns_what_the_model_adds():
    truth, outcome, random = events(3000)
    market, model = (special.softmax(np.log(truth) + random.normal(0, 0.5, truth.shape), axis=1) for _ in range(2))

    def terms(prices):
        """Its classes have no order, so there is no curve to smooth them."""
        return np.stack([np.log(prices), 0 * prices, 0 * prices, np.log(model / prices)], axis=-1)

    np.testing.assert_allclose(fit_pool(terms(market)[:0], outcome[:0]).apply(terms(truth)), truth, atol=1e-3)
    assert fit_pool(terms(market)[:5], outcome[:5]).model_weight < 0.1
    assert fit_pool(terms(market), outcome).model_weight == pytest.approx(0.5, abs=0.1)
    assert fit_pool(terms(truth), outcome).model_weight < 0.06
    control = fit_pool(terms(powered(truth, 0.7)), outcome, SHARPENED)
    assert (control.model_weight, control.sharpness) == pytest.approx((0, 1 / 0.7), abs=0.1)


def test_the_pool_claims_no_gain_on_a_market_that_knows_the_truth():
    simulation = Simulation(stations=6, days=200, max_members=2, market_error_c=0.0, price_every_hours=12)
    report = replayed(simulation.tables(), simulation.station_table(), dt.date(2026, 3, 1), simulation.last).content
    assert report["pooled"]["brier_ratio_pooled"].high >= 1
    assert not {"yes", "ahead"} & {
        row[claim]
        for row in (report["pooled"], *report["stations"])
        for claim in ("verdict", "adds_information", "pays_after_costs")
    }
    assert report["latest_layers"]["pools"]["simulated"]["model_weight"] < 0.15


def test_the_future_does_not_reach_an_adopted_map(monkeypatch):
    """A map is seldom adopted, so here the bar is taken away."""
    monkeypatch.setattr(stack, "MIN_EVENTS", 50)
    monkeypatch.setattr(recalibration, "MIN_EVENTS", 50)
    monkeypatch.setattr(
        recalibration, "mean_with_interval", lambda gain, _: recalibration.Estimate(1 + gain.mean(), 1, 2, False)
    )
    simulation, day = Simulation(stations=3, days=110, max_members=3, price_every_hours=12), dt.date(2026, 4, 8)
    before = replayed(simulation.tables(), simulation.station_table(), day, day)
    bins = before.resolved.bins.query("station == 'SIM1'")
    assert (bins["p_model"] != bins["p_raw"]).all()
    assert (bins["p_pooled"] != bins["p_market"]).all()
    assert (bins["tier"].notna() == bins["p_model"].between(0.1, 0.9)).all()
    changed = with_another_future(simulation.tables(), bins["decided_at"].iloc[0], np.random.default_rng(0))
    after = replayed(changed, simulation.station_table(), day - dt.timedelta(days=20), day + dt.timedelta(days=9))
    assert_same(before, after, "SIM1", day, tolerance=1e-12)


def test_confidence_falls_where_disagreement_makes_calls_worse():
    random = np.random.default_rng(0)
    said, disagreement = random.uniform(0.1, 0.9, 20_000), random.random(20_000)
    outcome = (random.random(20_000) < 0.5 + (said - 0.5) * (1 - disagreement)).astype(float)
    layer = fit_confidence(said[:10_000], disagreement[:10_000], outcome[:10_000])
    assert layer.penalty > 0
    tiers = pd.DataFrame(
        tier_record(
            said[10_000:],
            outcome[10_000:],
            *layer.apply(said[10_000:], disagreement[10_000:]),
            np.arange(len(said) - 10_000),
        )
    )
    assert tiers["tier"].tolist() == list(range(1, 11))
    assert tiers["confidence"].is_monotonic_increasing
    np.testing.assert_allclose(tiers["accuracy"], tiers["confidence"], atol=0.05)
    assert fit_confidence(said, disagreement * np.nan, outcome).penalty == 0
