import datetime as dt
import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emos.core.errors import InputError
from emos.core.stations import load_stations
from ingest.files import cells
from ingest.files.dates import Calendar
from ingest.files.sheet import CellError
from ingest.store import Store, schema
from tests.support.files import parse_table

STATIONS = load_stations()
CLEAN = (
    "station,date,source,available_at,tmax,unit\n"
    "EGLC,2026-03-02,ifs,2026-03-01T08:00:00Z,-1.5,C\n"
    "KLGA,2026-03-14,gfs,2026-03-13T12:00:00Z,50,F\n"
)
PRICES = "venue,station,date,low,high,unit,time,price\n"
AT = "C,2026-03-01T10:00Z"


def dated(first, second):
    return CLEAN.replace("2026-03-02,", f"{first},").replace("2026-03-14,", f"{second},")


def parsed(tmp_path, content, **options):
    (tmp_path / "file.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    return (
        parse_table(tmp_path / "file.csv", STATIONS, **options)
        .rows.drop(columns=["file", "row"])
        .astype({"station": str})
    )


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace(",", ";").replace("-1.5", "-1,5"),
        "sep=;\r\n" + CLEAN.replace(",", ";").replace("\n", "\r\n"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace(",C", ",°C").replace("\n", "\r\n").encode("utf-16"),
        CLEAN.replace("\n", "\r"),
        CLEAN + "\x1a",
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace(",C", ",°C").encode("cp1252"),
        gzip.compress(CLEAN.encode()),
        CLEAN.upper(),
        CLEAN.lower().replace("available_at", "Available At"),
        CLEAN.replace("\n", "\n\n,,,,,\n"),
        "My forecasts, March\n\n" + CLEAN,
        CLEAN.replace("\n", ",note\n"),
        CLEAN.replace(",", " , ").replace("-1.5", "−1.5"),
        CLEAN.replace("EGLC", "London") + CLEAN.splitlines()[0],
        CLEAN + "RJTT,2026-03-02,ifs,2026-03-01T08:00:00Z,NA,C\n",
        CLEAN.replace("2026-03-01T08:00:00Z", "2026-03-01 17:00 +0900").replace(
            "2026-03-13T12:00:00Z", "3/13/2026 12:00 PM UTC"
        ),
        dated("02.03.2026", "14.03.2026"),
        dated("3/2/26", "3/14/26"),
        dated("02/03/2026", "14/03/2026"),
        dated("2-Mar-26", '"March 14, 2026"'),
        dated("20260302", "2026/3/14 00:00:00"),
        dated("46083", "46095"),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, content):
    clean = parsed(tmp_path, CLEAN)
    assert clean["value_c"].tolist() == [-1.5, 10]
    pd.testing.assert_frame_equal(parsed(tmp_path, content), clean)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (CLEAN.replace("KLGA", "XXXX"), "row 3: station 'XXXX' is unknown"),
        ("Title\n\n" + CLEAN.replace("KLGA", "Paris"), "row 5: station 'Paris' could be"),
        (CLEAN.replace("12:00:00Z", "12:00:00"), "row 3: available_at .* has no time zone"),
        (CLEAN.replace("12:00:00Z", "12:00 CST"), "row 3: .* ambiguous"),
        (CLEAN.replace("50,F", "85,C"), "row 3: tmax 85 °C is an impossible temperature"),
        (CLEAN.replace("-1.5", "-1,5"), "row 2: it has more cells"),
        (CLEAN.replace("50", "5O"), "row 3: tmax '5O' is not a number"),
        (CLEAN.replace("gfs", '"gfs'), "row 3: a quotation mark"),
        (CLEAN[:-3], "row 3: unit '' is not a unit"),
        (dated("02/03/2026", "04/03/2026"), "row 2: .*--day-first"),
        (dated("2026-02-30", "2026-03-14"), "row 2: .* is not a date"),
        (CLEAN.replace("available_at", "issued"), "has source like a table of forecasts, but no available_at"),
        (CLEAN.replace("source", "tmax"), "two columns named tmax"),
        (CLEAN.replace("tmax", "temp"), "lacks the column tmax"),
        (PRICES + f"polymarket,EGLC,2026-03-02,5,5,{AT},31\n", "row 2: price '31' is not between 0 and 1"),
        (PRICES + f"polymarket,EGLC,2026-03-02,4.5,5.5,{AT},0.3\n", "row 2: low is not a whole degree"),
        ("", "no header row"),
        (b"PK\x03\x04", "Save the table as CSV"),
        (gzip.compress(CLEAN.encode())[:-9], "cannot be read"),
    ],
)
def test_a_doubtful_file_is_refused_with_its_row_and_cause(tmp_path, content, words):
    with pytest.raises(InputError, match=f"file.csv.*{words}"):
        parsed(tmp_path, content)


def test_a_long_file_whose_times_all_differ_reads_whole(tmp_path):
    rows = [f"polymarket,EGLC,2026-03-02,5,5,C,{1772300000 + second},0.{second:04}\n" for second in range(3000)]
    found = parsed(tmp_path, PRICES + "".join(rows) + "\n")
    assert found["price"].tolist() == [second / 10_000 for second in range(3000)]
    assert found["time"].dt.as_unit("s").astype("int64").tolist() == list(range(1772300000, 1772303000))


def test_the_user_can_settle_the_order_of_day_and_month(tmp_path):
    content = dated("02/03/2026", "04/03/2026")
    assert parsed(tmp_path, content, day_first=False)["date"].astype(str).tolist() == ["2026-02-03", "2026-04-03"]


def test_an_import_is_all_or_nothing_and_twice_changes_nothing(emos, data, tmp_path):
    good, overlapping, first = (tmp_path / name for name in ("good.csv", "overlapping.csv", "first.csv"))
    good.write_text(CLEAN)
    first.write_text(PRICES + f"polymarket,EGLC,2026-03-02,5,6,{AT},0.3\n")
    overlapping.write_text(PRICES + f"polymarket,EGLC,2026-03-02,6,7,{AT},0.3\n")
    assert emos("import", first).code == 0
    assert emos("import", good, overlapping).refused("overlapping.csv, row 2", "overlaps", "already in the store")
    assert Store(data / "store").read(lambda snapshot: snapshot.count(schema.FORECASTS)) == 0

    assert emos("import", good, "--json").json[0]["added"] == 2
    files = sorted((data / "store").rglob("*"))
    assert emos("import", good, first, "--json").json[0]["unchanged"] == 2
    assert sorted((data / "store").rglob("*")) == files


def test_two_values_for_one_fact_are_refused(emos, tmp_path):
    (tmp_path / "a.csv").write_text(CLEAN + CLEAN.splitlines()[1].replace("-1.5", "3"))
    assert emos("import", tmp_path / "a.csv").refused("row 4", "row 2", "member column")


def test_members_imported_apart_make_one_ensemble_and_a_late_one_is_not_backdated(emos, data, tmp_path):
    for member, hour, tmax in [(0, 8, 10), (1, 8, 12), (2, 9, 20)]:
        row = f"EGLC,2026-03-02,e,2026-03-01T0{hour}:00Z,{tmax},C,{member},2026-03-01T00:00Z"
        (tmp_path / "a.csv").write_text(f"station,date,source,available_at,tmax,unit,member,init_time\n{row}")
        assert emos("import", tmp_path / "a.csv").code == 0
    stored = Store(data / "store").dataset("forecasts").to_dataframe()
    assert stored[["tmax_c", "variance", "members"]].to_numpy().tolist() == [[11, 2, 2], [14, 28, 3]]
    assert list(stored) == [*schema.FORECASTS.columns, "tmax_c", "tmin_c"]


@given(
    st.dates(dt.date(1970, 1, 1), dt.date(2068, 1, 1)),
    st.sampled_from(["%Y-%m-%d", "%d.%m.%Y", "%d %B %Y", "%b %d, %Y", "%d/%m/%y", "%Y%m%d", "%a, %d %b %Y"]),
)
def test_any_date_reads_back(date, spelling):
    assert Calendar(day_first=True).dates(pd.Index([date.strftime(spelling)]))[0] == np.datetime64(date)


@given(
    st.datetimes(dt.datetime.fromisoformat("1950-01-01"), dt.datetime.fromisoformat("2090-01-01")),
    st.integers(-48, 56),
    st.sampled_from(["{:%Y-%m-%dT%H:%M:%S.%f%z}", "{}"]),
)
def test_any_instant_reads_back(moment, quarters, spelling):
    local = moment.replace(tzinfo=dt.UTC).astimezone(dt.timezone(dt.timedelta(minutes=15 * quarters)))
    assert Calendar().instants(pd.Index([spelling.format(local)]))[0] == np.datetime64(moment)


@given(st.floats(-999, 999), st.sampled_from(".,"))
def test_any_number_reads_back(value, mark):
    assert cells.numbers(pd.Index([repr(value).replace(".", mark)]))[0] == value


@given(
    st.lists(
        st.tuples(st.integers(0, len(CLEAN)), st.binary(max_size=3) | st.sampled_from([b'"', b",", b"\n", b"9", b":"])),
        max_size=4,
    )
)
def test_a_damaged_file_gives_possible_values_or_a_clear_error(tmp_path, damage):
    content = bytearray(CLEAN.encode())
    for position, replacement in damage:
        content[position : position + 1] = replacement
    try:
        rows = parsed(tmp_path, bytes(content))
    except InputError as error:
        assert "file.csv" in str(error)
    else:
        assert rows["value_c"].between(-90, 60).all()
        assert rows["date"].between("1900", "2100").all()


@given(st.text("0123456789-/.:, TZ+apmMar", max_size=26))
def test_any_text_is_an_instant_or_a_clear_error(text):
    try:
        assert Calendar().instants(pd.Index([text], dtype=str)).dtype == "datetime64[us]"
    except CellError as error:
        assert error.text == text
