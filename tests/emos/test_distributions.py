import numpy as np
import pandas as pd
import pytest
import scoringrules
from scipy import integrate, stats

from emos.distributions.forecast import Forecast, observed_crps
from emos.distributions.kernels import FAMILIES, TabulatedCrps, standard_cdf, standard_crps


def crps(mu, sigma, observed, nu, family="t"):
    return observed_crps(
        pd.DataFrame({"mu_c": mu, "sigma_c": sigma, "observed_c": observed, "nu": nu, "family": family})
    )


def test_t_crps_and_gradients_match_r(shared):
    table = pd.read_csv(shared / "data/reference/crps_t.csv")
    np.testing.assert_allclose(crps(table.location, table.scale, table.y, table.df), table.crps_R, rtol=1e-9)
    z = ((table.y - table.location) / table.scale).to_numpy()
    score, slope = standard_crps(z, table.df.to_numpy(), "t")
    np.testing.assert_allclose(-slope, table.dloc_R, atol=1e-9)
    np.testing.assert_allclose(score - z * slope, table.dscale_R, atol=1e-9)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("z", [-4.0, 0.0, 0.7])
def test_crps_is_the_integral_that_defines_it(family, z):
    below = integrate.quad(lambda x: standard_cdf(x, 5, family) ** 2, -np.inf, z)[0]
    above = integrate.quad(lambda x: (1 - standard_cdf(x, 5, family)) ** 2, z, np.inf)[0]
    assert crps(0, 1, [z], 5, family)[0] == pytest.approx(below + above, rel=1e-8)


def test_crps_agrees_with_scoringrules():
    observed = np.linspace(-9, 14, 30)
    oracles = {
        "t": scoringrules.crps_t(observed, 6.0, 2.0, 1.5),
        "normal": scoringrules.crps_normal(observed, 2.0, 1.5),
        "logistic": scoringrules.crps_logistic(observed, 2.0, 1.5),
    }
    for family, expected in oracles.items():
        np.testing.assert_allclose(crps(2.0, 1.5, observed, 6, family), expected, rtol=1e-9)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("nu", [3.0, 7.5, 40.0])
def test_the_table_used_in_fitting_is_the_closed_form(family, nu):
    z = np.concatenate([np.linspace(-12, 12, 4001), [-900.0, 60.0, 1e5]])
    value, slope, _ = TabulatedCrps(nu, family)(z)
    exact_value, exact_slope = standard_crps(z, nu, family)
    np.testing.assert_allclose(value, exact_value, atol=1e-8, rtol=0)
    np.testing.assert_allclose(slope, exact_slope, atol=1e-6, rtol=0)


def test_a_forecast_of_mixed_families_agrees_with_scipy():
    table = pd.DataFrame({"mu_c": 20.0, "sigma_c": 2.0, "nu": 5.0, "family": ["normal", "t", "logistic"]})
    forecast, theirs = Forecast.of(table), [stats.norm(20, 2), stats.t(5, 20, 2), stats.logistic(20, 2)]
    np.testing.assert_allclose(forecast.cdf(21), [one.cdf(21) for one in theirs])
    np.testing.assert_allclose(forecast.quantile(0.9), [one.ppf(0.9) for one in theirs])
    np.testing.assert_allclose(forecast.spread_c, [one.std() for one in theirs])
    np.testing.assert_allclose(forecast.probability(19, 20, "C"), [one.cdf(20.5) - one.cdf(18.5) for one in theirs])
    np.testing.assert_allclose(forecast.pit(21.2, "C"), np.transpose([one.cdf([20.5, 21.5]) for one in theirs]))
