import datetime as dt

import numpy as np
import pytest

from ingest.store import schema
from tests.support.feeds import world
from tests.support.feeds.server import Answer
from tests.support.fetching import daily, fetch, stored

TEN_STATIONS = list(world.STATIONS)[:10]


def whole_runs(data):
    return stored(data, schema.SERIES).query("route != 'Open-Meteo previous runs'")


def test_a_missing_run_in_a_streamed_answer_is_a_missing_run(servers, data, capsys):
    servers.state["late"] = {("jma_gsm", dt.datetime(2026, 6, 1, tzinfo=dt.UTC))}
    fetch(servers, data, "2026-06-01", stations=TEN_STATIONS, sources=["jma"])
    assert "the run of 2026-06-01 00z is late, missing" in capsys.readouterr().err
    assert len(servers.asked("run=2026-06-01T00")) == 1


@pytest.mark.parametrize("start", [b"", b'[{"latitude":52.3,"hourly":{"time":[' + b"1780272000," * 100])
def test_another_streaming_error_is_retried(servers, data, start):
    servers.fail("run=2026-06-01", Answer(start + b"Unexpected error while streaming data: timeoutReached"), times=2)
    fetch(servers, data, "2026-06-01", sources=["jma"])
    assert whole_runs(data)["init_time"].nunique() == 8


@pytest.mark.parametrize(
    ("source", "model", "meta_behind_hours", "newest_hour"),
    [("ukmo", "ukmo_global_deterministic_10km", 0, 6), ("jma", "jma_gsm", 6, 0), ("jma", "jma_gsm", 0, 6)],
    ids=["a short run", "values before meta.json", "an ordinary run"],
)
def test_no_value_is_stored_under_another_runs_time(servers, data, source, model, meta_behind_hours, newest_hour):
    servers.configure(data, sources=[source])
    servers.fixed_now = servers.now().replace(hour=12)
    servers.state["meta_behind_hours"] = meta_behind_hours
    daily(servers, data)
    rows, station = whole_runs(data), world.STATIONS["EGLC"]
    seconds = np.array([time.timestamp() for time in rows["valid_time"]])
    errors = world.error(model, np.array([run.timestamp() for run in rows["init_time"]]), seconds)
    truth = world.cycle(station.latitude, station.longitude, seconds / 3600 % 24) + world.anomaly(seconds)
    np.testing.assert_allclose(rows["temperature_c"], truth + errors, atol=0.051)
    assert rows["init_time"].max() == servers.now().replace(hour=newest_hour)
    assert (stored(data, schema.FORECASTS)["available_at"] <= servers.now()).all()


def test_icons_history_comes_under_the_id_of_its_day(servers, data):
    servers.configure(data, sources=["icon"])
    daily(servers, data)
    assert stored(data, schema.FORECASTS)["date"].nunique() > 90
    fetch(servers, data, "2026-06-01", sources=["icon"])
    assert dt.datetime(2026, 6, 1, tzinfo=dt.UTC) in set(whole_runs(data)["init_time"])


@pytest.mark.parametrize(
    ("source", "day", "service"),
    [
        ("gem", "2026-06-01", "previous-runs"),
        ("ifs_9km", "2025-06-01", "single-runs"),
        ("ifs_9km", "2024-06-01", "previous-runs"),
    ],
)
def test_each_model_is_asked_only_where_its_archive_has_begun(servers, data, source, day, service):
    fetch(servers, data, day, sources=[source])
    assert {request.feed for request in servers.log} == {service}


def test_a_chosen_id_can_have_its_meta_json_elsewhere(servers, data):
    chosen = {"id": "ncep_gfs_global", "domain": "ncep_gfs013"}
    servers.configure(
        data, sources=["meteofrance", "gem"], open_meteo_models={"meteofrance": chosen, "gem": "cmc_gem_gdps"}
    )
    servers.fixed_now = servers.now().replace(hour=18)
    daily(servers, data)
    assert set(whole_runs(data).query("init_time.dt.hour == 12")["source"]) == {"meteofrance", "gem"}
    assert not servers.asked("arpege")
    assert all(request.status == 200 for request in servers.asked("meta.json"))
