"""The published figures, on the real records."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

STANDARD = ["backtest", "--from", "2026-03-01", "--to", "2026-07-11", "--lead", "1", "--at", "12:00", "--json"]
GEFS = ["backtest", "--from", "2023-04-01", "--to", "2025-02-06", "--at", "18:00", "--json"]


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


def test_the_classic_recipe_on_gefs(emos, shared):
    assert emos("import", *(shared / "data/gefs-2021-2025").iterdir()).code == 0
    pooled = emos(*GEFS, "--recipe", "classic").json["pooled"]
    assert pooled["station_days"] == 1770
    assert 0.75 < pooled["crps"] <= 0.81
