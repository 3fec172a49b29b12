"""Which of IEM's unlabelled reports are routine."""

import datetime as dt

import pandas as pd
import pytest

from emos.core.units import whole_degrees
from ingest.observations import iem
from ingest.store import schema
from tests.support.feeds import world
from tests.support.feeds.markets import day_bounds
from tests.support.fetching import fetch, stored


def routine_times(icao, times):
    rows = [f"{icao},{time:%Y-%m-%d %H:%M},{icao} {time:%d%H%M}Z 20/05\n" for time in times]
    reports = iem.parse("".join(["station,valid,metar\n", *rows]).encode(), icao)
    return set(reports.loc[reports["routine"], "time"])


def test_mexico_citys_days_are_not_lost_to_its_drifting_minute(servers, data):
    fetch(servers, data, "2026-11-05", stations=["MMMX"], sources=["metar"])
    high, low = stored(data, schema.OBSERVATIONS).query("basis == 'routine_reports' and date.dt.day == 5")["value_c"]
    bounds = day_bounds("MMMX", dt.date(2026, 11, 5))
    assert whole_degrees([high, low], "C").tolist() == [
        world.high("MMMX", *bounds, "C"),
        world.low("MMMX", *bounds, "C"),
    ]


@pytest.mark.parametrize("minutes", [(41, 43, 45, 47, 43), (58, 61, 59, 62, 60), (45,)])
def test_each_hour_has_one_routine_report_and_specials_stay_special(minutes):
    hours = pd.date_range("2026-11-02", periods=72, freq="h", tz="UTC")
    routine = [hour + pd.Timedelta(minutes=minutes[n % len(minutes)]) for n, hour in enumerate(hours)]
    specials = [routine[5] + pd.Timedelta(minutes=25), routine[30] - pd.Timedelta(minutes=5)]
    assert routine_times("MMMX", specials + routine) == set(routine)


@pytest.mark.parametrize("icao", ["KLGA", "RJTT", "EGLC"])
def test_the_inferred_label_agrees_with_real_labels(samples, icao):
    rows = pd.read_csv(samples / f"ncei-isd/{icao}_2024.csv.gz", usecols=["DATE", "REPORT_TYPE"])
    rows = rows[rows["REPORT_TYPE"].isin(["FM-15", "FM-16"])].drop_duplicates("DATE")
    times = pd.to_datetime(rows["DATE"], utc=True)
    agreement = (times.isin(routine_times(icao, times)) == (rows["REPORT_TYPE"] == "FM-15")).mean()
    print(icao, len(rows), agreement)
    assert agreement > 0.99
