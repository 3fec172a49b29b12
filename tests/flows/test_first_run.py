"""From an empty folder to a trained pool, and what later runs add."""

import datetime as dt
import json
import time

import pytest

from flows.display.progress import total_cost
from flows.workspace import Workspace
from ingest.forecasts.sources import SOURCES
from ingest.markets import kalshi, polymarket
from ingest.planning.fetcher import Fetcher
from ingest.store import schema
from ingest.transport.jobs import Wanted
from tests.support.fetching import daily, installed, stored
from tests.support.length import only_long

DAY = dt.timedelta(days=1)


def assert_every_source_and_a_trained_pool(data, said):
    assert "dynamical.org is busy. Waiting" in said
    assert "Skipped" not in said
    report = json.loads((data / "reports/issued/report.json").read_bytes())
    worldwide = {name for name, source in SOURCES.items() if not source.area}
    assert all(set(one["run_age_hours"]) >= worldwide for one in report["ladders"] if one["lead"] == 1)
    assert report["latest_layers"]["pools"]["polymarket"]["events"] > 20


@only_long
def test_a_first_run_outlasts_a_busy_spell_and_trains_the_pool(servers, data, capsys):
    servers.configure(data, price_history_days=30)
    servers.state["listed"] = ["EGLC"]
    servers.be_busy("dynamical", seconds=2, retry_after=1)
    daily(servers, data)
    assert_every_source_and_a_trained_pool(data, capsys.readouterr().err)
    assert len(stored(data, schema.RESULTS)) == 30
    assert not [request for request in servers.asked("clob/prices-history") if request.one("market") >= "20261123"]


@only_long
def test_with_every_default_and_a_two_minute_busy_spell(servers, data):
    servers.fixed_now, servers.state["metered"] = None, True
    addresses = {name: value for name, value in servers.settings.items() if "_url" in name}
    (data / "settings.yaml").write_text(json.dumps(addresses))
    servers.be_busy("dynamical", seconds=120)
    started, outcome = time.monotonic(), installed("run", timeout=900)
    sent = sum(request.sent for request in servers.log)
    print(f"{time.monotonic() - started:.0f} s, {len(servers.log)} requests, {sent / 1e6:.0f} MB", outcome.stderr)
    print(servers.state["calls"], "Open-Meteo calls", len(stored(data, schema.RESULTS)), "results")
    assert outcome.returncode == 0
    assert_every_source_and_a_trained_pool(data, outcome.stderr)
    assert sent < 200e6
    assert time.monotonic() - started < 600
    assert not [request for request in servers.log if request.status == 429]


@only_long
def test_each_later_run_adds_a_bounded_amount_of_history(servers, data):
    servers.configure(data, sources=["icon"], price_history_days=6)
    servers.state["listed"] = ["EGLC"]
    oldest = []
    for _ in range(3):
        daily(servers, data)
        oldest.append(f"{stored(data, schema.RESULTS)['date'].min():%m-%d}")
        servers.fixed_now += DAY
    assert oldest == ["12-04", "12-02", "11-30"]
    assert len(stored(data, schema.RESULTS)) == 12


@pytest.mark.parametrize(("venue", "service"), [("polymarket", polymarket.DATA_API), ("kalshi", kalshi.SERVICE)])
def test_history_for_every_station_fits_in_eight_minutes_of_the_rate_limit(servers, data, venue, service):
    servers.configure(data, price_history_days=30)
    workspace, now = Workspace.at(str(data)), servers.now()
    stations = workspace.stations.select((), [venue])
    wanted = Wanted(stations, now.date() - 90 * DAY, now.date(), now, workspace.settings, live=True)
    cost = total_cost(Fetcher(workspace.store, workspace.stations, wanted, [venue], servers.now).plan())
    ((calls, seconds),) = service.windows
    assert 300 < cost.requests / calls * seconds <= 480
