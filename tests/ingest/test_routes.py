"""What each route declares decides which runs are asked of it, and when."""

import datetime as dt

import numpy as np
import pytest

from ingest.forecasts.open_meteo import OpenMeteo
from ingest.forecasts.samples import Samples
from ingest.forecasts.sources import SOURCES, Source
from ingest.store import schema
from ingest.transport.jobs import Cost
from tests.support.feeds.server import Answer
from tests.support.fetching import daily, fetch, stored


class Steady:
    """Only the members that the manual lists for a `Route`."""

    name, first_run, delay, bulky = "mine", dt.date(2026, 12, 8), dt.timedelta(hours=10), False

    def cost(self, runs, stations):
        return Cost(0, 0)

    def fetch(self, feeds, runs, stations):
        return [Samples(station, run, 6, np.full((19, 1), 7.0)) for run in runs for station in stations]


def runs_of(data, source):
    times = stored(data, schema.FORECASTS).query("source == @source")["init_time"]
    return sorted(set(times.dt.strftime("%d %Hz")))


def test_a_route_with_only_the_listed_members_is_planned(servers, data, monkeypatch):
    monkeypatch.setitem(SOURCES, "mine", Source("mine", 1, (Steady(),)))
    fetch(servers, data, "2026-12-07", "2026-12-10", sources=["mine"])
    # Its archive begins on the 8th, and at 09:00 the run of the 10th is not out.
    assert runs_of(data, "mine") == ["08 00z", "09 00z"]


def test_an_open_meteo_model_is_one_line(servers, data, monkeypatch):
    monkeypatch.setitem(SOURCES, "mine", Source("mine", 1, (OpenMeteo("mine", "jma_gsm", "jma_gsm"),)))
    fetch(servers, data, "2026-12-09", sources=["mine"])
    assert runs_of(data, "mine") == [f"{day} {hour}z" for day in ("08", "09") for hour in ("00", "06", "12", "18")]


def test_a_cheap_route_is_asked_for_every_cycle_as_one_range(servers, data):
    fetch(servers, data, "2026-12-10", sources=["aifs"])
    assert runs_of(data, "aifs") == ["09 00z", "09 06z", "09 12z", "09 18z", "10 00z"]
    assert len(servers.asked("dynamical")) == 1


@pytest.mark.parametrize(("hour", "cycle"), [(9, "00z"), (19, "12z")])
def test_a_daily_run_that_prefers_grib_takes_only_the_freshest_run_from_it(servers, data, hour, cycle):
    servers.configure(data, sources=["aifs"], prefer_grib=True)
    servers.fixed_now = servers.now().replace(hour=hour)
    daily(servers, data)
    assert {request.path[:12] for request in servers.asked("aifs-single/0p25")} == {f"20261210/{cycle}"}
    assert {"09 00z", "10 00z", f"10 {cycle}"} <= set(runs_of(data, "aifs"))


def test_without_meta_json_the_daily_run_asks_from_the_newest_cycle_back(servers, data):
    servers.configure(data, sources=["jma"])
    servers.fail("meta.json", Answer(b"", 404))
    daily(servers, data)
    assert [request.one("run") for request in servers.asked("single-runs")] == ["2026-12-10T06:00", "2026-12-10T00:00"]
