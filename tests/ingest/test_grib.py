import datetime as dt

import eccodes
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

from ingest.forecasts import ecmwf, grib, noaa
from ingest.forecasts.sources import SOURCES
from ingest.store import schema
from ingest.transport.http import FeedError
from tests.support.feeds import messages
from tests.support.fetching import stored

RUN = dt.datetime(2026, 6, 30, tzinfo=dt.UTC)


def read_messages(path):
    found = []
    with path.open("rb") as file:
        while handle := eccodes.codes_grib_new_from_file(file):
            date, time, step = (eccodes.codes_get(handle, key) for key in ("dataDate", "dataTime", "forecastTime"))
            init = dt.datetime.strptime(f"{date}{time:04d}Z", "%Y%m%d%H%M%z")
            found.append((eccodes.codes_get_message(handle), grib.Field(init, step)))
            eccodes.codes_release(handle)
    return found


def test_nearest_cells_match_eccodes_and_cfgrib(samples, tmp_path):
    expected = pd.read_csv(samples / "expected_nearest_cell.csv")
    for (name, number), rows in expected.groupby(["file", "message"]):
        content, field = read_messages(samples / name)[number]
        points = tuple(zip(rows["lat"], rows["lon"], strict=True))
        if "tmax" in name:
            # The maximum over an interval is another quantity, and is refused as a sample.
            with pytest.raises(FeedError, match="not the one asked for"):
                grib.values_at(content, field, points)
            continue
        values = grib.values_at(content, field, points)
        np.testing.assert_allclose(values, rows["value_K"], atol=1e-9)
        (tmp_path / "one.grib2").write_bytes(content)
        t2m = xr.load_dataset(tmp_path / "one.grib2", engine="cfgrib", indexpath="", decode_timedelta=True)["t2m"]
        east = (rows["grid_lon"] - (west := t2m["longitude"].min().item())) % 360 + west
        nearest = t2m.sel(latitude=xr.DataArray(rows["grid_lat"]), longitude=xr.DataArray(east), method="nearest")
        np.testing.assert_allclose(values, nearest, atol=1e-4)


@given(
    st.sampled_from(["grid_ccsds", "grid_simple", "grid_complex_spatial_differencing"]),
    st.sampled_from([8, 9, 12, 16, 24]),
    st.sampled_from(["rough", "constant", "with a plateau", "with holes"]),
    st.lists(st.integers(0, 91 * 180 - 1), min_size=1, max_size=4),
)
def test_any_cells_read_as_in_the_whole_field(packing, bits, kind, cells):
    field = np.random.default_rng(0).normal(285, 0 if kind == "constant" else 10, 91 * 180)
    if kind == "with a plateau":
        field[100:9000] = 280
    keys = {**messages.parameter_keys("2t"), "dataDate": 20260630, "dataTime": 0, "Ni": 180, "Nj": 91}
    keys |= {"latitudeOfFirstGridPointInDegrees": 45.0, "latitudeOfLastGridPointInDegrees": -45.0}
    keys |= {"longitudeOfFirstGridPointInDegrees": 0.0, "longitudeOfLastGridPointInDegrees": 179.0}
    keys |= {"iDirectionIncrementInDegrees": 1.0, "jDirectionIncrementInDegrees": 1.0}
    if kind == "with holes":
        field[::3], keys["bitmapPresent"] = 9999, 1
    content = messages.encode(field, keys | {"packingType": packing, "bitsPerValue": bits})
    handle = eccodes.codes_new_from_message(content)
    whole = eccodes.codes_get_values(handle)
    assert kind == "constant" or eccodes.codes_get(handle, "packingType") == packing
    eccodes.codes_release(handle)
    points = tuple((45.0 - cell // 180, float(cell % 180)) for cell in cells)
    np.testing.assert_array_equal(
        grib.values_at(content, grib.Field(RUN, 0), points, exact=True), np.where(whole == 9999, np.nan, whole)[cells]
    )


def test_a_grid_that_scans_from_the_south_is_read_from_the_message(samples):
    path = samples / "noaa/gfs_0p25_nomads-crop_tmp+land_2026072918_f000.grib2"
    (whole, field), crop = (
        read_messages(samples / "noaa/gfs_0p25_tmp2m_2026072918_f000.grib2")[0],
        read_messages(path)[1][0],
    )
    points = ((32.75, -96.75), (38.0, -92.5))
    np.testing.assert_allclose(
        grib.values_at(crop, field, points, exact=True), grib.values_at(whole, field, points), atol=0.06
    )


@pytest.mark.parametrize(
    "name", ["ecmwf/aifs_ens_cf_t500_20260310_f000.grib2", "noaa/gefs_c00_0p50_soilw_2025010100_f003.grib2"]
)
def test_another_parameter_or_level_is_refused(samples, name):
    with pytest.raises(FeedError, match="not the one asked for"):
        grib.values_at(*read_messages(samples / name)[0], ((50.0, 0.0),))


@pytest.mark.parametrize(
    "asked",
    [
        grib.Field(RUN, 6, 2),
        grib.Field(RUN, 3, 1),
        grib.Field(RUN.replace(hour=6), 3, 2),
        grib.Field(RUN.replace(day=1), 3, 2),
    ],
)
def test_another_run_step_or_member_is_refused(asked):
    content = messages.message("ecmwf", "ifs", "2t", RUN, 3, 2)
    assert 250 < grib.values_at(content, grib.Field(RUN, 3, 2), ((50.0, 0.0),))[0] < 310
    with pytest.raises(FeedError, match="not the one asked for"):
        grib.values_at(content, asked, ((50.0, 0.0),))


def test_real_indexes_give_the_right_ranges(samples):
    def span(name, *wanted):
        return noaa.index_range((samples / "noaa" / name).read_bytes(), *wanted)

    assert span("gfs.t00z.pgrb2.0p25.f007.idx", "TMP", "2 m above ground")[0] == 418201888
    assert span("gep01.t00z.pgrb2s.0p25.f015.idx", "TMP", "2 m above ground")[0] == 3789696
    assert span("gec00.t00z.pgrb2b.0p50.f003.idx", "TMP", "2 m above ground") is None
    assert noaa.index_range(b"1:0:d=1:A:x:\n2:50:d=1:B:x:\n", "A", "x") == (0, 49)
    index = (samples / "ecmwf/ifs_20260812000000-24h-oper-fc.index").read_bytes()
    assert ecmwf.index_ranges(index, "2t") == {0: (18836969, 18836969 + 652843 - 1)}
    assert list(ecmwf.index_ranges((samples / "ecmwf/EXCERPT_ifs_enfo_ef_pf_20260904.index").read_bytes(), "ro")) == [
        48
    ]


@pytest.mark.parametrize(
    ("source", "run", "paths"),
    [
        ("ifs", "2026-06-30T00", ["20260630/00z/ifs/0p25/oper/20260630000000-12h-oper-fc"]),
        ("ifs", "2026-05-11T18", ["20260511/18z/ifs/0p25/scda/20260511180000-12h-scda-fc"]),
        ("ifs", "2026-05-12T06", ["20260512/06z/ifs/0p25/oper/20260512060000-12h-oper-fc"]),
        ("ifs_ens", "2026-05-12T00", ["20260512/00z/ifs/0p25/enfo/20260512000000-12h-enfo-ef"]),
        (
            "ifs_ens",
            "2026-05-12T06",
            [
                "20260512/06z/ifs/0p25/oper/20260512060000-12h-oper-fc",
                "20260512/06z/ifs/0p25/enfo/20260512060000-12h-enfo-ef",
            ],
        ),
        ("aifs", "2025-02-24T18", ["20250224/18z/aifs/0p25/oper/20250224180000-12h-oper-fc"]),
        ("aifs", "2025-02-25T06", ["20250225/06z/aifs-single/0p25/oper/20250225060000-12h-oper-fc"]),
        (
            "aifs_ens",
            "2026-01-30T18",
            [
                "20260130/18z/aifs-ens/0p25/enfo/20260130180000-12h-enfo-cf",
                "20260130/18z/aifs-ens/0p25/enfo/20260130180000-12h-enfo-pf",
            ],
        ),
    ],
)
def test_addresses_follow_ecmwfs_layout_of_the_day_and_cost_no_request(servers, caplog, source, run, paths):
    route, root, run = SOURCES[source].routes[1], servers.url("ecmwf-a"), dt.datetime.fromisoformat(f"{run}Z")
    addresses = [route.address(root, file, run, 12) for file in route.files(run)]
    assert addresses == [f"{root}/{path}.grib2" for path in paths]
    assert not servers.log
    assert not caplog.records


def regional_model(path, members=(None,), steps=range(0, 49, 3)):
    """A Lambert grid around London, on which it warms by a tenth of a degree an hour."""
    grid = {
        "gridDefinitionTemplateNumber": 30,
        "Nx": 60,
        "Ny": 50,
        "DxInMetres": 4000,
        "DyInMetres": 4000,
        "scanningMode": 64,
    }
    grid |= {"latitudeOfFirstGridPointInDegrees": 50.6, "longitudeOfFirstGridPointInDegrees": 358.5}
    grid |= dict.fromkeys(("LaDInDegrees", "Latin1InDegrees", "Latin2InDegrees"), 51.5) | {"LoVInDegrees": 0.0}
    with path.open("wb") as file:
        for member in members:
            for step in steps:
                keys = {} if member is None else {"productDefinitionTemplateNumber": 1, "perturbationNumber": member}
                keys |= (
                    grid | messages.parameter_keys("2t") | {"dataDate": 20260630, "dataTime": 0, "forecastTime": step}
                )
                file.write(messages.encode(np.full(3000, 283.15 + step / 10 + (member or 0)), keys))
    return path


@pytest.mark.parametrize(("members", "mean"), [((None,), 14.5), ((0, 1, 2), 15.5)])
def test_a_users_own_model_is_imported_on_any_grid(emos, data, tmp_path, members, mean):
    outcome = emos("import", "--source", "Mine", "--delay", 4, regional_model(tmp_path / "mine.grib2", members))
    assert outcome.code == 0, outcome.err
    (row,) = (
        stored(data, schema.FORECASTS).query("'2026-07-01' <= date <= '2026-07-01' and target == 'tmax'").itertuples()
    )
    assert (row.station, row.source, row.members, str(row.available_at)) == (
        "EGLC",
        "mine",
        len(members),
        "2026-06-30 04:00:00+00:00",
    )
    assert row.value_c == pytest.approx(mean, abs=1e-3)
    assert not list(tmp_path.glob("*.idx"))


def test_a_grib_file_that_cannot_serve_is_explained(emos, tmp_path):
    short = regional_model(tmp_path / "short.grib2", steps=[0, 3])
    assert emos("import", short).refused("--source")
    assert emos("import", "--source", "x", short).refused("covers no station's whole local day")
    (tmp_path / "text.grib2").write_text("not GRIB")
    assert emos("import", "--source", "x", tmp_path / "text.grib2").refused("cannot be read as GRIB")
