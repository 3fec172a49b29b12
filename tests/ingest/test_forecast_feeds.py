import datetime as dt

import numpy as np
import pandas as pd
import pytest

from emos.core.errors import EmosError
from emos.core.stations import load_stations
from emos.core.targets import TARGETS
from emos.core.timeline import HOUR
from ingest.store import Store, schema
from ingest.store.daily import daily_maxima
from ingest.store.records import read_forecasts
from tests.support.feeds.server import Answer
from tests.support.fetching import fetch, stored
from tests.support.length import LONG

DAY = "2026-12-10"
YESTERDAYS_RUN = dt.datetime(2026, 12, 9, tzinfo=dt.UTC)


@pytest.fixture
def one_run(servers):
    """A morning on which, of the 00z runs wanted for today, only yesterday's is out."""
    servers.fixed_now = dt.datetime(2026, 12, 10, 1, tzinfo=dt.UTC)
    return servers


def of_yesterdays_run(data, table):
    return stored(data, table).query("init_time == @YESTERDAYS_RUN").reset_index(drop=True)


@pytest.mark.parametrize("source", ["ifs", "gefs", *["ifs_ens", "aifs", "aifs_ens", "gfs"] * LONG])
def test_both_routes_give_the_same_maxima(one_run, data, tmp_path, source):
    one_run.configure(tmp_path / "grib", prefer_grib=True)
    for folder in (data, tmp_path / "grib"):
        fetch(one_run, folder, DAY, stations=["RKSI", "KLAX"], sources=[source], yes=True)
    (points, point_series), (gribs, grib_series) = (
        [of_yesterdays_run(folder, table) for table in (schema.FORECASTS, schema.SERIES)]
        for folder in (data, tmp_path / "grib")
    )
    assert set(point_series["route"]) == {"dynamical.org"} != set(grib_series["route"])
    same = ["station", "date", "init_time", "members", "whole_day"]
    pd.testing.assert_frame_equal(points[same], gribs[same])
    np.testing.assert_allclose(points["value_c"], gribs["value_c"], atol=0.07)
    np.testing.assert_allclose(point_series["temperature_c"], grib_series["temperature_c"], atol=0.07)
    assert all("Range" in request.headers for request in one_run.asked(".grib2"))


def test_seouls_cell_is_on_land_and_is_chosen_once(one_run, data):
    fetch(one_run, data, DAY, stations=["RKSI"], sources=["gfs"])
    assert stored(data, schema.CELLS)[["latitude", "longitude"]].to_numpy().tolist() == [[37.5, 126.75]]
    one_run.log.clear()
    fetch(one_run, data, DAY, stations=["RKSI"], sources=["aifs"])
    assert [request.body["queries"][0]["location"] for request in one_run.log] == [
        {"latitude": 37.5, "longitude": 126.75}
    ]


@pytest.mark.parametrize(("start", "hours"), [("2026-03-29T00", 23), ("2026-10-24T23", 25)])
def test_a_local_day_can_have_23_or_25_hours(start, hours):
    times = np.datetime64(start, "us") + np.arange(-3, 30) * HOUR
    warming, cooling = np.arange(-3.0, 30), -np.arange(-3.0, 30)
    days = daily_maxima(load_stations()["EGLC"], times, np.column_stack([warming, cooling]), 1)
    assert [(maxima.tolist(), whole) for _, maxima, whole in days] == [([-1, 3], False), ([hours - 1, 0], True)]


def test_grib_stands_in_for_the_point_api_and_a_mirror_for_another(one_run, data):
    one_run.fail("dynamical", Answer({"detail": "Server busy"}, 503))
    one_run.fail("ecmwf-a", Answer(b"SlowDown", 503))
    # GRIB is too bulky to stand in for the other cycles.
    with pytest.raises(EmosError, match="still missing"):
        fetch(one_run, data, DAY, sources=["aifs"])
    rows = stored(data, schema.SERIES)
    assert set(zip(rows["route"], rows["init_time"], strict=True)) == {("ECMWF GRIB", YESTERDAYS_RUN)}


@pytest.mark.parametrize(
    "fault",
    [
        lambda servers: servers.state.update(missing_members={("gefs", 7)}),
        lambda servers: (
            servers.fail("dynamical", Answer({"detail": "busy"}, 503)),
            servers.fail(".f0", Answer(b"", 503)),
        ),
        lambda servers: (
            servers.fail("dynamical", Answer({"error": "oops"})),
            servers.state.update(stale_index_bytes=100),
        ),
    ],
    ids=["a missing member", "a throttled run", "a stale index"],
)
def test_a_partial_run_is_not_used_and_is_fetched_again(one_run, data, fault):
    fetch(one_run, data, DAY, sources=["aifs"])
    fault(one_run)
    with pytest.raises(EmosError, match="still missing"):
        fetch(one_run, data, DAY, sources=["gefs"])
    for table in (schema.SERIES, schema.FORECASTS, schema.FETCHED):
        assert "gefs" not in set(stored(data, table)["source"])
    one_run.faults.clear()
    one_run.state.clear()
    fetch(one_run, data, DAY, sources=["gefs"])
    assert set(stored(data, schema.FORECASTS).query("source == 'gefs'")["members"]) == {31}


def test_one_missing_run_does_not_lose_its_batch(servers, data):
    servers.state["late"] = {("gfs", YESTERDAYS_RUN)}
    servers.fail("/gfs/gfs.20261209/00/atmos/gfs.t00z.pgrb2.0p25.f1", Answer(b"", 404))
    with pytest.raises(EmosError):
        fetch(servers, data, "2026-12-08", DAY, sources=["gfs"])
    every_cycle = set(pd.date_range("2026-12-07", DAY, freq="6h", tz="UTC"))
    assert set(stored(data, schema.FORECASTS)["init_time"]) == every_cycle - {YESTERDAYS_RUN}


def test_archived_runs_were_public_after_their_routes_delay(servers, data):
    fetch(servers, data, "2026-06-01", sources=["gefs", "icon"])
    rows = stored(data, schema.FORECASTS)
    delays = (rows["available_at"] - rows["init_time"]).groupby(rows["source"]).unique()
    assert (list(delays["gefs"]), list(delays["icon"])) == ([pd.Timedelta("7h20m")], [pd.Timedelta("12h")])


def test_a_previous_run_is_public_only_once_its_last_hour_is(servers, data):
    fetch(servers, data, "2026-02-10", stations=["RJTT"], sources=["jma"])
    local = stored(data, schema.FORECASTS)["available_at"].dt.tz_convert("Asia/Tokyo").dt.strftime("%d %H:%M")
    assert local.tolist() == ["07 09:00", "08 09:00", "09 09:00", "10 09:00"] * len(TARGETS)
    assert {request.feed for request in servers.log} == {"previous-runs"}


def test_nulls_are_no_forecast(servers, data, capsys):
    servers.state["retired"] = {"jma_gsm": dt.datetime(2026, 1, 1, tzinfo=dt.UTC)}
    with pytest.raises(EmosError):
        fetch(servers, data, DAY, sources=["jma"])
    assert stored(data, schema.FORECASTS).empty
    assert "only nulls" in capsys.readouterr().err


def test_a_key_is_sent_but_never_kept_or_shown(servers, data, capsys):
    servers.configure(data, open_meteo_key="s3cret")
    servers.fail("run=2026-06-01", Answer({"error": True, "reason": "The key s3cret is invalid"}, 401))
    with pytest.raises(EmosError):
        fetch(servers, data, "2026-06-01", sources=["icon"])
    assert all(request.one("apikey") == "s3cret" for request in servers.log)
    assert "s3cret" not in "".join(capsys.readouterr())
    assert not any("s3cret" in stored(data, table).to_csv() for table in schema.TABLES.values())


def test_an_imported_series_is_kept_apart_from_the_feed_of_its_name(one_run, data, emos, tmp_path):
    (tmp_path / "mine.csv").write_text(
        "station,date,source,available_at,tmax,unit\nEGLC,2026-12-10,GFS,2026-12-09T08:00Z,9,C"
    )
    assert emos("import", tmp_path / "mine.csv").code == 0
    fetch(one_run, data, DAY, sources=["gfs"])
    assert set(Store(data / "store").read(read_forecasts)["source"]) == {"gfs", "gfs-imported"}
    assert "kept apart from that feed: gfs-imported" in emos("status").out
