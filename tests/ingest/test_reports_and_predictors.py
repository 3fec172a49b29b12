"""Importing raw METARs, and a user's own predictors."""

import datetime as dt

import pandas as pd
import pytest

from ingest.store import Store, schema


def metars(day, high, label="METAR "):
    """Hourly at London, in winter, with a special report at 14:05 that is a degree warmer still."""
    lines = [
        f"EGLC,2026-01-{day:02}T{hour:02}:50Z,{label}EGLC {day:02}{hour:02}50Z 24010KT 9999 "
        f"{high - abs(hour - 14) // 3:02}/02 Q1015="
        for hour in range(24)
    ]
    return [*lines, f"EGLC,2026-01-{day:02}T14:05Z,{label and 'SPECI '}EGLC {day:02}1405Z {high + 1:02}/02 Q1015"]


@pytest.fixture
def load(emos, tmp_path):
    def run(header, lines, *options):
        (tmp_path / "file.csv").write_text("\n".join([header, *lines]))
        return emos("import", tmp_path / "file.csv", "--json", *options)

    return run


def stored(data, table):
    return Store(data / "store").read(lambda snapshot: snapshot.read(table))


def maxima(data):
    return {
        (row.date.day, row.basis): row.value_c
        for row in stored(data, schema.OBSERVATIONS).query("target == 'tmax'").itertuples()
    }


@pytest.mark.parametrize("label", ["METAR ", ""])
def test_reports_give_the_days_maxima_and_are_public_ten_minutes_later(load, data, label):
    lines = [line for day in range(5, 9) for line in metars(day, day + 4, label)]
    assert load("station,time,raw", lines).json[0]["added"] == 100
    assert maxima(data) == {
        (day, basis): day + warmer
        for day in range(5, 9)
        for basis, warmer in [("all_reports", 5), ("routine_reports", 4)]
    }
    reports = stored(data, schema.REPORTS)
    assert set(reports["available_at"] - reports["time"]) == {dt.timedelta(minutes=10)}
    assert load("station,time,raw", lines).json[0]["unchanged"] == 100


def test_undoing_reports_takes_back_the_maxima_that_they_made_or_changed(load, emos, data):
    load("station,time,raw", metars(5, 9))
    before = maxima(data), stored(data, schema.REPORTS)
    assert load("station,time,raw", metars(5, 12) + metars(6, 9)).json[0]["replaced"] == 25
    assert (maxima(data)[5, "all_reports"], maxima(data)[6, "all_reports"]) == (13, 10)
    assert emos("import", "--undo", "--json").json["restored"] == {"reports": 25}
    assert maxima(data) == before[0]
    pd.testing.assert_frame_equal(stored(data, schema.REPORTS).sort_values("time", ignore_index=True), before[1])
    assert emos("remove", "--source", "metar", "--yes", "--json").json["removed"] == {"observations": 4, "reports": 25}


def test_a_correction_stands_for_its_report_unless_it_came_too_late(load, data):
    correction = "EGLC,2026-01-05T14:05Z,SPECI COR EGLC 051405Z 08/02 Q1015"
    (summary,) = load("station,time,raw", [correction, *metars(5, 9)]).json
    assert summary["files"][0]["not_read"] == {"corrected by another row": 1}
    assert maxima(data)[5, "all_reports"] == 9
    late = "EGLC,2026-01-06T14:05Z,SPECI COR EGLC 061405Z 08/02 Q1015,2026-01-09T00:00Z"
    load("station,time,raw,available_at", [late, *(f"{line}," for line in metars(6, 9))])
    assert maxima(data)[6, "all_reports"] == 10


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("EGLC,2026-01-05T14:50+01:00,METAR EGLC 051450Z 09/02", "Check its zone"),
        ("EGLC,2026-01-06T14:50Z,METAR EGLC 051450Z 09/02", "not the time in its report"),
        ("EGLC,2026-01-05T14:50Z,METAR EGLL 051450Z 09/02", "another station's"),
        ("EGLC,2026-01-05T14:50Z,TAF EGLC 051450Z 0515/0524 24010KT", "no METAR"),
        ("EGLC,2026-01-05T14:50Z,METAR EGLC 051450Z 15/02", "another value"),
        ("EGLC,2099-01-05T14:50Z,METAR EGLC 051450Z 09/02", "in the future"),
    ],
)
def test_a_report_that_contradicts_its_row_is_refused(load, data, line, cause):
    assert load("station,time,raw", [*metars(5, 9), line]).refused(cause)
    assert stored(data, schema.REPORTS).empty


def predictors(*values):
    return [f"EGLC;2026-01-{day + 5:02};Pressure;2026-01-04T06:00Z;{value}" for day, value in enumerate(values)]


HEADER = "station;date;predictor;available_at;value"


def test_predictors_are_stored_undone_and_removed_by_name(load, emos, data):
    assert load(HEADER, predictors("1013,5", "1,013", "")).json[0]["without_value"] == 1
    load(HEADER, predictors("990"))
    emos("import", "--undo")
    assert sorted(stored(data, schema.PREDICTORS)["value"]) == [1.013, 1013.5]
    assert emos("remove", "--source", "pressure", "--yes", "--json").json["removed"] == {"predictors": 2}


def test_thousands_marks_that_leave_no_doubt_are_read(load, data):
    load(HEADER, predictors("1,013.5", "1.013,5", "1 013,5", "1 013.5"))
    assert stored(data, schema.PREDICTORS)["value"].tolist() == [1013.5] * 4


@pytest.mark.parametrize(
    ("value", "cause"),
    [("1,013", "thousands"), ("-9999", "missing value"), ("inf", "missing value"), ("low", "number")],
)
def test_a_predictor_that_could_be_misread_is_refused(load, value, cause):
    assert load(HEADER, predictors("990", value)).refused("row 3", cause)
