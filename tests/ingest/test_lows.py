"""The day's low through the feeds and the store."""

import datetime as dt
import json
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from metar import Metar

from emos.core.settlement.metar import daily_extremes, temperature_c
from emos.core.stations import load_stations
from emos.core.targets import TMAX, TMIN
from emos.core.units import from_celsius, whole_degrees
from flows.workspace import Workspace
from ingest.forecasts import nbm_days, nbm_text
from ingest.markets import kalshi_events
from ingest.markets.events import conflict
from ingest.markets.gamma import parse_event
from ingest.markets.venues import VENUES, plan_books
from ingest.planning.checks import check_feeds
from ingest.planning.fetcher import Fetcher
from ingest.store import day_parts, schema
from ingest.store.daily import daily_values
from ingest.store.runs import Run
from ingest.store.variables import TEMPERATURE
from ingest.transport.jobs import Wanted
from tests.support.feeds import world
from tests.support.feeds.markets import DAY, day_bounds
from tests.support.feeds.server import Answer
from tests.support.feeds.united_states import LOW_SERIES, climate_low
from tests.support.fetching import fetch, stored
from tests.support.length import LONG

STATIONS = load_stations()


def fetch_markets(servers, codes, venue, *, history=True):
    """What a daily run asks of one venue. Returns its problems."""
    workspace, now = Workspace.at(), servers.now()
    stations = [STATIONS[icao] for icao in codes]
    wanted = Wanted(stations, now.date() - 90 * DAY, now.date(), now, workspace.settings, live=True)
    fetcher = Fetcher(workspace.store, STATIONS, wanted, [venue], servers.now)
    fetcher.run(fetcher.plan() * history + plan_books(VENUES[venue], wanted))
    return fetcher.problems


@pytest.mark.parametrize(
    ("city", "icao", "unit", "counts"),
    [("nyc", "KLGA", "F", "all_reports"), ("hong_kong", "HKO", "C", "daily_extract")],
)
def test_a_recorded_low_parses_and_is_refused_under_a_highs_name_or_rule(samples, city, icao, unit, counts):
    text = (samples / f"more/gamma_2026-06-10_lowest_{city}.json").read_text(encoding="utf-8")
    event = parse_event(json.loads(text))
    assert (event.target, event.icao, event.unit, event.counts, len(event.bins)) == (TMIN, icao, unit, counts, 11)
    assert conflict(event, "polymarket", [STATIONS[icao]]) is None
    assert len({token for one in event.bins for token in (one.token, one.no_token)}) == 22
    assert {one.tick for one in event.bins} == {0.01, 0.001}
    for own, other in [("lowest-temperature", "highest-temperature"), ("lowest temperature", "highest temperature")]:
        assert "rule" in parse_event(json.loads(text.replace(own, other))).reason


def test_kalshis_rule_must_be_on_the_target_that_its_ticker_names(samples):
    highs = (samples / "kalshi/2026-06_markets_KXHIGHTSFO_open.json").read_text(encoding="utf-8")

    def read(series, word):
        text = highs.replace("KXHIGHTSFO", series).replace("maximum temp", f"{word} temp")
        return kalshi_events.parse_events(json.loads(text)["markets"])[0]

    assert (read("KXLOWTSFO", "minimum").target, read("KXLOWTSFO", "minimum").icao) == (TMIN, "KSFO")
    assert "day's low" in read("KXLOWTSFO", "maximum").reason
    assert "day's high" in read("KXHIGHTSFO", "minimum").reason


def test_every_kalshi_station_has_its_series_of_lows():
    stations = STATIONS.select((), ["kalshi"])
    assert {VENUES["kalshi"].spelled(one.markets["kalshi"].slug, TMIN): one.icao for one in stations} == LOW_SERIES


@pytest.mark.parametrize("day", ["2026-03-30", "2026-07-01"], ids=["under one tag", "under their own tags"])
def test_the_lows_that_were_paid_are_the_lows_that_were_observed(servers, data, emos, day):
    servers.state |= {"listed": ["KMIA"], "lows": True}
    fetch(servers, data, day, stations=["KMIA"], sources=["polymarket", "kalshi", "metar", "cli"])
    date, results = dt.date.fromisoformat(day), stored(data, schema.RESULTS).set_index(["target", "venue"])
    assert len(results) == 4
    lows = {"polymarket": world.low("KMIA", *day_bounds("KMIA", date), "F"), "kalshi": climate_low("KMIA", date)}
    for venue, low in lows.items():
        assert results.loc["tmin", venue]["low"] <= low <= results.loc["tmin", venue]["high"]
    assert stored(data, schema.PRICES).groupby(["target", "venue"])["low"].nunique().tolist() == [6, 11] * 2
    both = json.loads(emos("status", "--target", "tmax", "--target", "tmin", "--json").out)["stations"]
    assert [(one["target"], one["results"], one["in_paying_bin"]) for one in both] == [("tmax", 2, 1), ("tmin", 2, 1)]
    assert [one["target"] for one in json.loads(emos("status", "--json").out)["stations"]] == ["tmax"]


@pytest.mark.parametrize("venue", VENUES)
def test_books_take_few_requests_and_a_city_without_lows_is_no_problem(servers, data, venue):
    servers.state |= {"listed": ["KMIA", "KAUS"], "lows": ["KMIA"]}
    assert fetch_markets(servers, ["KMIA", "KAUS"], venue, history=False) == []
    listed = set(stored(data, schema.CONTRACTS)[["station", "target"]].itertuples(index=False, name=None))
    assert listed == {("KAUS", "tmax"), ("KMIA", "tmax"), ("KMIA", "tmin")}
    assert len([request for request in servers.log if not request.one("cursor")]) == 4


def test_a_failing_listing_of_lows_does_not_cost_the_highs_books(servers, data):
    servers.state["listed"] = ["EGLC"]
    servers.fail("tag_id=104597", Answer({"events": "none"}))
    assert len(fetch_markets(servers, ["EGLC"], "polymarket", history=False)) == 1
    assert set(stored(data, schema.PRICES)["target"]) == {"tmax"}


def test_the_past_of_the_lows_follows_on_the_second_run_and_only_where_one_is_listed(servers, data):
    servers.configure(data, price_history_days=2)
    servers.state |= {"listed": ["EGLC", "LEMD"], "lows": ["EGLC"]}
    fetch_markets(servers, ["EGLC", "LEMD"], "polymarket", history=False)
    counts = []
    for _ in range(2):
        assert fetch_markets(servers, ["EGLC", "LEMD"], "polymarket") == []
        counts.append(stored(data, schema.RESULTS).groupby(["station", "target"]).size().to_dict())
    assert counts[0] == {("EGLC", "tmax"): 2, ("LEMD", "tmax"): 2}
    assert counts[1] == {("EGLC", "tmax"): 3, ("EGLC", "tmin"): 2, ("LEMD", "tmax"): 3}


def test_a_low_that_was_never_listed_is_not_asked_for_again(servers, data, capsys):
    servers.state["listed"] = ["EGLC"]
    fetch(servers, data, "2026-07-01", sources=["polymarket"])
    servers.log.clear()
    fetch(servers, data, "2026-07-01", sources=["polymarket"])
    assert servers.log == []
    assert "Skipped" not in capsys.readouterr().err


def test_the_check_asks_of_any_low_that_is_listed_and_claims_nothing_without_one(servers, feeds):
    servers.state["listed"] = ["EHAM", "EGLC"]
    found = check_feeds(feeds, STATIONS, [])
    assert (set(found.values()), "hko via Daily Extract" in found) == ({None}, True)
    assert not [name for name in found if "lows" in name]
    servers.state |= {"lows": ["EGLC", "KATL"], "settles_on": {"EGLC": "EGLL"}}
    found = check_feeds(feeds, STATIONS, [])
    assert found["kalshi via lows"] is None
    assert "london (low) on 2026-12-10 is left out: it settles on EGLL" in found["polymarket via lows"]


def hourly(temperatures):
    time = pd.date_range("2026-12-05", periods=len(temperatures), freq="h", tz="UTC")
    rows = {"time": time, "available_at": time, "routine": True, "temperature_c": np.array(temperatures, float)}
    return pd.DataFrame(rows)


@pytest.mark.parametrize(
    ("lost_hours", "found"),
    [([], {"tmax": 8, "tmin": 2}), ([3, 4], {"tmax": 8}), ([22, 23], {"tmax": 8}), ([13, 14], {"tmin": 2})],
)
def test_a_low_needs_the_night_and_the_evening_covered_and_may_come_last(lost_hours, found):
    reports = hourly([5] * 10 + [8] * 12 + [4, 2, 0]).drop(lost_hours)
    extremes = daily_extremes(reports, "UTC").query("basis == 'all_reports'")
    assert dict(zip(extremes["target"], extremes["value_c"], strict=True)) == found


def isd_reports(samples, icao):
    rows = pd.concat(
        pd.read_csv(path, usecols=["DATE", "REPORT_TYPE", "REM"]) for path in samples.glob(f"ncei-isd/{icao}*")
    )
    rows = rows[rows["REPORT_TYPE"].isin(["FM-15", "FM-16"])].dropna()
    raw = rows["REM"].map(lambda text: re.sub(r"^.*?(METAR|SPECI)", r"\1", text).replace(";", " "))
    return pd.DataFrame({"time": pd.to_datetime(rows["DATE"], utc=True), "raw": raw})


def pythons_reading(time, raw):
    read = Metar.Metar(raw, month=time.month, year=time.year, strict=False)
    return read.temp.value() if read.temp else np.nan


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", ["two-years", "ncei-isd"])
def test_lows_from_raw_reports_agree_with_python_metar(shared, samples, name):
    if name == "two-years":
        by_station = dict(
            list(pd.read_csv(shared / "data/two-years/reports.csv.gz", parse_dates=["time"]).groupby("station"))
        )
    else:
        by_station = {icao: isd_reports(samples, icao) for icao in ["KLGA", *["EGLC", "RJTT", "RKSI"] * LONG]}
    for icao, reports in by_station.items():
        reports = reports.sort_values("time", kind="stable").drop_duplicates("time", keep="last")
        reports = reports.iloc[: None if LONG else 1500].reset_index(drop=True)
        zone = STATIONS[icao].timezone
        read = reports.assign(
            available_at=reports["time"], routine=True, temperature_c=reports["raw"].map(temperature_c)
        )
        ours = daily_extremes(read, zone, [TMIN]).query("basis == 'all_reports'").set_index("date")["value_c"]
        days = reports["time"].dt.tz_convert(zone).dt.tz_localize(None).dt.normalize()
        theirs = pd.Series(map(pythons_reading, reports["time"], reports["raw"])).groupby(days).min()
        differ = ours.index[~np.isclose(ours, theirs[ours.index])]
        print(name, icao, f"{len(ours) - len(differ)} of {len(ours)} covered days agree, of {len(theirs)} days")
        for day in differ:
            print(day, ours[day], theirs[day])
        assert len(ours) > 0.8 * len(theirs)
        assert len(differ) <= 0.005 * len(ours)


def run_of(icao, celsius, init="2026-07-01T00", first_step=0):
    init_time, steps = np.datetime64(init, "us"), first_step + np.arange(len(celsius))
    return Run(icao, init_time, init_time, "", 1, steps, {TEMPERATURE: np.array(celsius, "float32")[:, None]})


def test_a_station_with_a_standard_time_truth_has_each_day_both_ways():
    """Miami's 2 July is 04z to 04z by the clock, and 05z to 05z by standard time."""
    celsius = np.full(60, 25.0)
    celsius[[28, 52]] = 20, 31
    days = daily_values("gfs", [run_of("KMIA", celsius)], STATIONS).query("date.dt.day == 2")
    found = days.set_index(["standard_time", "target"])["value_c"].to_dict()
    assert found == {(False, "tmax"): 25, (False, "tmin"): 20, (True, "tmax"): 31, (True, "tmin"): 25}
    assert not daily_values("gfs", [run_of("KLGA", celsius)], STATIONS)["standard_time"].any()


@pytest.mark.parametrize(("init", "standard_days"), [("2026-07-01T16", 0), ("2026-01-01T17", 1)])
def test_one_clock_day_of_a_run_gives_no_standard_day_that_it_only_touches(init, standard_days):
    days = daily_values("icon", [run_of("KMIA", [25] * 24, init, first_step=12)], STATIONS, [TMIN])
    assert days["standard_time"].tolist() == [False] + [True] * standard_days


@settings(max_examples=20)
@given(st.lists(st.integers(-300, 400), min_size=54, max_size=54))
def test_the_lows_and_falls_of_a_run_are_the_highs_and_rises_of_its_mirror(tenths):
    run, mirror = ([run_of("KMIA", sign * np.array(tenths) / 10)] for sign in (1, -1))
    lows, highs = daily_values("gfs", run, STATIONS, [TMIN]), daily_values("gfs", mirror, STATIONS, [TMAX])
    assert lows["value_c"].tolist() == (-highs["value_c"]).tolist()
    falls = day_parts.rises(run, STATIONS).query("target == 'tmin'")["value_c"]
    assert falls.tolist() == day_parts.rises(mirror, STATIONS).query("target == 'tmax'")["value_c"].tolist()
    assert len(falls) > 8
    assert falls.min() >= 0


def blend_lows(txn, tmp, icao="KLGA"):
    """Of a 12z run in January, whose columns begin at 00z. New York's day is from 05z to 05z."""
    rows = {"FHR": range(12, 12 + 3 * len(tmp), 3), "TXN": ["", "", "", "", txn], "TMP": tmp}
    lines = [f" {label} " + "".join(f"{cell:>3}" for cell in row) for label, row in rows.items()]
    text = "\n".join([f" {icao}    NBM V5.0 NBS GUIDANCE    1/01/2026  1200 UTC", *lines])
    lows = nbm_days.lows(nbm_text.parse_bulletin(text.encode(), [icao]), STATIONS[icao])
    assert (lows["date"] == "2026-01-02").all()
    return from_celsius(lows["value_c"], "F").round(6).tolist()


@pytest.mark.parametrize(
    ("txn", "tmp", "lows"),
    [
        (30, [40, 37, 34, 32, 31, 36, 42, 43, 40, 38, 35], [30]),
        (30, [40, 37, 34, 32, 31, 36, 36, 30, 26, 23, 20], [21]),
        (19, [20, 23, 26, 29, 32, 36, 42, 43, 40, 38, 35], [24]),
        (30, [40, 37, 34, 32, 31, 36, 42, 43, 40, 38], []),
        (30, [40, 37, 34, 32, 31, 36, 42, -99, 40, 38, 35], []),
        (-99, [40, 37, 34, 32, 31, 36, 42, 43, 40, 38, 35], []),
    ],
    ids=["at dawn", "behind an evening front", "the evening before was colder", "too short", "a gap", "no minimum"],
)
def test_the_blends_night_becomes_the_days_low(txn, tmp, lows):
    assert blend_lows(txn, tmp) == lows


def test_the_recorded_bulletins_lows(samples):
    values = nbm_text.parse_bulletin((samples / "nbm/NBS_12Z.txt").read_bytes(), ["KDSM"])
    lows = nbm_days.lows(values, STATIONS["KMDW"].model_copy(update={"icao": "KDSM"}))
    assert lows["date"].astype(str).tolist() == ["2021-04-08", "2021-04-09"] * 2
    assert whole_degrees(lows["value_c"], "F").tolist() == [49, 47] * 2
    assert lows["standard_time"].tolist() == [False, False, True, True]


def test_remove_takes_lows_and_contracts_but_fills_only_by_name(servers, data, emos):
    servers.state |= {"listed": ["EGLC"], "lows": True}
    fetch_markets(servers, ["EGLC"], "polymarket", history=False)
    fetch(servers, data, "2026-12-08", sources=["polymarket"])
    bought = {"side": "yes", "shares": 5.0, "fee": 0.0, "repeat": 0}
    fills = stored(data, schema.PRICES).drop_duplicates("target").assign(**bought)
    Workspace.at().store.write("Buy", lambda transaction: transaction.upsert(schema.FILLS, fills))
    for options in (["--source", "polymarket"], ["--station", "EGLC"], ["--from", "2026-01-01"]):
        assert "fills" not in emos("remove", *options, "--yes", "--json").json["removed"]
    assert all(stored(data, table).empty for table in (schema.PRICES, schema.CONTRACTS, schema.FETCHED))
    assert emos("remove", "--source", "fills", "--station", "RJTT", "--yes", "--json").json["removed"] == {}
    assert emos("remove", "--source", "fills", "--yes", "--json").json["removed"] == {"fills": 2}
