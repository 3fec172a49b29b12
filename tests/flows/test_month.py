"""A simulated month under the default schedule. Without LONG_TESTS, a few of its first hours."""

import json

import pandas as pd
import pytest

from ingest.store import schema
from tests.support.feeds import Servers
from tests.support.fetching import fetch, stored
from tests.support.length import LONG
from tests.support.month import (
    HOUR,
    START,
    STATIONS,
    TOKEN,
    Trouble,
    alert_address,
    live_through,
    messages,
    whole_month,
)

# ICON's runs come at 5, 11, 17 and 23, and Kalshi lists tomorrow at 15.
FIRST_HOURS = {
    12: Trouble(down="/alerts/"),
    13: Trouble(),
    15: Trouble(killed_before="issue"),
    16: Trouble(),
    17: Trouble(down="/kalshi/"),
    72: Trouble(down="dwd_icon"),
}


def store_bytes(data):
    return sum(file.stat().st_size for file in (data / "store").rglob("*"))


@pytest.fixture(scope="module")
def month(tmp_path_factory):
    data, servers = tmp_path_factory.mktemp("month"), Servers(START)
    try:
        servers.configure(data, sources=["icon"], retries=0, notify=[alert_address(servers)])
        servers.state |= {"listed": STATIONS, "metered": True}
        fetch(servers, data, "2026-11-06", "2026-11-29", ["EGLC"], ["polymarket"])
        lived = live_through(servers, data, whole_month() if LONG else FIRST_HOURS)
    finally:
        servers.close()
    print(f"{len(stored(data, schema.ISSUED)):,} forecasts in {store_bytes(data) / 1e6:.1f} MB", servers.counted)
    return data, servers, lived


def test_both_venues_events_are_judged_once_each_on_the_last_forecast_of_the_day_before(month):
    data, _, lived = month
    assert not lived.failures
    bins = pd.read_csv(data / "reports/issued/bins.csv")
    assert (bins.groupby(["venue", "date"])["won"].sum() == 1).all()
    events = bins.drop_duplicates(["venue", "date"])["venue"].value_counts()
    assert min(events["kalshi"], events["polymarket"]) >= (25 if LONG else 1)
    assert json.loads((data / "reports/issued/report.json").read_bytes())["pooled"]["events"] == events.sum()

    judged = pd.read_csv(data / "reports/issued/forecasts.csv").groupby(["station", "date"])["decided_at"].max()
    last = stored(data, schema.ISSUED).query("lead == 1").groupby(["station", "date"])["decided_at"].max()
    assert pd.to_datetime(judged).tolist() == last.tolist()


def test_no_quota_is_passed_and_a_look_asks_for_no_history(month):
    _, _, lived = month
    assert not [one.text for requests in lived.requests.values() for one in requests if one.status == 429]
    quiet = lived.requests[13]
    assert {one.feed for one in quiet} - {"alerts"} == {"open-meteo", "awc", "gamma", "clob", "kalshi"}
    assert not [one.text for one in quiet if "history" in one.text or "candlesticks" in one.text]


def test_a_station_is_issued_again_only_for_news_and_never_against_old_quotes(month):
    data, _, _ = month
    issued = stored(data, schema.ISSUED).assign(hour=lambda rows: (rows["decided_at"] - START) // HOUR)
    hours = issued.query("12 < hour < 18").groupby("station")["hour"].agg(set).to_dict()
    assert hours == {"EGLC": {17}, "KNYC": {15, 17} if LONG else {16}}
    assert stored(data, schema.BOOKS).query("venue == 'polymarket'")["time"].nunique() >= (600 if LONG else 6)


def test_the_paper_trader_never_takes_more_of_an_offer_than_it_held(month):
    trades = stored(month[0], schema.TRADES).eval("shares = stake / cost")
    taken = trades.groupby(["trader", "venue", "station", "date", "low", "side", "cost"])["shares"].sum()
    assert 0 < taken.max() < 150.5


def test_each_alert_is_sent_once_and_its_address_is_kept_nowhere(month):
    data, servers, lived = month
    lines = [line for text in messages(servers) for line in text.splitlines() if line.startswith(("Buy", "Stale"))]
    subjects = [(line.split()[2], line.partition(": ")[2]) for line in lines]
    assert len(subjects) == len(set(subjects))
    assert sum(line.startswith("Stale: no run of icon") for line in lines) == 1
    assert any(line.startswith("Buy") for line in lines)
    assert "was not sent" in lived.said
    assert TOKEN not in lived.said
    kept = [path for path in data.rglob("*") if path.is_file() and TOKEN.encode() in path.read_bytes()]
    assert kept == [data / "settings.yaml"]
