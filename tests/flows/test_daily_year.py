"""A simulated year of daily runs."""

import pandas as pd

from tests.support.length import only_long
from tests.support.year import check_year, live_through


@only_long
def test_daily_runs_through_outages_a_retirement_an_upgrade_and_the_clock_and_rule_changes(servers, data, emos):
    days = pd.date_range("2026-01-01", "2026-12-31").date
    ladders, failures = live_through(servers, data, days)
    assert failures == []
    check_year(ladders, data)
    assert emos("verify").code == 0
    report = emos("report", "--json").json
    assert report["pooled"]["events"] > len(days)
    print({name: report["pooled"][name] for name in ("events", "crps", "coverage_80")}, len(ladders))
