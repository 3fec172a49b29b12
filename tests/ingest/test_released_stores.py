"""Every later release must open these stores. Add one for each format, and never remake an old one.

Each holds two daily runs at London against the simulated feeds, and one imported ensemble run.
That of format 2 has paper trades too. The one of Miami is a backfill of two summer days, with both truths.
"""

import shutil
import subprocess
import sys
from pathlib import Path

import icechunk
import numpy as np
import pandas as pd
import pytest
import requests
import xarray as xr
from moto.server import ThreadedMotoServer

from flows.workspace import Workspace
from ingest.store import Store, StoreError, old_series, runs, schema
from ingest.store.snapshot import Snapshot, parts_of
from tests.support.fetching import fetch, free_port, stored
from tests.support.rebuilding import assert_forecasts_equal_a_rebuild

STORES = Path(__file__).parents[1] / "stores"
ROWS = {
    # Each of the 211 fetched highs and the 50 observed ones has gained its low.
    "forecasts": 423,
    "members": 2,
    "observations": 100,
    "prices": 2992,
    "results": 2,
    "reports": 1218,
    "series": 3076,
    "cells": 1,
    "fetched": 83,
    "books": 186,
    "issued": 6,
    "issued_bins": 66,
    "fits": 2,
    "layers": 6,
    "daily_runs": 2,
}
# Opens the store, and dies without any cleaning up as soon as the function named has returned.
KILLED_AFTER = """
import os, sys
from ingest.store import Store, migration, repository, transaction
owner, name = eval(sys.argv[2]), sys.argv[3]
work = getattr(owner, name)
setattr(owner, name, lambda *arguments: (work(*arguments), os._exit(9)))
Store(sys.argv[1]).read(lambda snapshot: None)
"""
OPENER = """
import sys
from ingest.store import Snapshot, Store
print(flush=True)
input()
Store(sys.argv[1]).read(Snapshot.require_whole)
"""


def history(data):
    return [version.message for version in Store(data / "store").open().ancestry(branch="main")]


@pytest.fixture
def old_rows(data):
    """Unpacks the store of format 1, and gives its series as plain xarray reads it."""
    shutil.unpack_archive(STORES / "simulated-format-1.zip", data / "store")
    repository = icechunk.Repository.open(icechunk.local_filesystem_storage(str(data / "store")))
    old = xr.open_zarr(repository.readonly_session("main").store, group="series", consolidated=False, chunks=None)
    labels = {name: np.array(old[name].attrs["labels"])[old[name].values] for name in ("station", "source", "route")}
    return in_order(old.to_dataframe().assign(**labels))


def in_order(series):
    return series[list(schema.SERIES.columns)].sort_values(list(schema.SERIES.key), ignore_index=True)


def assert_whole(data, old_rows):
    assert {name: len(stored(data, schema.TABLES[name])) for name in ROWS} == ROWS
    series = Store(data / "store").dataset("series").to_dataframe()
    pd.testing.assert_frame_equal(in_order(series), old_rows, check_exact=True)


def test_there_is_a_store_of_todays_format():
    assert (STORES / f"simulated-format-{schema.FORMAT_VERSION}.zip").exists()


def test_a_store_of_format_1_opens_whole_and_its_forecasts_still_verify(data, emos, old_rows):
    assert_whole(data, old_rows)
    assert_forecasts_equal_a_rebuild(data, atol=1e-5)
    assert all(Store(data / "store").dataset(name).sizes["row"] == rows for name, rows in ROWS.items())
    assert stored(data, schema.ISSUED)["mu_c"].iloc[0] == pytest.approx(8.299109756237, abs=1e-9)
    assert emos("verify", "--json").json["forecasts"] == 6
    assert emos("report", "--json").json["pooled"]["events"] == 1
    assert emos("forecast", "--as-of", "2026-12-12T10:00Z", "--json").json["ladders"]


def test_a_store_of_format_2_opens_whole_and_its_forecasts_still_verify(data, emos):
    shutil.unpack_archive(STORES / "simulated-format-2.zip", data / "store")
    Store(data / "store").read(Snapshot.require_whole)
    rows = {"forecasts": 4301, "series": 16213, "prices": 41316, "reports": 4482, "issued_bins": 66, "trades": 9}
    assert {name: len(stored(data, schema.TABLES[name])) for name in rows} == rows
    celsius = Workspace.at(str(data)).runs("aifs")["temperature_2m"].sel(station="EGLC")
    assert celsius.shape == (373, 19, 1)
    assert celsius.astype(float).mean().item() == pytest.approx(9.376311545347, abs=1e-9)
    assert_forecasts_equal_a_rebuild(data, atol=1e-12)
    assert emos("verify", "--json").json["forecasts"] == 6
    assert emos("import", "--undo", "--json").json["removed"] == {"forecasts": 2}


def test_a_migrated_store_has_the_lows_and_days_of_a_new_one_and_fetches_only_what_it_could_not_derive(
    servers, data, tmp_path
):
    shutil.unpack_archive(STORES / "simulated-format-1-miami.zip", data / "store")
    assert set(stored(data, schema.FORECASTS).query("source == 'gfs' and standard_time")["target"]) == {"tmax", "tmin"}
    assert set(stored(data, schema.RISES)["target"]) == {"tmax", "tmin"}
    assert_forecasts_equal_a_rebuild(data, atol=1e-5)

    servers.state |= {"listed": ["KMIA"], "lows": True}
    asked = "2026-07-01", "2026-07-02", ["KMIA"], ["nbm", "cli", "metar", "polymarket"]
    fetch(servers, data, *asked)
    assert not servers.asked("asos.py") + servers.asked("tag_id=104596")
    servers.configure(tmp_path / "new")
    fetch(servers, tmp_path / "new", *asked)
    lows = "target == 'tmin'"
    for table, rows in [
        (schema.OBSERVATIONS, lows),
        (schema.RESULTS, lows),
        (schema.FORECASTS, f"{lows} and source == 'nbm'"),
    ]:
        migrated, new = (
            stored(folder, table).query(rows).reset_index(drop=True) for folder in (data, tmp_path / "new")
        )
        assert len(new)
        pd.testing.assert_frame_equal(migrated, new)


def test_the_migration_derives_for_the_users_own_stations(data):
    shutil.unpack_archive(STORES / "simulated-format-1-miami.zip", data / "store")
    (data / "stations.yaml").write_text("KMIA: {markets: {kalshi: {rules: [{unit: F, counts: all_reports}]}}}")
    assert not stored(data, schema.FORECASTS)["standard_time"].any()


def test_a_run_that_spans_two_parts_is_migrated_whole(data, old_rows, monkeypatch):
    def small_parts(*arguments, **options):
        (rows,) = parts_of(*arguments, **options)
        return (rows[start : start + 700] for start in range(0, len(rows), 700))

    monkeypatch.setattr(old_series, "parts_of", small_parts)
    assert_whole(data, old_rows)
    assert_forecasts_equal_a_rebuild(data, atol=1e-5)


def test_kills_during_the_migration_lose_nothing(data, old_rows):
    before = history(data)
    for owner, name in [("migration", "_same"), ("transaction.Transaction", "add_runs"), ("repository", "seal")]:
        assert subprocess.run([sys.executable, "-c", KILLED_AFTER, data / "store", owner, name]).returncode == 9
        assert history(data) == before
    assert_whole(data, old_rows)


def test_a_migration_that_fails_its_check_is_not_committed(data, old_rows, monkeypatch):
    before, write = history(data), runs.RunGroup._write

    def one_degree_off(group, region, block):
        write(group, region, block | {"temperature_2m": block["temperature_2m"] + 1})

    monkeypatch.setattr(runs.RunGroup, "_write", one_degree_off)
    with pytest.raises(StoreError, match="changed as it was migrated"):
        stored(data, schema.ISSUED)
    assert history(data) == before


def test_two_processes_that_open_it_at_once_migrate_it_once(data, old_rows):
    command = [sys.executable, "-c", OPENER, data / "store"]
    openers = [subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) for _ in range(2)]
    for opener in openers:
        opener.stdout.readline()
    for opener in openers:
        opener.stdin.write(b"\n")
    for opener in openers:
        opener.communicate(timeout=60)
    assert [opener.returncode for opener in openers] == [0, 0]
    assert history(data).count("Migrate to format 2") == 1
    assert_whole(data, old_rows)


@pytest.fixture
def bucket(monkeypatch):
    port = free_port()
    s3 = ThreadedMotoServer("127.0.0.1", port, verbose=False)
    s3.start()
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{port}")
    requests.put(f"http://127.0.0.1:{port}/released", timeout=30).raise_for_status()
    yield f"http://127.0.0.1:{port}/released"
    s3.stop()


def test_a_store_in_s3_is_migrated_too(data, old_rows, bucket):
    for path in filter(Path.is_file, (data / "store").rglob("*")):
        address, headers = f"{bucket}/{path.relative_to(data).as_posix()}", {"Content-Type": "application/octet-stream"}
        requests.put(address, path.read_bytes(), headers=headers, timeout=30).raise_for_status()
    series = Store("s3://released/store", data / "lock").dataset("series").to_dataframe()
    pd.testing.assert_frame_equal(in_order(series), old_rows, check_exact=True)
