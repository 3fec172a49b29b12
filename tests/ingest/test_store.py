import icechunk
import numpy as np
import pandas as pd
import pytest
import xarray as xr
import zarr

from emos.core.timeline import DAY, in_utc
from ingest.store import Store, StoreError, Written, schema


def observations(days, tmax, station="EGLC"):
    dates = np.datetime64("2000-01-01", "us") + np.asarray(days) * DAY
    rows = {"station": station, "target": "tmax", "date": dates, "basis": "metar", "value_c": np.asarray(tmax, float)}
    return pd.DataFrame(rows | {"available_at": in_utc(dates), "import_number": np.int32(0)})


def put(store, rows):
    return store.write("test", lambda transaction: transaction.upsert(schema.OBSERVATIONS, rows))


def read(store, **bounds):
    rows = store.read(lambda snapshot: snapshot.read(schema.OBSERVATIONS, **bounds))
    return rows.sort_values(["station", "date"], ignore_index=True)


def test_the_store_behaves_like_a_dictionary_across_blocks(data):
    store, random, written = Store(data / "store"), np.random.default_rng(0), []
    for batch in range(6):
        days = random.choice(40_000, 30_000, replace=False) + 3_000 * (batch % 3)
        written.append(observations(days, random.integers(0, 3, len(days)), "ABCD"[batch % 4]))
        put(store, written[-1])
    expected = pd.concat(written).drop_duplicates(["station", "date"], keep="last")
    expected = expected.sort_values(["station", "date"], ignore_index=True)
    pd.testing.assert_frame_equal(read(store), expected)
    first, last = np.datetime64("2110-01-01"), np.datetime64("2111-01-01")
    inside = expected[expected["date"].between(first, last)].reset_index(drop=True)
    pd.testing.assert_frame_equal(read(store, first=first, last=last), inside)


def test_a_write_says_what_it_did(data):
    store = Store(data / "store")
    put(store, observations([1, 2], [5, 6]))
    assert put(store, observations([0, 1, 2], [4, 5, 7])) == Written(added=1, replaced=1, unchanged=1)


def test_a_failed_write_leaves_nothing(data):
    store = Store(data / "store")

    def fail(transaction):
        transaction.upsert(schema.OBSERVATIONS, observations([1], [5]))
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        store.write("test", fail)
    assert read(store).empty


def test_plain_xarray_opens_a_table(data):
    put(Store(data / "store"), observations([1], [5]))
    repository = icechunk.Repository.open(icechunk.local_filesystem_storage(str(data / "store")))
    table = xr.open_zarr(repository.readonly_session("main").store, group="observations", consolidated=False)
    assert table["date"].to_numpy()[0] == np.datetime64("2000-01-02")
    assert table["station"].attrs["labels"] == ["EGLC"]


def test_a_store_from_a_newer_release_is_refused(data):
    store = Store(data / "store")
    put(store, observations([1], [5]))
    session = icechunk.Repository.open(icechunk.local_filesystem_storage(store.location)).writable_session("main")
    zarr.open_group(session.store).attrs["emos_format"] = schema.FORMAT_VERSION + 1
    session.commit("a newer release")
    for attempt in (lambda: read(store), lambda: put(store, observations([2], [5]))):
        with pytest.raises(StoreError, match="newer release"):
            attempt()


def test_size_follows_the_data_and_not_the_commits(data):
    store = Store(data / "store")
    for day in range(100):
        put(store, observations([day], [day % 30]))
    assert len(read(store)) == 100
    assert len(list((data / "store" / "snapshots").iterdir())) <= 26
