"""A user's own GRIB files. Each field's temperature tells where it lies, so a wrong cell shows."""

import bz2
import datetime as dt
import gzip

import eccodes
import numpy as np
import pytest

from emos.core.errors import InputError
from emos.core.stations import load_stations
from ingest.files import packing
from ingest.files.grib import parse_grib
from tests.support.feeds import messages

STATIONS = load_stations()
RUN = {"dataDate": 20260630, "dataTime": 0}
T2M = messages.parameter_keys("2t") | RUN | {"bitsPerValue": 16}
STEPS = range(18, 55, 6)
# Around London, whose nearest cell is 51.5 N 0 E. It is in an odd row from either side.
NORTH, EAST = np.meshgrid(np.arange(50, 54.1, 0.5), np.arange(-1, 5.1, 0.5), indexing="ij")
AT_LONDON = 13.0


def kelvin(north, east):
    return 283.15 + 2 * (north - 50) + (east + 180) % 360 - 180


def in_order(grid, mode):
    grid = grid[:: 1 if mode & 64 else -1, :: -1 if mode & 128 else 1]
    grid = (grid.T if mode & 32 else grid).copy()
    if mode & 16:
        grid[1::2] = grid[1::2, ::-1]
    return grid


def plain_grid(mode=0, north=NORTH, east=EAST):
    keys = {"Nj": north.shape[0], "Ni": north.shape[1]}
    keys |= {"iDirectionIncrementInDegrees": 0.5, "jDirectionIncrementInDegrees": 0.5, "scanningMode": mode}
    for end, place in (("First", 0), ("Last", -1)):
        keys[f"latitudeOf{end}GridPointInDegrees"] = float(in_order(north, mode & ~16).flat[place])
        keys[f"longitudeOf{end}GridPointInDegrees"] = float(in_order(east, mode & ~16).flat[place])
    return keys


def field(step, mode=0, warmer=0.0, **keys):
    values = in_order(kelvin(NORTH, EAST), mode) + warmer
    return messages.encode(values, keys | plain_grid(mode) | T2M | {"forecastTime": step})


def run(**keys):
    return b"".join(field(step, **keys) for step in STEPS)


def maximum(icao, start, end, celsius, parameter=4, processing=2):
    around = np.arange(-1, 1.1, 0.5)
    station = STATIONS[icao]
    north, east = np.meshgrid(round(station.latitude) + around, round(station.longitude) + around, indexing="ij")
    keys = {"productDefinitionTemplateNumber": 8} | plain_grid(0, north, east) | T2M
    keys |= {"parameterNumber": parameter, "typeOfStatisticalProcessing": processing, "stepRange": f"{start}-{end}"}
    return messages.encode(np.full(north.shape, 273.15 + celsius), keys)


def minimum(icao, start, end, celsius):
    return maximum(icao, start, end, celsius, parameter=5, processing=3)


@pytest.fixture
def parse(tmp_path):
    def parsed(*contents, station=None, now=dt.datetime(2026, 7, 1, tzinfo=dt.UTC)):
        paths = [tmp_path / f"file{number}" for number in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content)
        return parse_grib(paths, "mine", STATIONS, dt.timedelta(hours=4), now, station)

    return parsed


def days(parsed, icao="EGLC", target="tmax"):
    rows = parsed.rows[(parsed.rows["station"] == icao) & (parsed.rows["target"] == target)]
    return [(f"{row.date:%m-%d}", round(row.value_c, 2)) for row in rows.itertuples()]


@pytest.mark.parametrize("mode", range(0, 256, 16))
def test_every_scanning_order_gives_the_stations_own_cell(parse, mode):
    assert days(parse(run(mode=mode))) == [("07-01", AT_LONDON)]


def lambert(mode):
    keys = {"gridDefinitionTemplateNumber": 30, "Nx": 12, "Ny": 9, "DxInMetres": 30000, "DyInMetres": 30000}
    keys |= {"latitudeOfFirstGridPointInDegrees": 50.7, "longitudeOfFirstGridPointInDegrees": 359.0}
    keys |= dict.fromkeys(("LaDInDegrees", "Latin1InDegrees", "Latin2InDegrees"), 51.5) | {"LoVInDegrees": 0.0}
    values = in_order(280 + np.arange(108.0).reshape(9, 12) / 10, mode)
    return b"".join(messages.encode(values, keys | T2M | {"scanningMode": mode, "forecastTime": s}) for s in STEPS)


def test_a_projected_grid_is_read_in_alternating_rows_and_refused_where_eccodes_would_misplace_it(parse):
    assert days(parse(lambert(80))) == days(parse(lambert(64))) == [("07-01", 10.65)]
    with pytest.raises(InputError, match="Regrid"):
        parse(lambert(0))


@pytest.mark.parametrize("pack", [bz2.compress, gzip.compress])
def test_packed_files_are_read_within_the_limit(parse, pack, monkeypatch):
    assert days(parse(*(pack(field(step)) for step in STEPS))) == [("07-01", AT_LONDON)]
    with pytest.raises(InputError, match="file0 cannot be read"):
        parse(pack(run())[:-20])
    monkeypatch.setattr(packing, "MAX_BYTES", 50_000)
    with pytest.raises(InputError, match="limit of 50,000 bytes"):
        parse(pack(run() + bytes(100_000)))


def test_a_file_cut_short_is_refused(parse):
    with pytest.raises(InputError, match="file0 cannot be read"):
        parse(run()[:-20])


def test_an_icosahedral_grid_is_read_with_its_coordinate_files(parse):
    shuffled = np.random.default_rng(0).permutation(NORTH.size)
    north, east = NORTH.ravel()[shuffled], EAST.ravel()[shuffled]
    keys = {"gridDefinitionTemplateNumber": 101, "numberOfDataPoints": NORTH.size} | T2M
    temperatures = b"".join(messages.encode(kelvin(north, east), keys | {"forecastTime": step}) for step in STEPS)
    clat, clon = (
        messages.encode(axis, keys | {"parameterCategory": 191, "parameterNumber": number})
        for number, axis in ((1, north), (2, east))
    )
    assert days(parse(temperatures, clon, bz2.compress(clat))) == [("07-01", AT_LONDON)]
    with pytest.raises(InputError, match=r"CLAT and CLON.*regrid"):
        parse(temperatures, clat)


def edition_1(keys):
    handle = eccodes.codes_grib_new_from_samples("regular_ll_sfc_grib1")
    for key, value in (plain_grid() | RUN | {"bitsPerValue": 16} | keys).items():
        eccodes.codes_set(handle, key, value)
    eccodes.codes_set_values(handle, in_order(kelvin(NORTH, EAST), 0).ravel())
    content = eccodes.codes_get_message(handle)
    eccodes.codes_release(handle)
    return content


def test_edition_1_is_read(parse):
    steps = [edition_1({"shortName": "2t", "step": step}) for step in STEPS]
    assert days(parse(*steps)) == [("07-01", AT_LONDON)]
    assert days(parse(edition_1({"paramId": 201, "stepType": "max", "stepRange": "30-42"}))) == [("07-01", AT_LONDON)]


def test_an_ensembles_mean_is_read_and_never_its_spread(parse):
    mean = run(productDefinitionTemplateNumber=2, derivedForecast=0)
    spread = run(productDefinitionTemplateNumber=2, derivedForecast=2, warmer=5)
    percentile = run(productDefinitionTemplateNumber=6, warmer=3)
    assert days(parse(spread + mean + percentile)) == [("07-01", AT_LONDON)]
    with pytest.raises(InputError, match="7 with a spread"):
        parse(spread)
    member = run(productDefinitionTemplateNumber=1, perturbationNumber=3, warmer=1)
    assert days(parse(mean, member)) == [("07-01", AT_LONDON + 1)]


@pytest.mark.parametrize(
    ("icao", "intervals", "expected"),
    [
        ("KLGA", [(12, 24, 30), (36, 48, 25)], [("06-30", 30), ("07-01", 25)]),
        ("KLAX", [(12, 30, 30)], [("06-30", 30)]),
        ("RJTT", [(21, 33, 28)], [("07-01", 28)]),
        ("EGLC", [(24, 48, 22)], [("07-01", 22)]),
        ("KLGA", [(6, 12, 20), (12, 18, 27), (18, 24, 29), (24, 30, 23), (30, 36, 35)], [("06-30", 29)]),
    ],
)
def test_a_maximum_goes_to_the_local_day_whose_afternoon_it_covers(parse, icao, intervals, expected):
    assert days(parse(*(maximum(icao, *interval) for interval in intervals)), icao) == expected


@pytest.mark.parametrize(
    ("icao", "intervals"),
    [
        ("KLGA", [(24, 36)]),
        ("RJTT", [(12, 24)]),
        ("EGLC", [(12, 36)]),
        ("EGLC", [(0, 48)]),
        ("KLGA", [(18, 24)]),
        ("KLGA", [(6, 12), (12, 15), (21, 24)]),
    ],
)
def test_a_maximum_over_a_night_two_afternoons_or_part_of_one_is_no_days(parse, icao, intervals):
    with pytest.raises(InputError, match="covers no station's whole local day"):
        parse(*(maximum(icao, *interval, 20) for interval in intervals))


def test_steps_give_a_low_only_if_the_run_began_by_local_midnight(parse):
    parsed = parse(*(field(step, warmer=step / 6) for step in range(0, 49, 6)))
    assert days(parsed) == [("06-30", AT_LONDON + 3), ("07-01", AT_LONDON + 7)]
    assert days(parsed, target="tmin") == [("07-01", AT_LONDON + 4)]


@pytest.mark.parametrize(
    ("icao", "intervals", "expected"),
    [
        ("KLGA", [(24, 36, 18), (48, 60, 15)], [("07-01", 18), ("07-02", 15)]),
        ("KLAX", [(24, 36, 16)], [("07-01", 16)]),
        ("EGLC", [(0, 24, 9), (24, 48, 11)], [("07-01", 11)]),
        ("KLGA", [(0, 6, 5), (6, 12, 20), (12, 18, 22), (18, 24, 25), (24, 30, 17), (30, 36, 3)], [("06-30", 17)]),
        ("KLGA", [(6, 12, 20), (12, 18, 22), (18, 24, 25)], []),
        ("KLGA", [(12, 24, 20)], []),
        ("EGLC", [(12, 36, 20)], []),
    ],
)
def test_minima_give_the_low_of_a_night_or_a_whole_day_and_never_a_high(parse, icao, intervals, expected):
    parsed = parse(
        maximum(icao, 108, 120, 30) + maximum(icao, 96, 120, 30), *(minimum(icao, *one) for one in intervals)
    )
    assert days(parsed, icao, "tmin") == expected
    assert days(parsed, icao) == [("07-04", 30)]


def test_a_fields_statistic_says_which_extreme_it_is(parse):
    plain = [maximum("EGLC", 24, 48, celsius, 0, processing) for celsius, processing in ((22, 2), (12, 3), (17, 0))]
    parsed = parse(*plain, maximum("EGLC", 48, 72, 5, parameter=4, processing=3))
    assert (days(parsed), days(parsed, target="tmin")) == ([("07-01", 22)], [("07-01", 12)])
    parsed = parse(edition_1({"paramId": 202, "stepType": "min", "stepRange": "18-30"}))
    assert (days(parsed), days(parsed, target="tmin")) == ([], [("07-01", AT_LONDON)])


def test_a_file_with_no_temperature_is_named_and_passed_over(emos, tmp_path):
    dew_point = messages.encode(kelvin(NORTH, EAST), plain_grid() | T2M | messages.parameter_keys("2d"))
    for name, content in {"t.grib2": run(), "td.grib2": dew_point, "t.idx": b"1:0:d=2026063000"}.items():
        (tmp_path / name).write_bytes(content)
    said = emos("import", "--source", "mine", *tmp_path.glob("t*.*")).out
    assert "td.grib2: Read 0 of 1 GRIB messages. Left out: 1 with no 2 m temperature." in said
    assert "t.idx: It has no GRIB messages." in said
    assert emos("import", "--source", "mine", tmp_path / "td.grib2").refused("holds no 2 m temperature")


def test_station_picks_one_and_a_run_of_the_future_is_refused(parse):
    assert set(parse(run()).rows["station"]) > set(parse(run(), station="London").rows["station"]) == {"EGLC"}
    with pytest.raises(InputError, match="in the future"):
        parse(run(), now=dt.datetime(2026, 6, 29, tzinfo=dt.UTC))
