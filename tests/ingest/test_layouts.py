"""Tables under other headings: renamed columns, a column to a model, and IEM's and NOAA's downloads."""

import datetime as dt

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from emos.core.errors import InputError
from emos.core.stations import load_stations
from ingest.files.given import Given
from ingest.files.tables import parse_tables

STATIONS = load_stations()
NOW = dt.datetime(2026, 4, 3, 15, tzinfo=dt.UTC)
RUN, AT = "station,date,available_at,unit", "EGLC,2026-04-02,2026-04-01T06:00Z,C"
IEM = ("station,day,max_temp_f,min_temp_f,climo_high_f", "MDW,2026-04-01,50.0,None,55", "LGA,2026-04-02,M,32.0,55")
ARCHIVE = '"STATION","DATE","LATITUDE","LONGITUDE","ELEVATION","NAME","TMAX","TMAX_ATTRIBUTES","TMIN","TMIN_ATTRIBUTES"'


@pytest.fixture
def read(file):
    def rows(lines, shown=("target", "value_c"), **options):
        (parsed,) = parse_tables(file(*lines), STATIONS, Given(**options), NOW)
        return parsed.rows[list(shown)].round(2).to_numpy().tolist(), parsed.accounts[0]

    return rows


def test_a_column_is_read_under_another_name_in_place_of_the_one_that_had_it(read):
    lines = ["Flughafen;Tag;Höchst;tmax;unit", "EGLC;2026-04-01;9;99;C"]
    rows, account = read(lines, columns=["station=flughafen", "date=Tag", "tmax=Höchst"])
    assert (rows, account.ignored_columns) == ([["tmax", 9]], ["tmax"])


def test_a_stray_mark_does_not_split_a_source(read):
    def sources(*names):
        return read([f"{RUN},tmax,source", *(f"{AT},9,{name}" for name in names)], ["source"])[0]

    assert sources("Acme Inc.", "gfs", "gfs+") == [["acme inc."], ["gfs"], ["gfs+"]]
    with pytest.raises(InputError, match=r"row 3: source 'Mine\.' differs from another name"):
        sources("mine", "Mine.")


@pytest.mark.parametrize("venue", ["polymarkt", "polymarket.", "**Polymarket**"])
def test_a_misspelt_venue_is_not_taken_for_another(read, venue):
    with pytest.raises(InputError, match="looks like polymarket"):
        read(["venue,station,date,low,high,unit", f"{venue},EGLC,2026-04-02,9,9,C"])


def test_sides_and_actions_can_trade_names(read):
    lines = [
        "venue,station,date,low,high,unit,time,Side,Outcome,Size,price",
        "polymarket,EGLC,2026-04-02,9,9,C,2026-04-01T10:00Z,SELL,No,5,0.3",
    ]
    assert read(lines, ["side", "shares"], columns=["action=side", "side=outcome", "shares=size"])[0] == [["no", -5]]


@pytest.mark.parametrize(
    ("columns", "words"),
    [
        (["tmax"], "takes NAME=THEIRS"),
        (["hot=tmax"], "reads no column hot"),
        (["tmax=heat"], "no column for --column tmax=heat. It has station, date, hot, unit"),
        (["tmax=hot", "tmin=hot"], "hot twice"),
    ],
)
def test_a_wrong_renaming_is_refused(read, columns, words):
    with pytest.raises(InputError, match=words):
        read(["station,date,hot,unit", "EGLC,2026-04-01,9,C"], columns=columns)


def test_an_audit_takes_other_names(emos, tmp_path):
    (tmp_path / "a.csv").write_text("Question,Mine,Won,GFS\n#1,0.8,yes,0.5\n#2,0.4,no,0.5\n")
    names = ["predicted_prob=Mine", "outcome=Won", "event=Question", "p_gfs=GFS"]
    found = emos("audit", tmp_path / "a.csv", *(f"--column={name}" for name in names), "--json").json
    assert (found["brier"], found["constituents"]) == (pytest.approx(0.1), ["p_gfs"])


def test_a_wide_table_gives_known_models_and_never_what_was_observed(read):
    lines = [f"{RUN},GFS,ICON-EU tmax,tmin_icon_eu,ecmwf,gfs_error,observed_tmax,mine", f"{AT},9,10,2,,1,8,7"]
    rows, account = read(lines, ["source", "target", "value_c"])
    assert rows == [["gfs", "tmax", 9], ["icon_eu", "tmax", 10], ["icon_eu", "tmin", 2]]
    assert account.ignored_columns == ["gfs_error", "observed_tmax", "mine"]
    assert account.notes == ("Read as highs: GFS, ecmwf.",)


def test_named_models_take_each_rows_target(read):
    lines = [f"{RUN},target,tmax,model_f", f"{AT},tmax,8,9", f"{AT},tmin,8,2"]
    rows, account = read(lines, ["source", "target", "value_c"], models=["model_f"])
    assert (rows, account.ignored_columns) == ([["model_f", "tmax", 9], ["model_f", "tmin", 2]], ["tmax"])


@pytest.mark.parametrize(
    ("lines", "options", "words"),
    [
        ([f"{RUN},mine,yours", f"{AT},1,2"], {}, "--model COLUMN"),
        ([f"{RUN},tmax,gfs", f"{AT},1,2"], {}, "--model COLUMN"),
        (["station,date,unit,gfs", "EGLC,2026-04-02,C,9"], {}, "lacks the column available_at"),
        ([f"{RUN},gfs,gfs_tmax", f"{AT},1,2"], {}, "two columns for the tmax of gfs"),
        ([f"{RUN},gfs_high,gfs_low", f"{AT},1,2"], {}, "tmin is above tmax for gfs"),
        ([f"{RUN},gfs (°F)", f"{AT},50"], {}, "not the °F of its heading"),
        ([f"{RUN},source,mine", f"{AT},a,2"], {"models": ["mine"]}, "no source column"),
        ([f"{RUN},gfs", f"{AT},2"], {"table": "observations"}, "holds forecasts"),
        (IEM, {"unit": "C"}, "not the °F of its heading m.._temp_f"),
        (IEM, {"truth": "sky"}, "--truth takes"),
    ],
)
def test_a_doubtful_layout_is_refused(read, lines, options, words):
    with pytest.raises(InputError, match=words):
        read(lines, **options)


@pytest.mark.parametrize("options", [{}, {"unit": "F", "columns": ["date=day", "tmax=max_temp_f", "tmin=min_temp_f"]}])
def test_iems_download_needs_no_editing(read, options):
    rows, account = read([*IEM, "lga,2026-04-03,41.0,40.0,55"], ["station", "basis", "target", "value_c"], **options)
    assert rows == [["KMDW", "cli", "tmax", 10], ["KLGA", "metar", "tmin", 0]]
    assert account.not_read == {"of a day that is not over": 1}
    assert read(IEM, ["basis"], truth="CLI")[0] == [["cli"]] * 2


def test_noaas_archive_is_in_tenths_and_its_doubted_values_are_left_out(read):
    row = '"USW00094728","{}","40.8","-74.0","42.7","NY CITY CENTRAL PARK, NY US","{:5}",",{},W","{:5}",",,W"'
    days = [("1869-01-01", 11, "", 0), ("2026-01-01", 56, "", -11), ("2026-01-02", -50, "I", 6)]
    lines = [ARCHIVE, *(row.format(*day) for day in [*days, ("2026-01-03", -9999, "", -9999)])]
    rows, account = read(lines, station="KNYC")
    assert rows == [["tmax", 5.6], ["tmin", -1.1], ["tmin", 0.6]]
    assert account.not_read == {"from before 1900": 1, "without a value": 1}
    for unit in "CF":
        with pytest.raises(InputError, match="looks like NOAA's tenths"):
            read(lines, station="KNYC", unit=unit)


def noaa(values):
    return ["STATION,DATE,TMAX", *(f"USW00094728,2026-01-{day:02},{value}" for day, value in enumerate(values, 1))]


@settings(max_examples=15)
@given(st.lists(st.integers(20, 42), min_size=4, max_size=9, unique=True))
def test_a_cold_month_in_tenths_passes_for_no_other_unit(read, fahrenheit):
    tenths = [round((degrees - 32) / 0.18) for degrees in fahrenheit]
    for unit in (None, "C", "F"):
        with pytest.raises(InputError, match="--unit tenths"):
            read(noaa(tenths), station="KNYC", unit=unit)
    assert read(noaa(tenths), ["value_c"], station="KNYC", unit="tenths")[0] == [[one / 10] for one in tenths]


def test_noaas_standard_and_metric_orders_are_read_in_their_own_unit(read):
    assert read(noaa([32, 41, 50, 59]), ["value_c"], station="KNYC", unit="F")[0] == [[0], [5], [10], [15]]
    assert read(noaa([5.0, 5.6]), ["value_c"], station="KNYC", unit="C")[0] == [[5], [5.6]]
    with pytest.raises(InputError, match="looks like NOAA's whole °F"):
        read(noaa([32, 41, 51, 59]), station="KNYC", unit="tenths")
    for unit, words in (("F", "Pass --unit C"), ("tenths", "not a whole number of tenths")):
        with pytest.raises(InputError, match=words):
            read(noaa([5.0, 5.6]), station="KNYC", unit=unit)
