"""Workbooks, written by another library than the one that reads them."""

import datetime as dt
import zipfile

import numpy as np
import openpyxl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from emos.core.errors import InputError
from emos.core.stations import load_stations
from ingest.files import workbook
from ingest.files.audit import parse_audit
from ingest.store import schema
from tests.support.fetching import stored
from tests.support.files import parse_table

STATIONS = load_stations()
DAY = dt.date(2026, 4, 2)
SEEN = [["Station", "Date", "Tmax", "Unit"], ["EGLC", DAY, 9.5, "C"]]
BIN = ["venue", "station", "date", "low", "high", "unit"]
LONDON = ["polymarket", "EGLC", DAY]


@pytest.fixture
def book(tmp_path):
    """A cell is a value, a (value, number format) or a [formula, saved value]."""

    def write(sheets, hidden=(), **options):
        with xlsxwriter.Workbook(tmp_path / "book.xlsx", {"default_date_format": "d/m/yy", **options}) as made:
            for name, rows in (sheets if isinstance(sheets, dict) else {"Data": sheets}).items():
                sheet = made.add_worksheet(name)
                if name in hidden:
                    sheet.hide()
                for row, line in enumerate(rows):
                    for column, cell in enumerate(line):
                        if isinstance(cell, list):
                            sheet.write_formula(row, column, cell[0], None, cell[1])
                        elif isinstance(cell, tuple):
                            sheet.write(row, column, cell[0], made.add_format({"num_format": cell[1]}))
                        else:
                            sheet.write(row, column, cell)
        return tmp_path / "book.xlsx"

    return write


def prices(*times):
    rows = [[*LONDON, None, 9, "C", (dt.datetime.fromisoformat(time), "d/m/yy h:mm"), (0.315, "0%")] for time in times]
    return [["My prices"], [], [*BIN, "time", "price"], *rows]


@pytest.mark.parametrize("date_1904", [False, True])
def test_dates_times_and_percentages_are_read_by_their_values(emos, data, book, date_1904):
    path = book(prices("2026-04-01 00:00", "2026-03-28 17:20"), date_1904=date_1904)
    assert emos("import", path).refused("book.xlsx, sheet Data, row 5", "no time zone", "--zone")
    assert emos("import", path, "--zone", "BST").refused("no time zone")
    assert emos("import", path, "--zone", "europe/london").code == 0
    rows = stored(data, schema.PRICES).sort_values("time")
    assert rows["time"].dt.strftime("%d %H:%M").tolist() == ["28 17:20", "31 23:00"]
    assert rows[["low", "price"]].to_numpy().tolist() == [[-np.inf, 0.315]] * 2
    assert set(rows["date"].dt.date) == {DAY}


def test_a_zone_settles_neither_a_change_of_clocks_nor_a_date_alone(emos, book):
    for time in ("2025-10-26 01:30", "2026-03-29 01:30"):
        assert emos("import", book(prices(time)), "--zone", "Europe/London").refused("clocks changed")
    undated = book([[*BIN, "time", "price"], [*LONDON, 9, 9, "C", DAY, 0.3]])
    assert emos("import", undated, "--zone", "UTC").refused("no time of day")


def test_each_visible_table_is_read_and_the_other_sheets_are_named(emos, book):
    sheets = {"Notes": [["From the station"]], "Seen": SEEN, "Paid": [BIN, [*LONDON, 9, 9, "C", None, "note"]]}
    path = book(sheets | {"Old": SEEN, "Empty": []}, hidden=["Old"])
    found = emos("import", path, "--json").json
    assert [(one["table"], one["added"]) for one in found] == [("observations", 1), ("results", 1)]
    assert found[0]["files"][0]["notes"] == ["Sheets passed over: Notes, Old (hidden)."]
    assert [one["unchanged"] for one in emos("import", path, "--sheet", "old", "--json").json] == [1]
    assert emos("import", path, "--sheet", "New").refused("no sheet New", "Notes, Seen")
    assert emos("import", book(sheets | {"Sums": [["station", "tmax"]]})).refused("sheet Sums lacks", "--sheet")


def test_an_audit_reads_one_sheet(book):
    calls = [["predicted_prob", "outcome"], [(0.07, "0.0%"), True], [(0.5, '0.0"%"'), False]]
    path = book({"A": calls, "B": calls[:2]})
    with pytest.raises(InputError, match="Choose one with --sheet"):
        parse_audit(path)
    assert parse_audit(path, chosen_sheet="A")[0].to_numpy().tolist() == [[0.07, 1], [0.5, 0]]


def test_a_formula_gives_its_saved_value_and_is_refused_without_one(book, tmp_path):
    def results(low):
        return book([[*BIN, "note"], [*LONDON, low, 9, "C", "=1+1"]])

    assert parse_table(results(["=E2-1", 8]), STATIONS).rows["low"].tolist() == [8]
    with pytest.raises(InputError, match="row 2: low '#N/A'"):
        parse_table(results(["=NA()", "#N/A"]), STATIONS)
    with pytest.raises(InputError, match=r"row 2: low .* no saved value"):
        parse_table(results("=E2-1"), STATIONS)
    openpyxl.load_workbook(results(["=E2-1", 8])).save(tmp_path / "resaved.xlsx")
    with pytest.raises(InputError, match=r"row 2: low .* no saved value"):
        parse_table(tmp_path / "resaved.xlsx", STATIONS)


def rewritten(path, *changes):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in parts.items():
            for old, new in changes:
                content = content.replace(old, new)
            archive.writestr(name, content)
    return path


def test_a_spreadsheets_own_zeros_and_empty_texts_are_values_and_a_stated_size_is_not_trusted(book):
    path = rewritten(
        book([BIN, [*LONDON, ['=""', "empty"], "=1-1", "C"]]),
        (b' fullCalcOnLoad="1"', b""),
        (b"<v>empty</v>", b"<v></v>"),
        (b'ref="A1:F2"', b'ref="A1"'),
    )
    assert parse_table(path, STATIONS).rows[["low", "high"]].to_numpy().tolist() == [[-np.inf, 0]]


def test_a_workbook_past_a_limit_is_refused(book, monkeypatch):
    monkeypatch.setattr(workbook, "MAX_WORKBOOK_CELLS", 1000)
    with pytest.raises(InputError, match="1,000 cells"):
        parse_table(rewritten(book(SEEN), (b'<row r="2"', b'<row r="99999999999"')), STATIONS)
    with pytest.raises(InputError, match="1,000 columns"):
        parse_table(book([[None] * 16000 + ["far"]]), STATIONS)
    monkeypatch.setattr(workbook, "MAX_WORKBOOK_BYTES", 1000)
    with pytest.raises(InputError, match="1,000 bytes"):
        parse_table(book(SEEN), STATIONS)


@settings(max_examples=25)
@given(st.integers(4, 5000), st.binary(min_size=1, max_size=4))
def test_a_damaged_workbook_reads_rightly_or_is_refused(book, position, damage):
    content = bytearray((path := book(SEEN)).read_bytes())
    content[position : position + len(damage)] = damage
    path.write_bytes(content)
    try:
        assert parse_table(path, STATIONS).rows["value_c"].tolist() == [9.5]
    except InputError as error:
        assert "book.xlsx" in str(error)
