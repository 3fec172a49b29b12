import numpy as np
import pandas as pd
import pytest
import scores.probability
import scoringrules
import xarray as xr
from scipy import stats
from sklearn import calibration, isotonic, metrics

from emos.evaluation.verdicts import Look, confidence_sequence, is_calibrated, judge, weak_layer
from emos.layers import recalibration
from emos.scores import probability as ours
from emos.scores.calibration import Reliability, binary_scores
from emos.scores.intervals import mean_with_interval, wilson

RANDOM = np.random.default_rng(0)
P = np.round(RANDOM.uniform(0.02, 0.98, 3000), 2) + 0.001
OUTCOME = (RANDOM.random(3000) < P**1.3).astype(float)
LADDERS = RANDOM.dirichlet(np.full(7, 3.0), 500)
WINNER = np.array([RANDOM.choice(7, p=row) for row in LADDERS])
WON = np.eye(7)[WINNER]


def test_binary_scores_agree_with_the_libraries():
    found = binary_scores(P, OUTCOME)
    assert found["brier"] == pytest.approx(metrics.brier_score_loss(OUTCOME, P))
    assert found["brier"] == pytest.approx(
        float(scores.probability.brier_score(xr.DataArray(P), xr.DataArray(OUTCOME)))
    )
    assert found["brier"] == pytest.approx(scoringrules.brier_score(OUTCOME, P).mean())
    assert found["brier_skill"] == pytest.approx(metrics.d2_brier_score(OUTCOME, P))
    assert found["log_loss"] == pytest.approx(metrics.log_loss(OUTCOME, P))
    assert found["auc"] == pytest.approx(metrics.roc_auc_score(OUTCOME, P))
    happened, said = calibration.calibration_curve(OUTCOME, P, n_bins=10)
    assert found["ece"] == pytest.approx(np.average(np.abs(happened - said), weights=np.histogram(P, 10, (0, 1))[0]))


def test_multiclass_scores_agree_with_the_libraries():
    assert ours.brier(LADDERS, WON).mean() == pytest.approx(metrics.brier_score_loss(WINNER, LADDERS))
    assert ours.log_loss(LADDERS, WON).mean() == pytest.approx(metrics.log_loss(WINNER, LADDERS))
    assert ours.top_one(LADDERS, WON).mean() == pytest.approx(metrics.top_k_accuracy_score(WINNER, LADDERS, k=1))
    np.testing.assert_allclose(
        ours.ranked_probability_score(LADDERS, WON), scoringrules.rps_score(WON, LADDERS, onehot=True)
    )


def test_isotonic_knots_lie_on_scikit_learns_fit():
    x, y = recalibration.isotonic(P, OUTCOME)
    np.testing.assert_allclose(y, isotonic.IsotonicRegression(out_of_bounds="clip").fit(P, OUTCOME).predict(x))


def test_known_values():
    constant = binary_scores(np.full(100, 0.3), np.repeat([1.0, 0.0], [30, 70]))
    assert [constant[name] for name in ("brier", "auc", "ece", "brier_skill")] == pytest.approx([0.21, 0.5, 0, 0])
    sorted_out = binary_scores(np.array([0.6, 0.7, 0.8, 0.9]), np.array([0.0, 0, 1, 1]))
    assert (sorted_out["brier"], sorted_out["auc"]) == pytest.approx((0.225, 1))
    assert ours.log_loss(np.array([0.0]), np.array([1.0]))[0] == pytest.approx(np.log(1e6))
    assert np.ravel(wilson(np.array([8]), np.array([10]))) == pytest.approx(
        stats.binomtest(8, 10).proportion_ci(method="wilson"), abs=1e-4
    )


def test_briers_parts_add_up_when_forecasts_are_bucket_values():
    p = np.floor(P * 10) / 10 + 0.05
    parts = Reliability.of(p, OUTCOME).brier_parts()
    assert parts["reliability"] - parts["resolution"] + parts["uncertainty"] == pytest.approx(
        ours.brier(p, OUTCOME).mean()
    )


def test_pit_and_coverage_are_right_for_whole_degrees():
    mu = RANDOM.uniform(0, 30, 40_000)
    observed = np.floor(mu + 0.4 * RANDOM.standard_normal(len(mu)) + 0.5)
    below, above = (stats.norm.cdf(observed + half, mu, 0.4) for half in (-0.5, 0.5))
    assert stats.kstest(ours.randomised_pit(below, above), "uniform").pvalue > 0.01
    assert ours.coverage(below, above).mean() == pytest.approx(0.8, abs=0.005)


def alike_days(random, shape, correlation=0.4):
    values = random.standard_normal(shape)
    for day in range(1, shape[-1]):
        values[..., day] = correlation * values[..., day - 1] + np.sqrt(1 - correlation**2) * values[..., day]
    return values


def test_the_bootstrap_covers_when_days_and_stations_are_alike():
    random, dates = np.random.default_rng(1), np.repeat(np.arange(100), 4)
    intervals = [
        mean_with_interval(np.repeat(daily, 4) + random.normal(0, 0.3, 400), dates)
        for daily in alike_days(random, (300, 100), 0.3)
    ]
    assert 0.9 <= np.mean([one.crosses_zero for one in intervals]) <= 0.99
    assert np.isnan(mean_with_interval(np.ones(3), np.arange(3)).low)


def simulated_years(years, edge=0.0):
    """Daily Brier gains at 14 stations, for two forecasters who are equally wrong about each day."""
    random = np.random.default_rng(2)

    def errors():
        return 0.6 * alike_days(random, (years, 1, 365), 0.6) + 0.8 * alike_days(random, (years, 14, 365), 0.6)

    outcome = random.standard_normal((years, 14, 365)) < (truth := errors())
    model, market = (stats.norm.cdf(truth + size * errors()) for size in (0.5 * (1 - edge), 0.5 * (1 + edge)))
    return (market - outcome) ** 2 - (model - outcome) ** 2


def ever_ahead(gains):
    (mean, margin), (pooled, pooled_margin) = (
        confidence_sequence(gains, 2 * 14),
        confidence_sequence(gains.mean(axis=1), 2),
    )
    return (mean > margin).any(axis=(1, 2)) | (pooled > pooled_margin).any(axis=1)


def test_reading_daily_for_a_year_rarely_finds_an_edge_that_is_not_there():
    share = ever_ahead(simulated_years(1000)).mean()
    print("years with a false 'ahead':", share)
    assert share <= 0.065


def test_a_real_large_edge_is_found_and_the_wait_is_about_right():
    gains = simulated_years(50, edge=0.8)
    assert ever_ahead(gains).all()
    assert [judge(sign * gains[0].mean(axis=0), np.arange(365), 2).answer for sign in (1, -1)] == ["yes", "no"]
    steady = np.tile([0.23, -0.17], 1000)
    early = judge(steady[:60], np.arange(60), 28)
    settled = 60 + early.more_days
    assert early.answer == judge(steady[: settled - 30], np.arange(settled - 30), 28).answer == "cannot tell"
    assert judge(steady[: settled + 30], np.arange(settled + 30), 28).answer == "yes"


def test_no_verdict_comes_from_a_lucky_fortnight():
    assert judge(np.full(14, 0.5), np.arange(14), 2).answer == "cannot tell"


@pytest.mark.parametrize(
    ("answers", "weak"),
    [
        (("no", "no", "no", "no"), "calibration"),
        (("yes", "no", "cannot tell", "no"), "discrimination"),
        (("yes", "cannot tell", "yes", "no"), "execution"),
        (("yes", "cannot tell", "yes", "cannot tell"), None),
        (("cannot tell",) * 4, None),
    ],
)
def test_the_weak_layer_is_the_first_that_fails(answers, weak):
    assert weak_layer(*answers) == weak


def test_a_bolder_forecast_of_a_near_certainty_is_not_called_ahead_on_a_streak():
    """The truth, 0.97, lies midway, so neither is better."""
    model, market = np.array([[0.99, 0.01]]), np.array([[0.95, 0.05]])
    gaps = 2 * (model - market) - ((model**2).sum() - (market**2).sum())
    gains = np.where(np.random.default_rng(0).random((2000, 365)) < 0.97, *gaps[0])
    mean, margin = confidence_sequence(gains, 2, ours.variance_of_gap(gaps, model, market))
    assert (mean > margin).any(axis=1).mean() <= 0.025
    mean, margin = confidence_sequence(gains, 2)
    assert (mean > margin).any(axis=1).mean() > 0.2


def test_calibration_read_weekly_raises_no_false_alarm_and_does_raise_a_true_one():
    def answers(width, seed):
        random, dates = np.random.default_rng(seed), pd.date_range("2026-01-01", periods=364)
        mu = random.uniform(0, 30, 364)
        days = pd.DataFrame({"date": dates, "mu_c": mu, "observed_c": mu + 1.5 * alike_days(random, (364,))})
        days = days.assign(sigma_c=1.5 * width, nu=np.inf, family="normal", unit="C")
        return {is_calibrated(days[:end], Look(daily=True, comparisons=2)) for end in range(7, 365, 14)}

    assert sum("no" in answers(1, seed) for seed in range(40)) <= 1
    assert "no" in answers(0.5, 0)
