"""The published figures, on the real records."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tests.support.browser import inspect_page
from tests.support.length import only_long

STANDARD = ["backtest", "--from", "2026-03-01", "--to", "2026-07-11", "--lead", "1", "--at", "12:00", "--json"]
GEFS = ["backtest", "--from", "2023-04-01", "--to", "2025-02-06", "--at", "18:00", "--json"]


@only_long
def test_the_classic_recipe_on_the_standard_backtest(emos, shared, tmp_path):
    assert emos("import", *(shared / "data/polymarket-2026").iterdir()).code == 0
    pooled = emos(*STANDARD, "--recipe", "classic", "--out", tmp_path).json["pooled"]
    assert (pooled["station_days"], pooled["events"]) == (2580, 365)
    assert pooled["brier_market"] == pytest.approx(0.6619, abs=5e-5)
    assert pooled["log_loss_market"] == pytest.approx(1.3437, abs=5e-5)
    assert 0.70 < pooled["crps"] <= 0.745

    bins = pd.read_csv(tmp_path / "bins.csv").merge(pd.read_csv(tmp_path / "forecasts.csv"), on=["station", "date"])
    edges = [bins["low"].fillna(-np.inf) - 0.5, bins["high"].fillna(np.inf) + 0.5]
    low, high = (np.where(bins["unit"] == "F", (edge - 32) / 1.8, edge) for edge in edges)
    distribution = stats.t(bins["nu"], bins["mu_c"], bins["sigma_c"])
    np.testing.assert_allclose(bins["p_raw"], distribution.cdf(high) - distribution.cdf(low), atol=1e-10)
    assert ((bins["p_model"] - bins["won"]) ** 2).sum() / 365 == pytest.approx(pooled["brier_model"])


def test_the_default_recipe_on_the_standard_backtest(emos, shared, tmp_path):
    assert emos("import", *(shared / "data/polymarket-2026").iterdir()).code == 0
    report = emos(*STANDARD, "--out", tmp_path).json
    pooled = report["pooled"]
    assert (pooled["station_days"], pooled["events"], report["fits_not_converged"]) == (2580, 365, 0)
    assert 0.66 < pooled["crps"] <= 0.680
    assert 0.77 <= pooled["coverage_80"]["value"] <= 0.83
    assert all(0.7 <= row["coverage_80"]["value"] <= 0.9 for row in report["stations"])
    assert 1 < pooled["brier_ratio_model"]["value"] < 1.045
    assert pooled["verdict"] == "behind"
    assert [row["events"] > 80 for row in report["stations"][:4]] == [True, True, True, False]
    assert min(pooled[f"log_loss_gain_{name}"]["value"] for name in ("pooled", "fair")) > 0.013

    tiers = pd.DataFrame(pooled["detail"]["tiers"])
    assert (tiers["high"] >= tiers["low"].cummax()).all()
    assert tiers["low"].iloc[-1] > tiers["high"].iloc[0]
    assert emos("verify", tmp_path).code == 0
    text, traces = inspect_page(tmp_path / "report.html")
    assert traces > 200
    assert f"{pooled['brier_model']:.3f}" in text


@only_long
def test_the_station_level_gains_on_the_long_backtest(emos, shared, tmp_path):
    files = [shared / f"data/two-years/{name}.csv.gz" for name in ("forecasts", "observations", "predictors")]
    assert emos("import", *files).code == 0
    days = ["--from", "2025-03-01", "--to", "2026-05-18", "--lead", "0", "--at", "08:05"]
    default, without = emos("backtest", *days, "--recipe", "adaptive", "--recipe", "adaptive-station", "--json").json[
        "recipes"
    ]
    assert default["station_days"] == 2664
    assert 0.53 < default["crps"]["value"] <= 0.549
    assert without["crps_cost"]["low"] > 0


@only_long
def test_the_days_real_reports_sharpen_the_afternoons_forecast(emos, shared):
    assert emos("import", *(shared / f"data/two-years/{name}.csv.gz" for name in ("forecasts", "reports"))).code == 0
    days = ["--from", "2025-01-01", "--to", "2025-08-22", "--lead", "0", "--at", "14:15"]
    default, without = emos("backtest", *days, "--recipe", "adaptive", "--recipe", "adaptive-same_day", "--json").json[
        "recipes"
    ]
    assert default["station_days"] == 921
    assert 0.6 < default["log_loss"]["value"] <= 0.66
    assert without["log_loss_cost"]["low"] > 0


@only_long
def test_the_default_recipe_on_gefs_alone(emos, shared):
    assert emos("import", *(shared / "data/gefs-2021-2025").iterdir()).code == 0
    pooled = emos(*GEFS).json["pooled"]
    assert pooled["station_days"] == 1770
    assert 0.75 < pooled["crps"] <= 0.782


def test_the_lows_at_las_vegas(emos, shared):
    assert emos("import", *(shared / "data/las-vegas-2026").iterdir()).code == 0
    dates = ["--from", "2026-04-15", "--to", "2026-08-20", "--at", "18:00"]
    pooled = emos("backtest", *dates, "--target", "tmin", "--json").json["pooled"]
    assert (pooled["target"], pooled["station_days"]) == ("tmin", 127)
    assert 0.8 < pooled["crps"] <= 0.85
