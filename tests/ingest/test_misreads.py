"""A table is read rightly or refused, and every row is accounted for."""

import bz2
import datetime as dt
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from emos.core.errors import InputError
from emos.core.stations import load_stations
from ingest.files.audit import parse_audit
from ingest.store import schema
from tests.support.fetching import stored
from tests.support.files import parse_table

STATIONS = load_stations()
SEEN = "station,date,tmax,unit"
BIN = "venue,station,date,low,high,unit"
LONDON = "polymarket,EGLC,2026-04-02"
RUN = "station,date,source,available_at,tmax,unit"
EXPORT = '"STATION","NAME","DATE","TMAX"\n"USW01","A PARK, NY US","2025-07-01","86"\n"USW01","A PARK","2025-07-02",\n'


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ((f"{SEEN},NWP Model", "EGLC,2026-04-02,9,C,a"), "leaves doubt.*NWP Model"),
        ((f"{SEEN},lead_hours", "EGLC,2026-04-02,9,C,24"), "leaves doubt.*lead_hours"),
        ((f"{SEEN},Quelle", "EGLC,2026-04-02,9,C,ICON-EU"), "leaves doubt.*Quelle"),
        ((f"{SEEN},Stand", "EGLC,2026-04-02,9,C,2026-04-01 06:00"), "leaves doubt.*Stand"),
        ((f"{BIN},midpoint", f"{LONDON},9,9,C,0.2"), "leaves doubt.*prices"),
        ((f"{BIN},won", f"{LONDON},9,9,C,false"), "bins that did not pay"),
        ((f"{BIN},shares", f"{LONDON},9,9,C,20"), "leaves doubt.*fills"),
        ((f"{BIN},time,price,outcome", f"{LONDON},9,9,C,2026-04-01T10:00Z,0.7,No"), "prices of No"),
    ],
)
def test_one_table_in_the_columns_of_another_is_refused(file, lines, words):
    with pytest.raises(InputError, match=words):
        parse_table(file(*lines), STATIONS)


def test_the_user_can_settle_a_doubt_and_plain_extra_columns_raise_none(file):
    assert len(parse_table(file(f"{SEEN},model", "EGLC,2026-04-02,9,C,Vaisala"), STATIONS, "observations").rows) == 1
    extra = file(f"{SEEN},opened,checked,Runway", "EGLC,2026-04-02,9,C,1987-11-05,2026-04-03,09")
    assert parse_table(extra, STATIONS).accounts[0].ignored_columns == ["opened", "checked", "Runway"]


@pytest.mark.parametrize("table", [None, "prices"])
@pytest.mark.parametrize(("columns", "values"), [("Side", "NO"), ("side,qty", "yes,5"), ("action", "sell")])
def test_fills_are_never_read_as_prices(file, table, columns, values):
    with pytest.raises(InputError, match="holds fills"):
        parse_table(
            file(f"{BIN},time,price,{columns}", f"{LONDON},9,9,C,2026-04-01T10:00Z,0.7,{values}"), STATIONS, table
        )


@pytest.mark.parametrize(
    "lines",
    [
        (f"{SEEN},note", "KLGA,2026-04-01,50,F,fog", 'KLGA,2026-04-02,51,F,"', 'KLGA,2026-04-03,52,F,"'),
        (f"{SEEN},note", "KLGA,2026-04-01,50,F,", 'KLGA,2026-04-02,51,F,"wet', 'KLGA,2026-04-03,52,F,hail 1"'),
        (f"note,{SEEN}", "a,KLGA,2026-04-01,50,F", '",KLGA,2026-04-02,51,F', '",KLGA,2026-04-03,52,F'),
    ],
)
def test_quotation_marks_that_swallow_rows_are_refused(file, lines):
    with pytest.raises(InputError, match="row 3: a quotation mark"):
        parse_table(file(*lines), STATIONS)


def test_a_note_of_several_lines_is_one_cell(file):
    note = '"fog, then rain, then hail,\n2 hours of sun, wind"'
    assert len(parse_table(file(f"{SEEN},note", f"KLGA,2026-04-01,50,F,{note}"), STATIONS).rows) == 1


def test_a_second_header_with_other_columns_is_refused(file):
    with pytest.raises(InputError, match="row 3: it is a second header"):
        parse_table(file(SEEN, "EGLC,2026-04-01,9,C", "station,date,tmin,unit", "EGLC,2026-04-02,2,C"), STATIONS)


def test_a_hash_begins_a_comment_only_where_it_is_no_name(file):
    rows, account = parse_audit(file("event,predicted_prob,outcome", "#9 wins,0.2,0", "# checked, twice", "b,0.4,1"))
    assert (rows["predicted_prob"].tolist(), account.not_read) == ([0.2, 0.4], {"commented out": 1})
    account = parse_audit(file("predicted_prob,outcome", "#N/A,1", "#0.3,1", "0.4,1"))[1]
    assert account.not_read == {"commented out": 1, "without a value": 1}
    with pytest.raises(InputError, match=r"row 2: .* is not a number"):
        parse_audit(file("predicted_prob,outcome", "#DIV/0!,1", "0.4,1"))


@pytest.mark.parametrize(
    "dates", [("25/07/04", "25/07/05"), ("25.12.31", "26.01.01"), ("24/02/09",), ("25/07/04", "25/08/04")]
)
def test_a_year_that_may_come_first_is_refused(file, dates):
    with pytest.raises(InputError, match=r"row 2: .* ambiguous"):
        parse_table(file(SEEN, *(f"EGLC,{date},9,C" for date in dates)), STATIONS)


@pytest.mark.parametrize("dates", [("24/07/25", "25/07/25"), ("24.07.25", "25.07.25"), ("07/24/25", "07/25/25")])
def test_a_short_year_that_must_come_last_is_read(file, dates):
    rows = parse_table(file(SEEN, *(f"EGLC,{date},9,C" for date in dates)), STATIONS).rows
    assert rows["date"].astype(str).tolist() == ["2025-07-24", "2025-07-25"]


def test_float_error_is_not_a_fault(file):
    rows = parse_audit(file("predicted_prob,outcome", "1.0000001,1", "-2e-16,0"))[0]
    assert rows["predicted_prob"].tolist() == [1, 0]
    quote = f"{LONDON},8.999999999999998,9,C,2026-04-01T10:00Z,1.0000000000000004,0.30000000000000004,0.3"
    rows = parse_table(file(f"{BIN},time,price,bid,ask", quote), STATIONS).rows
    assert rows[["low", "price", "bid", "ask"]].to_numpy().tolist() == [[9, 1, 0.3, 0.3]]
    with pytest.raises(InputError, match="not between 0 and 1"):
        parse_audit(file("predicted_prob,outcome", "1.001,1"))


def test_a_word_for_nothing_is_an_open_end_unless_it_may_be_a_lost_value(file):
    assert parse_table(file(BIN, f"{LONDON},NA,9,C"), STATIONS).rows["low"].tolist() == [-np.inf]
    for lines in ([f"{LONDON},#N/A,9,C"], [f"{LONDON},NaN,9,C", "polymarket,EGLC,2026-04-03,,4,C"]):
        with pytest.raises(InputError, match=r"row 2: low .* a lost value"):
            parse_table(file(BIN, *lines), STATIONS)


def test_a_market_on_the_days_low_is_not_taken_for_one_on_its_high(file):
    parsed = parse_table(file(f"{BIN},target", f"{LONDON},9,9,C,tmax", f"{LONDON},2,2,C,TMIN"), STATIONS)
    assert parsed.rows[["target", "low"]].to_numpy().tolist() == [["tmax", 9], ["tmin", 2]]


def test_unit_and_station_give_what_a_file_lacks_or_names_otherwise(emos, data, file):
    assert emos("import", file(EXPORT)).refused("lacks the column unit", "--unit")
    (found,) = emos("import", file(EXPORT), "--unit", "f", "--station", "klga", "--json").json
    assert (found["added"], found["without_value"], found["files"][0]["ignored_columns"]) == (1, 1, ["NAME"])
    partial = file("date,tmax,unit", "2025-07-03,20,", "2025-07-04,21,°C")
    assert emos("import", partial, "--unit=C", "--station=London").code == 0
    rows = stored(data, schema.OBSERVATIONS)
    assert sorted(zip(rows["station"], rows["value_c"], strict=True)) == [("EGLC", 20), ("EGLC", 21), ("KLGA", 30)]


@pytest.mark.parametrize(
    ("rows", "options", "words"),
    [
        (["EGLC,2026-04-01,9,C"], {"unit": "F"}, "row 2: its unit is 'C'"),
        (["EGLC,2026-04-01,9,C"], {"unit": "K"}, "C or F"),
        (["KLGA,2026-04-01,9,C", "EGLC,2026-04-02,9,C"], {"station": "KLGA"}, "row 3: its station is 'EGLC'"),
        (["USW01,2026-04-01,9,C", "USW02,2026-04-02,9,C"], {"station": "KLGA"}, "several stations"),
        (["USW01,2026-04-01,9,C"], {"station": "Paris"}, "could be"),
    ],
)
def test_an_option_never_overrules_the_file(file, rows, options, words):
    with pytest.raises(InputError, match=words):
        parse_table(file(SEEN, *rows), STATIONS, **options)


@pytest.mark.parametrize(
    ("lines", "column"),
    [
        ((SEEN, "KLGA,2026-04-02,50,F"), "date"),
        ((BIN, "kalshi,KMDW,2026-04-02,50,51,F"), "date"),
        ((f"{BIN},time,price", f"{LONDON},9,9,C,2026-04-02T09:00Z,0.5"), "time"),
        ((RUN, "EGLC,2026-04-03,a,2062-04-01T09:00Z,9,C"), "available_at"),
        ((RUN, "EGLC,2062-04-03,a,2026-04-01T09:00Z,9,C"), "date"),
        ((f"{RUN},init_time", "EGLC,2026-04-03,a,2026-04-02T18:00Z,9,C,2026-04-02T12:00Z"), "init_time"),
    ],
)
def test_what_cannot_have_happened_yet_is_refused(file, lines, column):
    with pytest.raises(InputError, match=f"row 2: {column} .* in the future"):
        parse_table(file(*lines), STATIONS, now=dt.datetime(2026, 4, 2, 2, tzinfo=dt.UTC))


@pytest.mark.parametrize(
    "lines",
    [
        (SEEN, "RJTT,2026-04-02,9,C", "RJTT,2026-04-09,,C"),
        (RUN, "EGLC,2026-04-12,a,2026-04-02T12:00Z,9,C"),
        (RUN, "EGLC,2020-01-01,a,2026-04-01T12:00Z,9,C"),
    ],
)
def test_a_day_that_has_begun_and_any_honest_forecast_are_accepted(file, lines):
    assert len(parse_table(file(*lines), STATIONS, now=dt.datetime(2026, 4, 2, 2, tzinfo=dt.UTC)).rows) == 1


def test_the_command_refuses_an_observation_of_2062(emos, file):
    assert emos("import", file(SEEN, "EGLC,2062-04-01,9,C")).refused("row 2", "future")


def test_a_table_may_be_packed_with_bzip2(tmp_path):
    (tmp_path / "seen.bz2").write_bytes(bz2.compress(f"{SEEN}\nEGLC,2026-04-01,9,C".encode()))
    assert parse_table(tmp_path / "seen.bz2", STATIONS).rows["value_c"].tolist() == [9]


def test_the_terminal_says_what_was_left_out_and_ignored(emos, file, tmp_path):
    row = "EGLC,2026-04-01,9,C,1,x"
    said = emos("import", file(f"{SEEN},price,[b]\x1b[2J", row, "# a note", "EGLC,2026-04-02,,C")).out
    assert "Read 1 of 3 rows. Left out: 1 commented out, 1 without a value." in said
    assert "Columns ignored: price, [b] [2J." in said
    table = pd.DataFrame({"station": "EGLC", "date": ["2026-04-01"], "tmax": 9, "unit": "C", "tags": [["a"]]})
    table.to_parquet(tmp_path / "seen.parquet")
    assert "Columns ignored: tags." in emos("import", tmp_path / "seen.parquet").out


KINDS = {
    "read": 'EGLC,2026-04-{day:02d},{day},C,"a,\nb"',
    "without a value": "EGLC,2026-04-01,n/a,C,",
    "blank": ",,,,",
    "commented out": "# checked, twice",
    "repeating the header": "Station,Date,TMAX,Unit,Note",
}


@settings(max_examples=30)
@given(st.integers(0, 2), st.lists(st.tuples(st.sampled_from(list(KINDS)), st.integers(1, 4)), max_size=12))
def test_rows_read_and_rows_counted_are_the_files_rows(emos, file, titles, rows):
    rows = [("read", 1), *rows]
    lines = ["A title"] * titles + [f"{SEEN},note"] + [KINDS[kind].format(day=day) for kind, day in rows]
    (found,) = emos("import", file(*lines), "--json").json
    kinds = Counter(kind for kind, _ in rows) + Counter({"above the header": titles})
    (account,) = found["files"]
    assert account["not_read"] | {"read": account["read"]} == kinds
    taken = found["added"] + found["replaced"] + found["unchanged"]
    assert taken == len({day for kind, day in rows if kind == "read"})
    assert taken + found["duplicates"] + sum(account["not_read"].values()) == len(lines) - 1


@given(st.lists(st.sampled_from(["whole", "half", "blank", "comment"]), max_size=8))
def test_an_audits_rows_read_and_counted_are_the_files_rows(file, kinds):
    forms = {
        "whole": ["#{0},0.4,1", "#{0},0.6,0"],
        "half": ["e{0},0.4,", "e{0},0.6,0"],
        "blank": [""],
        "comment": ["#"],
    }
    lines = [line.format(number) for number, kind in enumerate(["whole", *kinds]) for line in forms[kind]]
    rows, account = parse_audit(file("event,predicted_prob,outcome", *lines))
    assert len(rows) == account.read == 2 + 2 * kinds.count("whole")
    assert account.read + sum(account.not_read.values()) == len(lines)
