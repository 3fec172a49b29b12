"""Runs as labelled arrays, and the daily values derived from them."""

import datetime as dt

import numpy as np
import pytest
import xarray as xr
import zarr
from zarr.core.sync import sync

from emos.core.errors import EmosError
from emos.core.stations import load_stations
from emos.core.timeline import HOUR, instant
from flows.workspace import Workspace
from ingest.forecasts.keeping import keep
from ingest.forecasts.sampled import Samples
from ingest.planning.saving import save
from ingest.store import Snapshot, Store, StoreError, copies, schema
from ingest.store.daily import daily_values
from ingest.store.integrity import seal
from ingest.transport.jobs import Batch
from tests.support.fetching import stored
from tests.support.rebuilding import assert_forecasts_equal_a_rebuild

STATIONS = load_stations()
NEW_YEAR = dt.datetime(2026, 1, 1, tzinfo=dt.UTC)


def after(hours):
    return NEW_YEAR + dt.timedelta(hours=hours)


def run(icao="EGLC", hours=0, steps=8, members=2, step_hours=6, base=0.0, **more):
    """The temperature is `base`, plus the step's number, plus ten for each member."""
    celsius = base + np.add.outer(np.arange(steps), 10 * np.arange(members))
    return Samples(STATIONS[icao], after(hours), step_hours, celsius, **more)


def put(data, *runs, route="a route", delay_hours=7):
    batch = Batch()
    keep(batch, "gefs", route, [(one, one.init_time + dt.timedelta(hours=delay_hours)) for one in runs])
    Store(data / "store").write("test", lambda transaction: save(transaction, [batch], STATIONS, NEW_YEAR))


def opened(data, name="gefs"):
    return Workspace.at(str(data)).runs(name)


def test_stations_dates_cycles_steps_and_members_come_in_any_order(data):
    runs = [
        run("RJTT", 48, base=1),
        run("EGLC", -24 * 900, steps=4, base=2),
        run("RJTT", 6, steps=20, step_hours=3, base=3),
        run("KLGA", 48, members=3, base=4),
    ]
    for one in runs:
        put(data, one)
    found = opened(data)
    assert found["temperature_2m"].dims == ("station", "init_time", "step", "member")
    assert list(found["init_time"].values) == [instant(after(hours)) for hours in (-24 * 900, 6, 48)]
    for one in runs:
        here = found.sel(station=one.station.icao, init_time=instant(one.init_time))
        celsius = here["temperature_2m"].dropna("step", how="all").dropna("member", how="all")
        np.testing.assert_array_equal(celsius, one.celsius)
        np.testing.assert_array_equal(here["init_time"] + celsius["step"], one.valid_times)
        assert (here["available_at"] - here["init_time"], here["route"]) == (7 * HOUR, "a route")
    assert int(found["temperature_2m"].count()) == sum(one.celsius.size for one in runs)
    assert_forecasts_equal_a_rebuild(data)


def test_runs_are_found_across_chunks(data):
    codes = sorted(STATIONS)[:20]
    runs = [
        run(icao, 6 * cycle, 37, 51, 3, base=cycle - row) for row, icao in enumerate(codes) for cycle in range(row % 12)
    ]
    put(data, *runs[:30])
    put(data, *runs[30:])
    first_values = opened(data)["temperature_2m"].isel(step=0, member=0).load()
    assert int(first_values.count()) == len(runs)
    assert all(first_values.loc[one.station.icao, instant(one.init_time)] == one.celsius[0, 0] for one in runs)


def test_plain_xarray_opens_a_source_with_its_further_variables(data):
    put(data, run())
    put(data, run("RJTT", 6, weather={"cloud_cover": np.arange(8.0)}))
    session = Store(data / "store").open().readonly_session("main")
    plain = xr.open_zarr(session.store, group="runs/gefs", consolidated=False, chunks=None)
    for found in (plain, opened(data)):
        tokyo = found.sel(station="RJTT", init_time="2026-01-01T06", step=12 * HOUR)
        assert (tokyo["temperature_2m"].values.tolist(), tokyo["cloud_cover"].item()) == ([2, 12], 2)
        assert found["cloud_cover"].attrs == {"standard_name": "cloud_area_fraction", "units": "%"}
        assert found["cloud_cover"].sel(station="EGLC").isnull().all()
        assert found["available_at"].isnull().values.tolist() == [[False, True], [True, False]]


def test_a_stored_run_stands_and_is_only_filled_in(data):
    put(data, run(steps=4))
    put(data, run(base=20), route="another", delay_hours=12)
    found = opened(data).isel(station=0, init_time=0, member=0)
    assert found["temperature_2m"].values.tolist() == [0, 1, 2, 3, 24, 25, 26, 27]
    assert (found["available_at"], found["route"]) == (instant(after(7)), "a route")
    assert_forecasts_equal_a_rebuild(data)


def test_pseudo_runs_are_kept_apart_from_a_real_run_of_their_init_time(data):
    put(data, run("NZWN", members=1))
    days = [run("NZWN", 0, 24, 1, 1, base=-back, first_time=after(24 * back - 13)) for back in (1, 2)]
    put(data, *days, delay_hours=21)
    names = ["gefs", "gefs.previous_day1", "gefs.previous_day2"]
    assert [opened(data, name)["temperature_2m"].min() for name in names] == [0, -1, -2]
    assert set(stored(data, schema.FORECASTS)["source"]) == {"gefs"}
    assert_forecasts_equal_a_rebuild(data)


def test_a_daily_value_is_the_mean_of_each_members_extreme(data):
    put(data, run())
    (runs,) = Store(data / "store").read(lambda snapshot: list(snapshot.run_group("gefs").parts()))
    days = daily_values("gefs", runs, STATIONS)
    assert days.groupby("target")["value_c"].agg(list).to_dict() == {"tmax": [8, 12], "tmin": [5, 9]}
    assert set(days["variance"]) == {50}


def test_removed_runs_are_not_shown(data, emos):
    put(data, run(), run(hours=240), run("RJTT"))
    assert emos("remove", "--to", "2026-01-05", "--yes", "--json").json["removed"]["series"] == 32
    assert dict(opened(data).sizes) == {"station": 1, "init_time": 1, "step": 8, "member": 2}


def test_an_unknown_source_is_told_the_known_ones(data):
    with pytest.raises(EmosError, match="emos backfill"):
        opened(data)
    put(data, run())
    with pytest.raises(EmosError, match=r"no runs of 'gfes'\. It has gefs"):
        opened(data, "gfes")


def lose_a_chunk(store):
    sync(store.delete("runs/gefs/temperature_2m/c/0/0/0/0"))


def change_the_units(store):
    zarr.open_array(store, path="runs/gefs/step").attrs["units"] = "days"


@pytest.mark.parametrize("damage", [lose_a_chunk, change_the_units])
def test_damage_is_named_and_restore_goes_back(data, tmp_path, damage):
    put(data, run())
    store, whole = Store(data / "store"), opened(data).load()
    session = store.open().writable_session("main")
    damage(session.store)
    session.commit("Damage", seal(session))
    for attempt in (
        lambda: opened(data).load(),
        lambda: put(data, run(hours=6)),
        lambda: store.read(Snapshot.require_whole),
    ):
        with pytest.raises(StoreError, match="is damaged"):
            attempt()
    assert copies.restore(store)
    copies.back_up(store, tmp_path / "copy" / "store")
    assert opened(data).identical(whole)
    assert opened(tmp_path / "copy").identical(whole)


def test_the_weather_is_read_only_when_used_and_is_checked_then(data):
    put(data, run(steps=37, members=51, base=np.random.default_rng(0).normal(size=(37, 51))))
    largest = max((data / "store/chunks").iterdir(), key=lambda path: path.stat().st_size)
    content = bytearray(largest.read_bytes())
    content[len(content) // 2] ^= 1
    largest.write_bytes(content)
    london = opened(data).sel(station="EGLC")
    with pytest.raises(StoreError, match="is damaged"):
        london.load()
