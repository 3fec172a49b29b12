import datetime as dt
import json
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from metar import Metar

from emos.core.settlement.metar import daily_extremes, spikes, temperature_c
from emos.core.settlement.observed import with_observed
from emos.core.settlement.reports import Reports
from emos.core.stations import load_stations
from emos.core.targets import TMAX
from emos.core.timeline import local_dates
from emos.core.units import whole_degrees
from ingest.observations import aviationweather, iem
from ingest.store import schema
from tests.support.feeds import world
from tests.support.feeds.markets import day_bounds
from tests.support.feeds.server import Answer
from tests.support.fetching import fetch, stored

STATIONS = load_stations()


def daily_maxima(reports, zone):
    return daily_extremes(reports, zone, [TMAX])


def maxima(reports, zone):
    table = daily_maxima(reports.assign(temperature_c=reports["raw"].map(temperature_c)), zone)
    return {(f"{row.date:%Y-%m-%d}", row.basis): row.value_c for row in table.itertuples()}


def archive(day, *more):
    hours = [f"EGLC,{day} {hour:02d}:30,EGLC 01{hour:02d}30Z 9999 {min(10 + hour, 22)}/05 Q1010" for hour in range(24)]
    return "\n".join(["station,valid,metar", *more, *hours]).encode()


@pytest.mark.parametrize(
    ("groups", "expected"),
    [
        ("M05/M10", -5),
        ("M00/M01", 0),
        ("M02/M02 RMK T10171022", -1.7),
        ("11/04 A2981 RMK AO2 T01060039 10122 401670106 $", 10.6),
        ("M 04/M06", -4),
        ("13///", 13),
        ("20/=", 20),
        ("32/M", 32),
        ("20/10 RMK T0200", 20),
        ("32/10 RMK T0322////", 32),
        ("R15/10 1/2SM 18/12 RMK PK WND 28027/0436 25/20", 18),
        *((groups, None) for groups in ("/////", "NIL", "201/16", "M/M", "99/10")),
    ],
)
def test_the_temperature_is_read_by_the_rule(groups, expected):
    value = temperature_c(f"METAR COR KLGA 080651Z AUTO 27011G20KT {groups}")
    assert np.isnan(value) if expected is None else (value, np.signbit(value)) == (expected, expected < 0)


@given(st.integers(-600, 550), st.text("0123456789MT/ RK=", max_size=30))
def test_any_remark_reads_back_and_no_text_breaks_the_reader(tenths, junk):
    assert temperature_c(f"KLGA 080651Z 05/01 RMK T{int(tenths < 0)}{abs(tenths):03d}0001 {junk}") == tenths / 10
    assert not abs(temperature_c(junk)) > 90


def test_a_half_hourly_report_can_hold_the_maximum(samples):
    reports = iem.parse((samples / "iem-asos/RCSS_2026-05-04_localtime.csv").read_bytes(), "RCSS", "Asia/Taipei")
    assert maxima(reports, "Asia/Taipei") == {("2026-05-04", "all_reports"): 25, ("2026-05-04", "routine_reports"): 25}


def test_a_hole_in_the_archive_is_missing_and_not_low(samples):
    reports = iem.parse((samples / "iem-asos/RCSS_2025-11-15_localtime_gap.csv").read_bytes(), "RCSS", "Asia/Taipei")
    assert (len(reports), maxima(reports, "Asia/Taipei")) == (1, {})
    whole = iem.parse(archive("2026-01-01"), "EGLC")
    assert maxima(whole, "UTC")
    assert not maxima(whole[~whole["time"].dt.hour.isin([13, 14])], "UTC")


def test_rebuilt_rows_are_dropped_and_the_k_is_restored(samples):
    reports = iem.parse((samples / "iem-asos/JFK_2025-01-01_utc_all_columns.csv").read_bytes(), "KJFK")
    assert reports["raw"].str.startswith("KJFK").all()
    assert set(reports.loc[reports["routine"], "time"].dt.minute) == {51}


def test_a_correction_replaces_its_report_even_downward():
    body = archive("2026-01-01", "EGLC,2026-01-01 14:30,EGLC 011430Z COR 21/05").replace(
        b"011430Z 9999 22", b"011430Z 9999 31"
    )
    assert set(maxima(iem.parse(body, "EGLC"), "UTC").values()) == {22}
    first = iem.parse(archive("2026-01-01").replace(b"011430Z 9999 22", b"011430Z 9999 26"), "EGLC")
    correction = first.iloc[[14]].assign(raw="EGLC 011430Z COR 21/05")
    for minutes, expected in ((20, 22), (24 * 60, 26)):
        late = correction.assign(available_at=correction["available_at"] + dt.timedelta(minutes=minutes))
        assert set(maxima(pd.concat([late, first], ignore_index=True), "UTC").values()) == {expected}


def december(*temperatures):
    """Half-hourly reports from midnight, with the last temperature kept up to the day's end."""
    values = [*temperatures, *[temperatures[-1]] * (48 - len(temperatures))]
    time = pd.date_range("2026-12-05", periods=48, freq="30min", tz="UTC")
    rows = {"station": "EGLC", "time": time, "available_at": time, "routine": True, "temperature_c": values}
    return pd.DataFrame(rows).astype({"temperature_c": float})


@pytest.mark.parametrize(
    ("temperatures", "high", "named"),
    [
        ([12] * 20 + [13, 41, 13], 13, [41]),
        ([12] * 20 + [41, 41, 13], 13, [41, 41]),
        ([-4] * 20 + [4, -4], -4, [4]),
        ([41, 12], 12, [41]),
        ([12] * 47 + [41], 12, [41]),
        ([20] * 24 + [22, 10], 22, []),
        ([2] * 24 + [14], 14, []),
    ],
    ids=["one", "two", "a lost sign", "the first", "the last", "a storm", "a chinook"],
)
def test_a_report_that_its_neighbours_contradict_is_set_aside_and_named(temperatures, high, named):
    reports = december(*temperatures)
    assert set(daily_maxima(reports, "Europe/London")["value_c"]) == {high}
    assert spikes(reports, STATIONS)["value_c"].tolist() == named


def test_a_wild_latest_report_is_not_the_days_high_so_far():
    reports, day = december(*[12] * 20, 41), np.array(["2026-12-05"], "datetime64[us]")
    seen = Reports.of(reports, "Europe/London").standing(day + np.timedelta64(610, "m"))
    assert seen.extreme(TMAX, day) == [41]
    assert seen[~seen.spikes()].extreme(TMAX, day) == [12]


@given(
    st.integers(-45, 45),
    st.booleans(),
    st.integers(0, 80),
    st.sampled_from(["cut", "drop a group", "repeat a group", "space", "=", "//"]),
)
def test_a_damaged_report_gives_its_temperature_or_none(celsius, with_remark, position, damage):
    """Damage that leaves another well-formed report, such as a changed digit, is for the neighbours to catch."""
    group = f"{'M' * (celsius < 0)}{abs(celsius):02d}/M50"
    remark = f" RMK AO2 T{int(celsius < 0)}{abs(celsius):02d}01500" * with_remark
    text = f"KLGA 080651Z 27011KT 1/2SM R04/2000FT OVC005 {group} A2992{remark}"
    groups, at = text.split(), position % len(text.split())
    damaged = {
        "cut": text[:position],
        "drop a group": " ".join(groups[:at] + groups[at + 1 :]),
        "repeat a group": " ".join(groups[: at + 1] + groups[at:]),
    }.get(damage, text[:position] + damage.replace("space", " ") + text[position:])
    value = temperature_c(damaged)
    assert np.isnan(value) or value == celsius, damaged


def test_a_speci_counts_until_the_rule_changes():
    days = pd.DataFrame({"station": "EGLC", "truth": "metar", "date": pd.to_datetime(["2026-10-22", "2026-10-23"])})
    tables = []
    for day in ("2026-10-22", "2026-10-23"):
        body = archive(day, f"EGLC,{day} 14:07,EGLC 011407Z 30/05").replace(b" 22/05", b" 29/05")
        reports = iem.parse(body, "EGLC")
        tables.append(daily_maxima(reports.assign(temperature_c=reports["raw"].map(temperature_c)), "Europe/London"))
    assert with_observed(days, pd.concat(tables).assign(station="EGLC"), STATIONS)["observed_c"].tolist() == [30, 29]


def test_a_reading_belongs_to_its_venues_day():
    readings = np.array(["2026-07-15T05:30", "2026-07-15T04:30"], "datetime64[us]")
    for standard_time, days in ((False, [15, 14]), (True, [14, 14])):
        assert (
            pd.DatetimeIndex(local_dates(readings, "America/Chicago", standard_time=standard_time)).day.tolist() == days
        )


def test_recorded_answers_agree_with_the_feed_and_with_python_metar(samples):
    for path in (samples / "aviationweather").glob("*.json"):
        for report in json.loads(path.read_bytes()):
            (row,) = aviationweather.parse([report], report["icaoId"]).itertuples()
            assert row.time.timestamp() == report["obsTime"] < row.available_at.timestamp()
            oracle = Metar.Metar(row.raw, month=row.time.month, year=2026, strict=False)
            assert temperature_c(row.raw) == report["temp"] == oracle.temp.value()


@pytest.mark.parametrize("icao", ["RJTT", "EGLC", "KLGA"])
def test_maxima_from_raw_reports_are_the_datasets_observations(shared, samples, icao):
    rows = pd.concat(
        pd.read_csv(path, usecols=["DATE", "REPORT_TYPE", "REM"]) for path in samples.glob(f"ncei-isd/{icao}*")
    )
    rows = rows[rows["REPORT_TYPE"].isin(["FM-15", "FM-16"])].dropna().reset_index()
    time = pd.to_datetime(rows["DATE"], utc=True)
    raw = rows["REM"].map(lambda text: re.sub(r"^.*?(METAR|SPECI)", r"\1", text).replace(";", " "))
    reports = pd.DataFrame({"time": time, "available_at": time, "routine": rows["REPORT_TYPE"] == "FM-15"})
    ours = daily_maxima(reports.assign(temperature_c=raw.map(temperature_c)), STATIONS[icao].timezone).query(
        "basis == 'all_reports'"
    )
    theirs = pd.read_csv(shared / "data/polymarket-2026/observations.csv.gz", parse_dates=["date"]).query(
        "station == @icao"
    )
    both = ours.merge(theirs, on="date")
    agreement = (whole_degrees(both["value_c"], both["unit"]) == both["tmax"]).mean()
    print(icao, len(both), agreement)
    assert len(both) > 550
    assert agreement >= 0.99


@pytest.mark.parametrize(
    ("icao", "unit", "day"), [("EGLC", "C", "2026-10-25"), ("KLGA", "F", "2026-03-08"), ("RJTT", "C", "2026-12-05")]
)
def test_fetched_maxima_are_right_on_long_short_and_recent_days(servers, data, icao, unit, day):
    fetch(servers, data, day, stations=[icao], sources=["metar"])
    rows = stored(data, schema.OBSERVATIONS).query("@day <= date <= @day")
    bounds = day_bounds(icao, dt.date.fromisoformat(day))
    assert set(zip(rows["target"], whole_degrees(rows["value_c"], unit), strict=True)) == {
        ("tmax", world.high(icao, *bounds, unit)),
        ("tmin", world.low(icao, *bounds, unit)),
    }
    assert stored(data, schema.REPORTS)["raw"].str.contains(icao).all()


def test_the_archive_stands_in_when_the_recent_feed_is_down(servers, data):
    servers.fail("/awc/", Answer(b"", 504))
    fetch(servers, data, "2026-12-05", sources=["metar"])
    assert len(stored(data, schema.OBSERVATIONS).query("'2026-12-05' <= date <= '2026-12-05'")) == 4


def test_an_answer_cut_at_400_reports_is_asked_again_in_halves(servers, feeds):
    reports = aviationweather.reports(feeds, "EGLC", servers.now() - dt.timedelta(days=12), servers.now())
    assert reports["time"].nunique() == 12 * 48
