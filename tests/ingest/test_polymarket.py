import datetime as dt
import json
from collections import Counter
from dataclasses import replace
from math import inf

import pytest
from hypothesis import given
from hypothesis import strategies as st

from emos.core.stations import load_stations
from ingest.markets import polymarket
from ingest.markets.events import Event, conflict
from ingest.markets.gamma import parse_event, parse_label
from ingest.markets.venues import VENUES, plan_books
from ingest.planning.fetcher import Fetcher
from ingest.store import Store, schema
from ingest.transport.http import FeedError
from ingest.transport.jobs import Wanted
from tests.support.feeds.server import Answer
from tests.support.fetching import daily, fetch, stored

STATIONS = load_stations()
DAY = dt.date(2026, 12, 10)


def recorded(samples, name):
    content = json.loads((samples / name).read_bytes())
    return content[0] if isinstance(content, list) and len(content) == 1 else content


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        ("-6°C or below", (-inf, -6, "C")),
        ("-5°C", (-5, -5, "C")),
        ("62-63°F", (62, 63, "F")),
        ("62–63°F", (62, 63, "F")),
        ("-4--3°F", (-4, -3, "F")),
        ("29°C or higher", (29, inf, "C")),
    ],
)
def test_a_label_keeps_its_sign(label, expected):
    assert parse_label(label) == expected


@given(st.integers(-60, 130), st.integers(1, 3), st.text("0123456789-−°CF or below", max_size=16))
def test_any_range_reads_back_and_other_text_is_a_bin_or_refused(low, width, junk):
    assert parse_label(f"{low}-{low + width}°F") == (low, low + width, "F")
    try:
        first, last, _ = parse_label(junk)
    except ValueError as error:
        assert "unknown" in str(error)
    else:
        assert first <= last


def test_every_recorded_event_parses_or_is_skipped_for_a_reason(samples):
    events = recorded(samples, "gamma/2026-06-10_events_tag104596_offset100.json")
    events += [recorded(samples, path) for path in samples.glob("gamma/2026-*_event_*")]
    wrapped = [one["market"] for one in recorded(samples, "gamma/2026-03_resolved_six_events.wrapped.json")]
    events += [one | {"markets": one["componentMarkets"]} for one in wrapped]
    outcomes = Counter()
    for event in map(parse_event, events):
        if isinstance(event, Event):
            listed = [
                one
                for one in STATIONS.values()
                if "polymarket" in one.markets and one.markets["polymarket"].slug == event.slug
            ]
            assert conflict(event, "polymarket", listed) is None
        outcomes["parsed" if isinstance(event, Event) else f"{event.slug}: {event.reason}"] += 1
    assert outcomes == {
        "parsed": 46,
        "taipei: its resolution source is unknown, and may not be an airport's METARs": 1,
        "qingdao: the wording of its rule is unknown": 1,
    }


def test_a_resolved_event_has_its_one_winner(samples):
    event = parse_event(recorded(samples, "gamma/2026-06-10_event_nyc_jun9_resolved.json"))
    assert (event.icao, event.unit, event.winner.low, event.winner.high) == ("KLGA", "F", 80, 81)
    assert parse_event(recorded(samples, "gamma/2026-06-10_event_nyc_jun11_open.json")).winner is None


def test_the_current_rule_and_negative_bins_are_understood(samples):
    event = recorded(samples, "gamma/2026-11-08_event_qingdao_without_markets.json")
    market = recorded(samples, "gamma/2026-11-08_market_qingdao_13c_open.json")
    markets = [market | {"groupItemTitle": title} for title in ("13°C", "14°C or higher", "12°C or below")]
    parsed = parse_event(event | {"markets": markets})
    assert (parsed.icao, parsed.counts, [one.low for one in parsed.bins]) == ("ZSQD", "routine_reports", [-inf, 13, 14])
    assert "every degree" in parse_event(event | {"markets": markets[:2]}).reason
    trial = recorded(samples, "gamma/2026-11-08_market_v2_trial_threshold.excerpt.json")
    assert "trial" in parse_event(trial).reason
    negative = recorded(samples, "gamma/2026-11-25_markets_negative_bins.excerpt.json")["markets"]
    assert [parse_label(one["groupItemTitle"])[:2] for one in negative[:2]] == [(-inf, -8), (-7, -7)]


def test_every_recorded_slug_names_its_city_and_day(samples):
    slugs = [url.rpartition("/")[2] for url in recorded(samples, "gamma/event_urls_2025-01_to_2026-04.json")]
    unread = [slug for slug in slugs if parse_event({"slug": slug, "endDate": "2025-06-30"}).date is None]
    assert unread == []


def test_recorded_books_and_histories(samples):
    book = polymarket.parse_book(recorded(samples, "polymarket-book/2026-06-10_book_nyc_jun11_94-95f.json"))
    assert book.asks[0] == (0.36, 13.4)
    assert book.bids[-1][0] < book.bids[0][0] < 0.36
    legacy = polymarket.parse_legacy_history(
        recorded(samples, "polymarket-prices/2026-06-10_clob_nyc_jun9_80-81f_winner.json")
    )
    assert (legacy[0].time.timestamp(), legacy[0].price) == (1780885203, 0.245)
    newer = polymarket.parse_newer_history(
        recorded(samples, "polymarket-prices/2026-11-08_dataapi_v2_interval_max.json")
    )
    assert [quote.time.timestamp() for quote in (newer[0], newer[-1])] == [1793923200 + 43200, 1794120749]


def test_130_events_come_in_two_requests_and_a_repeated_cursor_is_an_error(servers, feeds):
    servers.state["events"] = [{"id": number} for number in range(130)]
    assert len(list(polymarket.listing(feeds, DAY, DAY, False))) == 130
    assert len(servers.log) == 2
    servers.fail("gamma", Answer({"events": [], "next_cursor": "7"}))
    with pytest.raises(FeedError, match="repeated its cursor"):
        polymarket.listing(feeds, DAY, DAY, False)


def books(feeds, *codes):
    wanted = Wanted([STATIONS[icao] for icao in codes], DAY, DAY, feeds.clock(), feeds.settings, live=True)
    return plan_books(VENUES["polymarket"], wanted)[0].run(feeds)


def test_a_market_on_another_airport_or_rule_is_reported_and_left_out(servers, feeds):
    servers.state["settles_on"] = {"KDAL": "KDFW"}
    batch = books(feeds, "KDAL", "EGLC")
    assert set(batch.rows["prices"][0]["station"]) == {"EGLC"}
    assert "dallas on 2026-12-10 is left out: it settles on KDFW, but stations.yaml has KDAL" in batch.problems[0]
    servers.state["routine_from"] = dt.date(2030, 1, 1)
    assert "it counts all_reports in °C, but stations.yaml has routine_reports" in books(feeds, "EGLC").problems[0]


@pytest.mark.parametrize(("venue", "icao"), [("polymarket", "EGLC"), ("kalshi", "KNYC")])
def test_a_slug_typed_in_another_letter_case_finds_its_market(feeds, tmp_path, venue, icao):
    typed = tmp_path / "stations.yaml"
    typed.write_text(json.dumps({icao: {"markets": {venue: {"slug": STATIONS[icao].markets[venue].slug.title()}}}}))
    wanted = Wanted([load_stations(typed)[icao]], DAY, DAY, feeds.clock(), feeds.settings, live=True)
    assert set(plan_books(VENUES[venue], wanted)[0].run(feeds).rows["prices"][0]["station"]) == {icao}


def test_denver_settles_on_its_international_airport_since_the_rule_changed(servers, feeds):
    servers.state["settles_on"] = {"KBKF": "KDEN"}
    batch = books(feeds, "KDEN")
    assert (set(batch.rows["prices"][0]["station"]), batch.problems) == ({"KDEN"}, [])
    old = books(replace(feeds, stations=STATIONS), "KBKF")
    assert set(old.rows["prices"][0]["station"]) == {"KDEN"}
    assert "add --station KDEN" in old.problems[0]


def test_a_market_follows_the_known_station_that_its_text_names(servers, data, capsys):
    servers.configure(data, sources=["icon"], price_history_days=3)
    servers.state |= {"settles_on": {"KDAL": "KDFW"}, "listed": ["KDAL"]}
    daily(servers, data, ["KDAL"])
    for table in (schema.PRICES, schema.RESULTS):
        assert set(stored(data, table)["station"]) == {"KDFW"}
    assert stored(data, schema.ISSUED_BINS)["p_market"].isna().all()
    (note,) = [line for line in capsys.readouterr().err.splitlines() if "KDFW" in line]
    assert note.startswith("Note: polymarket's dallas on 2026-12-07 settles on KDFW")
    assert "{slug: dallas, rules: [{from: 2026-12-07, unit: F, counts: routine_reports}]}" in note


def test_a_market_never_displaces_another_stations_own(servers, feeds):
    servers.state["settles_on"] = {"KDAL": "KHOU"}
    batch = books(replace(feeds, stations=STATIONS), "KDAL")
    assert not batch.rows
    assert "KHOU, which has a market of its own" in batch.problems[0]


def test_a_v2_events_twelfth_market_is_ignored(feeds):
    assert set(books(feeds, "EGLC").rows["prices"][0].groupby("date").size()) == {11}


def test_the_recorded_twelfth_market_is_ignored_and_the_recorded_terms_are_read(samples):
    event = recorded(samples, "gamma/2026-11-08_event_qingdao_without_markets.json")
    market = recorded(samples, "gamma/2026-11-08_market_qingdao_13c_open.json")
    markets = [market | {"groupItemTitle": title} for title in ("13°C or below", "14°C or higher")]
    other = recorded(samples, "more/gamma_2026-11-08_v2_trial_unavailable_bin.excerpt.json")
    parsed = parse_event(event | {"markets": [other, *markets]})
    assert [(one.fee_rate, one.min_shares) for one in parsed.bins] == [(0.05, 5)] * 2


def test_each_station_without_an_event_is_named(servers, feeds):
    servers.state |= {"listed": ["EGLC", "RJTT"], "slugs": {"RJTT": "tokyo-haneda"}}
    seoul, tokyo = books(feeds, "EGLC", "RKSI", "RJTT", "LFPG").problems
    assert "no event is listed for RKSI" in seoul
    assert "RJTT in the coming days under the slug tokyo, but tokyo-haneda settles there" in tokyo


def test_the_fee_and_the_least_order_are_saved_with_the_book_and_not_with_history(servers, data):
    servers.configure(data, sources=["icon"], price_history_days=1)
    servers.state["fee_rate"] = 0.03
    daily(servers, data)
    prices = stored(data, schema.PRICES)
    is_book = prices["time"] == servers.now()
    assert prices.loc[is_book, ["fee_rate", "min_shares"]].drop_duplicates().to_numpy().tolist() == [[0.03, 5]]
    assert prices.loc[~is_book, "fee_rate"].isna().unique().tolist() == [True]


@pytest.mark.parametrize(("venue", "no_suffix", "ticks"), [("polymarket", "0", {0.01, 0.001}), ("kalshi", "", {0.01})])
def test_each_bin_with_a_book_has_its_contract_which_is_written_once(feeds, data, venue, no_suffix, ticks):
    store, marks = Store(data / "store"), []
    wanted = Wanted([STATIONS["KMIA"]], DAY, DAY, feeds.clock(), feeds.settings, live=True)
    for _ in range(2):
        Fetcher(store, STATIONS, wanted, [venue], feeds.clock).run(plan_books(VENUES[venue], wanted))
        marks.append(store.read(lambda snapshot: snapshot.mark(schema.CONTRACTS)))
    contracts, key = stored(data, schema.CONTRACTS), list(schema.CONTRACTS.key)
    assert contracts[key].equals(stored(data, schema.PRICES)[key])
    assert contracts["yes_id"].is_unique
    assert (contracts["no_id"] == contracts["yes_id"] + no_suffix).all()
    assert set(contracts["tick"]) == ticks
    assert marks[0] == marks[1]


def test_one_malformed_book_does_not_lose_the_others(servers, feeds):
    servers.fail("/books", lambda right: Answer([right.body[0] | {"asks": [{"price": "7"}]}, *right.body[1:]]))
    batch = books(feeds, "EGLC")
    assert batch.rows["prices"][0]["price"].isna().sum() == len(batch.problems) == 1


def test_an_empty_book_has_no_price(servers, feeds):
    servers.fail("/books", lambda right: Answer([book | {"bids": [], "asks": []} for book in right.body]))
    assert books(feeds, "EGLC").rows["prices"][0]["price"].isna().all()


@pytest.mark.parametrize(("day", "service"), [("2026-07-01", "clob/prices-history"), ("2026-12-01", "data-api")])
def test_history_comes_from_whichever_service_has_it(servers, data, day, service):
    servers.state["page"] = 100
    fetch(servers, data, day, sources=["polymarket"])
    assert servers.asked(service)
    assert stored(data, schema.PRICES).groupby("time")["price"].sum().between(0.99, 1.03).all()
    assert len(stored(data, schema.RESULTS)) == 1


def test_an_empty_history_is_a_missing_price(servers, data):
    servers.fail("clob/prices-history", Answer({"history": []}))
    fetch(servers, data, "2026-07-01", sources=["polymarket"])
    servers.fail("data-api", Answer({"data": [], "pagination": {"has_more": False}}))
    fetch(servers, data, "2026-07-02", sources=["polymarket"])
    assert set(stored(data, schema.PRICES)["date"].astype(str)) == {"2026-07-01"}
    assert len(stored(data, schema.RESULTS)) == 2
