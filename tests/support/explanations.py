import pytest


def total(terms):
    return pytest.approx(sum(term["value_c"] for term in terms), abs=1e-9)


def assert_adds_up(why):
    assert (why["mu_c"], why["sigma_c"]) == (total(why["terms"]), total(why["sigma_terms"]))
    assert sum(one["weight"] for one in why["sources"]) == pytest.approx(1)
    assert sum(one["weight"] * one["corrected_c"] for one in why["sources"]) == total(why["terms"][:1])
    if before := why["before"]:
        assert why["mu_c"] - before["mu_c"] == total(before["changes"])
