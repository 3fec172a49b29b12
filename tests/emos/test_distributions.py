import numpy as np
import pandas as pd
import pytest
import scoringrules
from scipy import integrate

from emos.errors import InputError
from emos.model.distributions import FAMILIES, TabulatedCrps, crps, standard_cdf, standard_crps


def test_t_crps_and_gradients_match_r(shared):
    table = pd.read_csv(shared / "data/reference/crps_t.csv")
    score = crps(table.location, table.scale, table.y.to_numpy(), nu=table.df.to_numpy())
    np.testing.assert_allclose(score.value, table.crps_R, rtol=1e-9)
    np.testing.assert_allclose(score.d_mu, table.dloc_R, atol=1e-9)
    np.testing.assert_allclose(score.d_sigma, table.dscale_R, atol=1e-9)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("z", [-4.0, 0.0, 0.7])
def test_crps_is_the_integral_that_defines_it(family, z):
    below = integrate.quad(lambda x: standard_cdf(x, 5, family) ** 2, -np.inf, z)[0]
    above = integrate.quad(lambda x: (1 - standard_cdf(x, 5, family)) ** 2, z, np.inf)[0]
    assert crps(0, 1, z, nu=5, family=family).value == pytest.approx(below + above, rel=1e-8)


def test_crps_agrees_with_scoringrules():
    observed = np.linspace(-9, 14, 30)
    oracles = {
        "t": scoringrules.crps_t(observed, 6.0, 2.0, 1.5),
        "normal": scoringrules.crps_normal(observed, 2.0, 1.5),
        "logistic": scoringrules.crps_logistic(observed, 2.0, 1.5),
    }
    for family, expected in oracles.items():
        np.testing.assert_allclose(crps(2.0, 1.5, observed, nu=6, family=family).value, expected, rtol=1e-9)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("nu", [3.0, 7.5, 40.0])
def test_the_table_used_in_fitting_is_the_closed_form(family, nu):
    z = np.concatenate([np.linspace(-12, 12, 4001), [-900.0, 60.0, 1e5]])
    value, slope, _ = TabulatedCrps(nu, family)(z)
    exact_value, exact_slope = standard_crps(z, nu, family)
    np.testing.assert_allclose(value, exact_value, atol=1e-8, rtol=0)
    np.testing.assert_allclose(slope, exact_slope, atol=1e-6, rtol=0)


@pytest.mark.parametrize(("sigma", "nu"), [(0, 5), (-1, 5), (1, 1), (1, 0.1)])
def test_parameters_outside_the_formula_are_refused(sigma, nu):
    with pytest.raises(InputError):
        crps(0, sigma, 1, nu=nu)
