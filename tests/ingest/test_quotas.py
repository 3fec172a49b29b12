"""Later runs lengthen the history, and no run passes a quota, by the servers' own count."""

import contextlib
import datetime as dt
from dataclasses import replace
from types import SimpleNamespace

import pytest

from flows.display.progress import Progress
from flows.stages.fetch import daily_fetcher, quotas_of
from flows.workspace import Workspace
from ingest.forecasts.open_meteo import OpenMeteo
from ingest.forecasts.open_meteo_api import SERVICE
from ingest.forecasts.sources import SOURCES
from ingest.planning.lengthening import lengthen
from ingest.store import schema
from ingest.transport import pace
from ingest.transport.http import AbsentError, Http, QuotaError
from tests.support.feeds import world
from tests.support.feeds.server import Answer
from tests.support.fetching import daily, stored
from tests.support.length import LONG, only_long

HOUR, DAY = dt.timedelta(hours=1), dt.timedelta(days=1)


@pytest.fixture
def metered(servers, monkeypatch):
    """The servers enforce their limits, and waiting for a turn moves their clock."""

    def sleep(seconds):
        servers.fixed_now += dt.timedelta(seconds=seconds)

    monkeypatch.setattr(pace, "time", SimpleNamespace(monotonic=lambda: servers.now().timestamp(), sleep=sleep))
    servers.state["metered"] = True
    return servers


def fetch_and_lengthen(servers, data, stations, sources=None):
    """A daily run without its forecasts and markets."""
    fetcher = daily_fetcher(Workspace.at(str(data)), stations, (), servers.now)
    fetcher.sources = sources or [one for one in fetcher.sources if one not in ("polymarket", "kalshi")]
    fetcher.fetch(Progress())
    assert fetcher.problems == []
    lengthen(fetcher)


def refusals(servers):
    return [request.text for request in servers.log if request.status == 429]


def most(servers, limit):
    return max(calls for (name, _), calls in servers.counted.items() if name == limit)


def first_date(data, table):
    return stored(data, table)["date"].min().date()


@only_long
def test_a_month_of_daily_runs_passes_no_quota_and_the_history_grows(metered, data):
    days, start = 730, metered.now()
    metered.configure(data, sources=[], history_days=days, respect_rate_limits=True)
    stations = [one for one in world.STATIONS.values() if one.fetch]
    for day in range(31):
        metered.fixed_now = start + day * DAY
        fetch_and_lengthen(metered, data, stations)
    assert refusals(metered) == []
    assert most(metered, "Minutely") > 500
    assert first_date(data, schema.FORECASTS) <= metered.now().date() - days * DAY
    every_cycle = stored(data, schema.FETCHED).query("source == 'gem'")["time"].drop_duplicates().sort_values()
    assert (every_cycle.diff().tail(62) == 12 * HOUR).all()


def test_a_day_of_hourly_looks_asks_for_each_run_once(metered, data):
    sources = [name for name, one in SOURCES.items() if isinstance(one.routes[0], OpenMeteo)] if LONG else ["gem"]
    metered.configure(data, sources=sources, respect_rate_limits=True)
    stations, start = [one for one in world.STATIONS.values() if one.fetch], metered.now().replace(hour=23)
    for hour in range(25):
        metered.fixed_now = start + hour * HOUR
        fetcher = daily_fetcher(Workspace.at(str(data)), stations, (), metered.now)
        fetcher.wanted = replace(fetcher.wanted, first=start.date())
        fetcher.sources, fetcher.caught_up = sources, sources if hour > 1 else ()
        fetcher.fetch(Progress())
    asked = [request.text for request in metered.asked("single-runs")]
    calls = metered.counted["Daily", f"{metered.now():%Y-%m-%d}"]
    print(f"{calls:.0f} calls, in {len(metered.log)} requests")
    assert len(set(asked)) == len(asked)
    assert len(stations) <= calls <= (1_000 if LONG else 3 * len(stations))


def test_runs_in_quick_succession_share_the_quota_and_leave_half_of_it(metered, data):
    metered.configure(data, history_days=90, respect_rate_limits=True)
    for _ in range(4):
        fetch_and_lengthen(metered, data, list(world.STATIONS.values())[:50], ["jma"])
    assert refusals(metered) == []
    assert 2_300 < most(metered, "Hourly") <= 2_500


def test_commands_that_take_all_they_may_for_a_month_pass_no_quota(metered, data):
    metered.configure(data, respect_rate_limits=True)
    workspace, places = Workspace.at(str(data)), ",".join(["0"] * 500)
    query = {"models": "jma_gsm", "hourly": "temperature_2m", "timeformat": "unixtime", "timezone": "GMT"}
    query |= {"run": "2020-01-01T00:00", "forecast_days": 1, "latitude": places, "longitude": places}
    settings, start = workspace.settings, dt.datetime(2026, 12, 1, tzinfo=dt.UTC)
    for hour in range(0, 31 * 24, 2):
        metered.fixed_now = start + hour * HOUR
        http = Http(settings, quotas=quotas_of(workspace, metered.now))
        with contextlib.suppress(QuotaError):
            while True:
                with contextlib.suppress(AbsentError):
                    http.content(SERVICE, f"{settings.open_meteo_single_runs_url}/v1/forecast", query, calls=500)
    assert refusals(metered) == []
    assert most(metered, "Daily") >= 9_000
    assert most(metered, "Monthly") > 250_000
    assert len(list((data / "calls/Open-Meteo").iterdir())) <= 4


@only_long
def test_a_later_run_issues_its_forecasts_and_then_lengthens_runs_and_observations_alike(servers, data):
    servers.configure(data, sources=["aifs", "gem"], history_days=130)
    today = servers.now().date()
    daily(servers, data)
    assert first_date(data, schema.OBSERVATIONS) > today - 93 * DAY

    issued_by_then = []
    servers.fail("/iem/", lambda right: issued_by_then.append(len(stored(data, schema.ISSUED))) or right)
    servers.fail("run=2026-12-0", Answer(b"down", 500))
    servers.fixed_now += 15 * HOUR
    daily(servers, data)
    assert set(issued_by_then) == {6}
    oldest = stored(data, schema.FORECASTS).groupby("source")["date"].min().dt.date
    for date in (*oldest, first_date(data, schema.OBSERVATIONS)):
        assert today - 132 * DAY < date <= today - 129 * DAY
    assert stored(data, schema.DAILY_RUNS)["problems"].tolist() == ["[]", "[]"]
