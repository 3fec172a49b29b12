"""Regional models, retirements, and the weather beside the temperature."""

import datetime as dt
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from flows.commands.status import status
from flows.display.progress import Progress
from flows.stages.fetch import daily_fetcher
from flows.workspace import Workspace
from ingest.forecasts.sources import SOURCES
from ingest.planning.outcomes import Outcome
from ingest.store import day_parts, schema
from ingest.store.runs import Run
from tests.support.feeds import grids, world
from tests.support.fetching import daily, fetch, stored
from tests.support.length import only_long
from tests.support.rebuilding import assert_day_parts_equal_a_rebuild

DAY = dt.timedelta(days=1)
GRIDS = {
    "ukv": grids.UKV,
    "msm": grids.MSM,
    "arome": grids.AROME,
    "icon_d2": grids.ICON_D2,
    "icon_eu": grids.ICON_EU,
    "harmonie": grids.DINI,
    "hrrr": grids.CONUS,
    "rrfs": grids.CONUS,
    "hrdps": grids.HRDPS,
}


@only_long
def test_london_at_21_utc_uses_the_12z_runs_and_its_regional_models(servers, data, capsys):
    servers.fixed_now = servers.now().replace(hour=21)
    daily(servers, data)
    assert "Skipped" not in capsys.readouterr().err
    _, tomorrow, day_after = json.loads((data / "reports/issued/report.json").read_bytes())["ladders"]
    at_12z = ["aifs", "aifs_ens", "gfs", "icon", "ifs_9km", "ukmo", "jma", "gem", "meteofrance", "aigfs", "ukv"]
    # ICON-EU has a 15z run too, but that ends before tomorrow does.
    regional = {"arome": 6, "icon_d2": 3, "icon_eu": 9, "harmonie": 3}
    only_at_00z = dict.fromkeys(["ifs", "ifs_ens", "gefs"], 21)
    assert tomorrow["run_age_hours"] == dict.fromkeys(at_12z, 9) | regional | only_at_00z
    assert day_after["run_age_hours"]["icon_eu"] == 9
    assert not {"ukv", "arome", "icon_d2"} & set(day_after["run_age_hours"])
    assert not [request for request in servers.log if request.status >= 400]


@pytest.mark.parametrize(
    ("icao", "expected"),
    [
        ("RJTT", {"msm"}),
        ("RKSI", {"msm"}),
        ("EPWA", {"icon_eu", "harmonie"}),
        ("CYYZ", {"hrrr", "rrfs", "hrdps"}),
        ("KMIA", {"hrrr", "rrfs"}),
        ("WSSS", set()),
    ],
)
def test_a_station_gets_the_regional_models_of_its_position(servers, data, icao, expected):
    fetch(servers, data, "2026-12-08", stations=[icao], sources=list(GRIDS))
    assert set(stored(data, schema.FORECASTS)["source"]) == expected
    assert not [request for request in servers.log if request.status >= 400]


def test_each_area_lies_inside_its_models_grid():
    assert {name for name, source in SOURCES.items() if source.area} == set(GRIDS)
    for name, holds in GRIDS.items():
        for box in SOURCES[name].area:
            places = np.meshgrid(np.linspace(box.south, box.north, 9), np.linspace(box.west, box.east, 9))
            assert [place for place in np.reshape(places, (2, -1)).T.tolist() if not holds(*place)] == [], name


def test_a_retired_model_keeps_its_history_and_is_no_failure(servers, data, monkeypatch, capsys):
    last_run = dt.datetime(2026, 11, 20, 18, tzinfo=dt.UTC)
    servers.configure(data, sources=["icon", "jma"])
    servers.state["retired"] = {"jma_gsm": last_run}
    monkeypatch.setitem(SOURCES, "jma", replace(SOURCES["jma"], last_run=last_run.date()))
    daily(servers, data)
    assert "Skipped" not in capsys.readouterr().err
    assert stored(data, schema.FORECASTS).query("source == 'jma'")["date"].nunique() > 60

    servers.log.clear()
    workspace = Workspace.at(str(data))
    fetcher = daily_fetcher(workspace, [world.STATIONS["EGLC"]], (), servers.now)
    fetcher.fetch(Progress())
    assert fetcher.tallies["jma"].outcome is Outcome.NOTHING_NEW
    assert not servers.asked("jma")
    status(workspace, ["EGLC"], servers.now(), check=False, as_json=False)
    assert "retired" in capsys.readouterr().out


def test_a_regional_model_is_not_stale_for_a_station_that_is_no_longer_run(servers, data):
    fetch(servers, data, "2026-11-20", stations=["KMIA"], sources=["hrrr"])
    fetch(servers, data, "2026-12-09", "2026-12-10", sources=["jma", "metar"])
    status(Workspace.at(str(data)), ["EGLC", "KMIA"], servers.now(), check=False, as_json=True)


def test_the_predictors_are_the_worlds_weather_over_the_local_day(servers, data):
    fetch(servers, data, "2026-06-10", stations=["RJTT"], sources=["gfs", "aifs"])
    rows = stored(data, schema.PREDICTORS)
    run = dt.datetime(2026, 6, 9, 6, tzinfo=dt.UTC)
    of_run = rows[rows["available_at"] == run + dt.timedelta(hours=6, minutes=13)]
    assert sorted(set(of_run["date"].dt.day)) == [10, 11, 12, 13]
    assert len(rows.query("predictor == 'precipitation' and value > 1"))
    (cell,) = stored(data, schema.CELLS)[["latitude", "longitude"]].to_numpy()
    for date, values in of_run.groupby("date"):
        seconds = date.tz_localize("Asia/Tokyo").timestamp() + 3600 * np.arange(24)
        sky, daytime = world.weather(cell[1], seconds), slice(9, 18)
        dew_point = world.forecast("gfs", run, 0, *cell, seconds) - sky["dew_point_depression_c"]
        expected = {
            "cloud_cover": pytest.approx(sky["cloud_percent"][daytime].mean(), abs=0.5),
            "wind_speed_10m": pytest.approx(sky["wind_m_s"][daytime].mean(), abs=0.05),
            "dew_point_2m": pytest.approx(dew_point[daytime].mean(), abs=0.1),
            "shortwave_radiation": pytest.approx(sky["sunshine_w_m2"].mean(), abs=1),
            "precipitation": pytest.approx(sky["rain_mm_h"].sum(), abs=0.05),
        }
        assert dict(zip(values["predictor"], values["value"], strict=True)) == expected
    assert_day_parts_equal_a_rebuild(data)


def test_a_rise_is_what_the_rest_of_the_day_adds():
    # London in winter, from 06z: 0 °C at night, and 10 °C at 14:00.
    steps, init = np.arange(73), np.datetime64("2026-12-01T06", "us")
    celsius = (10 - np.abs((steps + 6) % 24 - 14)).clip(min=0)[:, None]
    run = Run("EGLC", init, init + np.timedelta64(6, "h"), "any", 1, steps, {"temperature_2m": celsius})
    rows = day_parts.rises([run], world.STATIONS).query("target == 'tmax'")
    rises = {date.day: dict(zip(day["hour"], day["value_c"], strict=True)) for date, day in rows.groupby("date")}
    from_six = {6: 8, 9: 5, 12: 2, 15: 0, 18: 0, 21: 0}
    # The 3rd begins 42 hours after the run.
    assert rises == {1: from_six, 2: {0: 10, 3: 10} | from_six}
    assert set(rows["available_at"]) == {pd.Timestamp("2026-12-01T12:00Z")}
    assert day_parts.predictors([run], world.STATIONS).empty


def test_the_worlds_errors_grow_with_lead_and_successive_runs_share_them():
    valid = 1.78e9 + 86_400 * np.arange(1000)
    errors = [world.error("gfs", valid - 3600 * lead, valid) for lead in (12, 36, 42, 84)]
    at_12, at_36, _, at_84 = np.std(errors, axis=1)
    assert 1.3 * at_12 < at_36 < at_84 / 1.3
    assert np.corrcoef(errors[1], errors[2])[0, 1] > 0.8
