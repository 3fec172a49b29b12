import datetime as dt
import json
import re
import socket
import time

import pandas as pd
import pytest

from emos.core.errors import EmosError
from ingest.planning import runner
from ingest.store import Store, schema
from tests.conftest import NOWHERE
from tests.support.feeds.server import Answer
from tests.support.fetching import daily, fetch, installed, stored
from tests.support.length import only_long

DAY = dt.timedelta(days=1)
MAIN_SOURCES = {"ifs", "aifs", "ifs_ens", "aifs_ens", "gfs", "gefs", "icon"}


def report(data):
    return json.loads((data / "reports/issued/report.json").read_bytes())


@only_long
def test_the_installed_command_goes_from_an_empty_folder_to_a_report(servers, data):
    servers.fixed_now = None
    first = installed("run")
    assert first.returncode == 0, first.stderr
    assert "Traceback" not in first.stderr
    assert "last 90 days" in first.stderr
    assert sum(request.sent for request in servers.log) < 200e6
    assert servers.state["calls"] < 600
    assert len(servers.asked(".grib2")) == 1
    ladders = report(data)["ladders"]
    assert len(ladders) == 14 * 3
    tomorrow = [ladder for ladder in ladders if ladder["lead"] == 1]
    assert all(set(ladder["run_age_hours"]) >= MAIN_SOURCES for ladder in tomorrow)
    assert all(ladder["venue"] == "polymarket" and not ladder["no_market"] for ladder in tomorrow)
    assert (data / "reports/issued/report.html").exists()
    assert installed("status").returncode == 0
    check = installed("status", "--check")
    assert check.returncode == 0, check.stdout

    before = stored(data, schema.FORECASTS)
    servers.fixed_now = dt.datetime.now(dt.UTC) + DAY
    servers.log.clear()
    daily(servers, data, stations=())
    assert len(servers.asked("dynamical")) == 5 * 2
    assert not servers.asked("/iem/")
    assert len(before.merge(stored(data, schema.FORECASTS))) == len(before)


@pytest.fixture
def small(servers, data):
    servers.configure(data, sources=["gfs", "aifs", "icon"])
    servers.state["listed"] = ["EGLC", "RJTT"]
    return servers


@only_long
def test_issued_forecasts_are_kept_and_each_event_is_scored_once(small, data, emos):
    daily(small, data)
    first = stored(data, schema.ISSUED)
    small.fixed_now += dt.timedelta(minutes=30)
    small.log.clear()
    daily(small, data)
    assert not small.asked("dynamical") + small.asked("single-runs")
    small.fixed_now += dt.timedelta(hours=4)
    daily(small, data)
    assert len(stored(data, schema.ISSUED)) == 6
    last = stored(data, schema.ISSUED_BINS).query(
        "'2026-12-11' <= date <= '2026-12-11' and decided_at == decided_at.max()"
    )

    small.fixed_now += 4 * DAY
    daily(small, data)
    assert len(first.merge(stored(data, schema.ISSUED))) == len(first) == 3
    gfs = stored(data, schema.FORECASTS).query("source == 'gfs'")["init_time"].drop_duplicates().sort_values()
    assert (gfs.diff().dropna() == DAY / 4).all()
    assert emos("report", "--json").json["pooled"]["events"] == 1
    scored = pd.read_csv(data / "reports/issued/bins.csv")
    assert scored["p_model"].tolist() == pytest.approx(last["p_model"].tolist(), abs=1e-15)
    assert scored["ask"].notna().all()
    assert len(stored(data, schema.BOOKS)) > 50
    assert emos("status", "--json").out.count('"in_paying_bin": 1.0') == 1


def test_a_second_run_shows_the_screen_and_catches_up_a_feed_that_failed_or_another_station(small, data, capsys):
    small.configure(data, sources=["icon", "jma"])
    small.fail("jma", Answer(b"down", 500))
    daily(small, data)
    small.faults.clear()
    for stations, fetches_history, issues in ((["EGLC"], True, 6), (["EGLC"], False, 6), (["RJTT"], True, 9)):
        small.fixed_now += dt.timedelta(minutes=5)
        small.log.clear()
        capsys.readouterr()
        daily(small, data, stations)
        assert bool(small.asked("previous-runs")) == fetches_history
        assert len(stored(data, schema.ISSUED)) == issues
        assert ("London" in capsys.readouterr().out.partition("against a cap")[0]) == (stations == ["EGLC"])


def test_lows_are_issued_where_they_are_listed_and_their_lack_of_history_stops_no_high(small, data, capsys):
    small.configure(data, sources=["icon"])
    small.state["lows"] = ["EGLC"]
    daily(small, data, ["EGLC", "RJTT"])
    assert "Low" in capsys.readouterr().out
    assert {ladder["target"] for ladder in report(data)["ladders"]} == {"tmax"}

    lose_lows = lambda change: change.delete(schema.OBSERVATIONS, lambda rows: rows["target"] == "tmin")  # noqa: E731
    Store(data / "store").write("Lose the lows", lose_lows)
    small.fixed_now += dt.timedelta(hours=2)
    daily(small, data, ["EGLC", "RJTT"])
    assert "forecast of the low for EGLC" in capsys.readouterr().err
    issues = stored(data, schema.ISSUED).groupby(["station", "target"])["decided_at"].nunique().to_dict()
    assert issues == {("EGLC", "tmax"): 2, ("EGLC", "tmin"): 1, ("RJTT", "tmax"): 2}


def test_without_the_point_api_it_forecasts_from_open_meteo_and_starts_no_grib(small, data, capsys):
    small.fail("dynamical", Answer({"detail": "Server busy"}, 503))
    daily(small, data)
    assert {source for ladder in report(data)["ladders"] for source in ladder["run_age_hours"]} == {"icon"}
    assert "Skipped gfs via dynamical.org" in capsys.readouterr().err.replace("aifs via dynamical.org, ", "")
    assert len(small.asked(".index")) == 1


def test_a_late_source_is_named_and_its_older_run_used(small, data, capsys):
    daily(small, data)
    small.fixed_now += DAY
    small.state["late"] = {("gfs", small.now().replace(hour=0))}
    small.fail("/gfs/", Answer(b"", 404))
    daily(small, data)
    assert "the run of 2026-12-11 00z is late" in capsys.readouterr().err
    assert report(data)["ladders"][1]["run_age_hours"] == {"aifs": 9, "gfs": 15, "icon": 9}


def test_verbose_times_each_stage_and_job_on_standard_error_alone(small, data, emos):
    small.fixed_now = None
    small.configure(data, sources=["icon", "jma"], price_history_days=0)
    small.fail("jma", Answer(b"\x1b[2Jgone", 403))
    outcome = emos("--verbose", "run", "--station", "EGLC", "--json")
    assert len(outcome.json["ladders"]) == 3
    for name in ("icon via Open-Meteo", "fetch", "fit", "issue", "score", "report", "emos run"):
        assert re.search(rf"^\d\d:\d\d:\d\d {name}: took \d+\.\d\d s", outcome.err, re.MULTILINE), name
    assert "jma via Open-Meteo: broke off after" in outcome.err
    assert " [2Jgone" in outcome.err
    assert "\x1b" not in outcome.err
    assert emos("forecast", "--json").err == ""


def test_preferring_grib_brings_a_fresher_run(small, data):
    small.configure(data, sources=["aifs"], prefer_grib=True)
    small.fixed_now = small.fixed_now.replace(hour=19)
    daily(small, data)
    assert report(data)["ladders"][1]["run_age_hours"] == {"aifs": 7}
    assert len(small.asked("/aifs-single/")) == 2 * 19


def test_a_gridded_value_never_stands_in_for_an_observation(small, data):
    small.fail("/awc/", Answer(status=204))
    small.fail("/iem/", Answer(b"station,valid,metar\n"))
    with pytest.raises(EmosError, match="No forecast was issued"):
        daily(small, data)
    assert len(stored(data, schema.FORECASTS))
    assert stored(data, schema.OBSERVATIONS).empty


def test_with_no_network_it_says_so_and_points_to_the_demo():
    outcome = installed("run", timeout=30)
    assert outcome.returncode == 1
    assert "no network" in outcome.stderr
    assert "emos demo" in outcome.stderr


def test_a_network_that_swallows_requests_is_no_network_either(emos, data, monkeypatch):
    monkeypatch.setattr(runner, "_SILENCE_SECONDS", 1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"http://127.0.0.1:{silent.getsockname()[1]}"
        (data / "settings.yaml").write_text(json.dumps(dict.fromkeys(NOWHERE, address) | {"retries": 0}))
        started = time.monotonic()
        assert emos("run").refused("no network")
        assert time.monotonic() - started < 30


def test_one_slow_feed_is_not_taken_for_no_network(servers, data, monkeypatch):
    monkeypatch.setattr(runner, "_SILENCE_SECONDS", 0.1)
    servers.latency = 2.5
    fetch(servers, data, "2026-02-10", sources=["jma"])
    assert len(stored(data, schema.FORECASTS))


def test_status_check_names_the_contract_that_broke(small, emos):
    small.fixed_now = None
    small.state.clear()
    small.fail("/awc/", Answer([{"station": "renamed"}]))
    outcome = emos("status", "--check", "--json")
    assert outcome.refused("no longer hold: metar via aviationweather.gov.")
    assert "icaoId" in json.loads(outcome.out)["feeds"]["metar via aviationweather.gov"]


def test_a_dry_run_states_the_cost_without_the_network(servers, emos):
    servers.fixed_now = None
    plan = emos(
        "backfill", "--from", "2026-06-01", "--to", "2026-06-20", "--source", "gefs", "--dry-run", "--json"
    ).json["plan"]
    assert not servers.log
    assert emos("backfill", "--from", "2026-06-01", "--to", "2026-06-20", "--source", "gefs").code == 0
    assert [(row["source"], row["requests"]) for row in plan] == [("gefs", len(servers.asked("dynamical")))]


def test_a_backfill_fetches_again_for_a_station_that_has_moved(servers, data):
    (data / "stations.yaml").write_text("EGLC: {latitude: 41.5}")
    fetch(servers, data, "2026-06-01", sources=["icon"])
    elsewhere = stored(data, schema.FORECASTS)["value_c"]
    (data / "stations.yaml").unlink()
    fetch(servers, data, "2026-06-01", sources=["icon"])
    assert (elsewhere - stored(data, schema.FORECASTS)["value_c"]).mean() == pytest.approx(3, abs=0.1)


def test_more_than_two_gigabytes_needs_a_yes(servers, data, emos):
    servers.configure(data, prefer_grib=True)
    assert emos("backfill", "--from", "2026-06-01", "--to", "2026-06-20", "--source", "gefs").refused("GB", "--yes")
    assert not servers.log


def test_a_backfill_stops_at_a_quota_and_resumes_without_fetching_twice(servers, data):
    servers.state["daily_quota"] = 6
    with pytest.raises(EmosError, match="quota"):
        fetch(servers, data, "2026-06-01", "2026-06-10", sources=["icon"])
    assert len(servers.log) == 7
    asked_first = [request.one("run") for request in servers.log]
    servers.state.clear()
    servers.log.clear()
    fetch(servers, data, "2026-06-01", "2026-06-10", sources=["icon"])
    assert len({*asked_first, *(request.one("run") for request in servers.log)}) == 6 + len(servers.log) == 11 * 4
    assert min(asked_first) >= "2026-06-09"
