import numpy as np
import pandas as pd
import pytest
import scoringrules
from scipy import integrate

from emos.distributions.forecast import forecast_crps
from emos.distributions.kernels import FAMILIES, TabulatedCrps, standard_cdf, standard_crps


def crps(mu, sigma, observed, nu, family="t"):
    return forecast_crps(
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
