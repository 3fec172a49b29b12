import csv
import datetime as dt

import pytest

from emos.core.errors import InputError
from emos.core.stations import load_stations
from flows.workspace import Workspace

COUNTS = {
    "hko_daily_extract": "daily_extract",
    "wunderground": "all_reports",
    "noaa_wrh_timeseries": "all_reports",
    "awc_routine_metar": "routine_reports",
}
NEW = "EDDH:\n  city: Hamburg\n  latitude: 53.63\n  longitude: 9.99\n  elevation_m: 16\n  timezone: Europe/Berlin\n"


def test_every_market_station_is_listed_with_its_dated_rules(shared):
    stations = load_stations()
    with (shared / "feeds/stations.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["lat"]]
    assert len(rows) > 140
    for row in rows:
        station = stations[row["icao"] or "HKO"]
        assert (station.timezone, station.latitude) == (row["timezone"], float(row["lat"]))
        for date in filter(None, (row["valid_from"], row["valid_to"])):
            rule = station.markets[row["venue"]].rule_on(dt.date.fromisoformat(date))
            assert (rule.unit, rule.counts) == (row["unit"], COUNTS.get(row["resolution_source"], "climate_report"))


def test_fourteen_cities_are_fetched_by_default():
    fetched = {station.city for station in load_stations().values() if station.fetch}
    assert len(fetched) == 14
    assert fetched >= {"Seoul", "Tokyo", "London", "Madrid"}


@pytest.mark.parametrize(("name", "codes"), [("eglc", {"EGLC"}), ("SÃO PAULO", {"SBGR"}), ("paris", {"LFPB", "LFPG"})])
def test_a_station_is_found_by_code_or_city(name, codes):
    assert {station.icao for station in load_stations().named(name)} == codes


def test_all_is_every_station_whose_market_has_not_ended(data):
    (data / "stations.yaml").write_text(NEW)

    def codes(*names, venues=(), since=dt.date(2026, 12, 1)):
        return {station.icao for station in Workspace.at().fetched_stations(names, venues, since)}

    assert codes("All") >= {"EGLC", "HKO", "KNYC", "LFPB"}
    assert not codes("all") & {"EDDH", "LFPG", "VHHH"}
    assert codes("all", since=dt.date(2026, 4, 1)) >= {"LFPG"}
    assert codes("all", "hamburg") == codes("all") | {"EDDH"}
    assert (len(codes("all", venues=["polymarket"])), len(codes("all", venues=["kalshi"]))) == (49, 24)
    with pytest.raises(InputError, match="Unknown venue"):
        codes("all", venues=["kalsh"])


def test_a_users_file_adds_and_overrides(data):
    (data / "stations.yaml").write_text(NEW + "rksi:\n  Fetch: no\n", encoding="utf-16")
    stations = load_stations(data / "stations.yaml")
    assert stations["EDDH"].city == "Hamburg"
    assert (stations["RKSI"].fetch, stations["RKSI"].city) == (False, "Seoul")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (NEW.replace("53.63", "153"), "entry EDDH, field latitude"),
        (NEW.replace("Berlin", "Hamburg"), "entry EDDH, field timezone"),
        (NEW.replace("city", "town"), "field town: no such field"),
        (NEW + NEW, "line 7: EDDH appears twice"),
        ("EGLC:\n", "entry EGLC"),
        ("EGLC:\n\tcity: x", "not valid YAML"),
        ("EGLC: {markets: {polymarket: {rules: [{unit: K, counts: all_reports}]}}}", "polymarket.rules.1.unit"),
        ("EGLC: {markets: {polymarket: {rules: [&r {unit: C, counts: all_reports}, *r]}}}", "overlap"),
        ("a: " + "[" * 100 + "]" * 100, "nested"),
        ("a: &a [*a]", "refers to itself"),
    ],
)
def test_a_mistake_is_named(data, text, words):
    (data / "stations.yaml").write_text(text)
    with pytest.raises(InputError, match=words):
        load_stations(data / "stations.yaml")
