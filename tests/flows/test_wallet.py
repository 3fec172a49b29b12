"""Reading a public wallet into fills."""

import datetime as dt
import json

import pandas as pd
import pytest

from flows.workspace import Workspace
from ingest.store import schema
from tests.support.feeds.wallet import WalletServers

ADDRESS = "0x" + "ab" * 20
NOW = dt.datetime(2026, 12, 10, tzinfo=dt.UTC)
THEN = dt.datetime(2026, 6, 9, 12, tzinfo=dt.UTC)
SLUG = "highest-temperature-in-london-on-june-10-2026"
EVENT = {
    "slug": SLUG,
    "description": "The highest temperature recorded, from https://www.wunderground.com/history/daily/gb/london/EGLC.",
    "markets": [
        {"groupItemTitle": title, "outcomes": '["Yes", "No"]', "clobTokenIds": json.dumps([f"{n}1", f"{n}2"])}
        for n, title in enumerate(("17°C or below", "18°C", "19°C or higher"), 1)
    ],
}


@pytest.fixture
def wallet(data):
    started = WalletServers(NOW, page=2)
    started.configure(data)
    started.events[SLUG] = EVENT
    yield started
    started.close()


def trade(token, side, size, price, hours=0, *, maker=False, slug=SLUG):
    row = {"proxy_wallet": ADDRESS, "token_id": token, "side": side, "size": size, "price": price, "maker": maker}
    return row | {
        "timestamp": int(THEN.timestamp()) + 3600 * hours,
        "transaction_hash": f"0x{hours}",
        "event_slug": slug,
    }


def test_a_wallet_becomes_fills_once_however_often_it_is_read(wallet, emos):
    wallet.trades = [
        *[trade("21", "BUY", 10, 0.4)] * 2,
        trade("21", "SELL", 5, 0.6, 1, maker=True),
        trade("32", "BUY", 20, 0.9, 2, maker=True),
        trade("7", "BUY", 99, 0.5, slug="who-wins-the-cup"),
        trade("8", "BUY", 99, 0.5, slug="highest-temperature-in-../gone"),
    ]
    outcome = emos("positions", "--address", ADDRESS, "--json")
    assert all(words in outcome.err for words in ("4 of them new", "Ignored: 1 trade", "no longer lists"))
    yes, no = outcome.json["positions"]
    cost = 0.4 + 0.05 * 0.4 * 0.6
    assert [yes[name] for name in ("low", "shares", "stake", "realised")] == pytest.approx(
        [18, 15, 15 * cost, 5 * (0.6 - cost)]
    )
    assert (no["bin"], no["side"], no["stake"], no["fees"]) == ("≥19°C", "no", 18, 0)
    net = 5 * 0.6 - 20 * cost - 18
    assert [one["profit"] for one in outcome.json["outcomes"][0]["bins"]] == pytest.approx([net + 20, net + 35, net])
    assert "have no result yet" in outcome.json["notes"][0]

    wallet.trades.append(trade("32", "SELL", 20, 0.95, 3, maker=True))
    again = emos("positions", "--address", ADDRESS, "--json")
    assert "5 fills on temperatures, 1 of them new" in again.err
    assert (again.json["positions"], again.json["closed"][0]["profit"]) == ([yes], pytest.approx(1))


def import_fill(emos, folder, row):
    file = folder / "fills.csv"
    file.write_text(f"station,date,unit,venue,low,high,side,shares,price,time,fee\nEGLC,2026-06-10,C,{row}\n")
    return emos("import", file)


def shares_held(emos):
    return sum(one["shares"] for one in emos("positions", "--json").json["positions"])


@pytest.mark.parametrize("file_first", [True, False])
@pytest.mark.parametrize(
    ("row", "shares"),
    [
        ("polymarket,,17,yes,10,0.4,2026-06-09T12:00Z,", 15),
        ("polymarket,,17,yes,10,0.4,2026-06-09T12:00Z,0.12", 15),
        ("polymarket,,17,yes,-3,0.5,2026-06-09T14:00Z,", 12),
        ("polymarket,,17,yes,7,0.4,2026-06-08T11:00Z,", 22),
        ("polymarket,18,18,yes,7,0.4,2026-06-09T12:00Z,", 22),
        ("kalshi,,17,yes,7,0.4,2026-06-09T12:00Z,", 22),
    ],
)
def test_a_file_and_a_wallet_add_up_with_each_trade_once(wallet, emos, tmp_path, file_first, row, shares):
    wallet.trades = [trade("11", "BUY", 10, 0.4), trade("11", "BUY", 5, 0.41, 1)]
    steps = [lambda: import_fill(emos, tmp_path, row), lambda: emos("positions", "--address", ADDRESS)]
    assert [step().code for step in (steps if file_first else steps[::-1])] == [0, 0]
    assert shares_held(emos) == shares


def test_a_ticket_that_the_wallet_has_in_other_pieces_never_counts_twice(wallet, emos, tmp_path):
    wallet.trades = [trade("11", "BUY", 10, 0.4), trade("11", "BUY", 5, 0.41)]
    ticket = "polymarket,,17,yes,15,0.403,2026-06-09T12:05Z,"
    assert import_fill(emos, tmp_path, ticket).code == 0
    assert emos("positions", "--address", ADDRESS).refused("count twice", "15 yes on EGLC ≤17°C", "12:05:00", "--undo")
    assert shares_held(emos) == 15

    assert emos("import", "--undo").code == 0
    assert emos("positions", "--address", ADDRESS).code == 0
    assert import_fill(emos, tmp_path, ticket).refused("count twice", "--address")
    assert shares_held(emos) == 15


def test_a_recorded_low_is_read_as_a_low(wallet, emos, samples):
    event = json.loads((samples / "more/gamma_2026-06-10_lowest_nyc.json").read_bytes())
    wallet.events[event["slug"]] = event
    wallet.trades = [trade(json.loads(event["markets"][3]["clobTokenIds"])[1], "BUY", 10, 0.4, slug=event["slug"])]
    (held,) = emos("positions", "--address", ADDRESS, "--json").json["positions"]
    assert (held["station"], held["target"], held["side"]) == ("KLGA", "tmin", "no")
    assert held["bin"].replace(" to ", "-") == event["markets"][3]["groupItemTitle"]


def test_a_known_token_needs_no_event(wallet, emos):
    where = {
        "venue": "polymarket",
        "station": "EGLC",
        "target": "tmin",
        "date": pd.Timestamp("2026-06-10"),
        "unit": "C",
    }
    known = pd.DataFrame([where | {"low": 9.0, "high": 9.0, "yes_id": "5", "no_id": "6", "tick": 0.01}])
    Workspace.at().store.write("List", lambda change: change.upsert(schema.CONTRACTS, known))
    wallet.trades = [trade("6", "BUY", 10, 0.4, slug=None)]
    (held,) = emos("positions", "--address", ADDRESS, "--json").json["positions"]
    assert (held["target"], held["side"], wallet.asked("gamma")) == ("tmin", "no", [])
    assert emos("positions", "--target", "tmax", "--json").json["positions"] == []


def test_a_key_is_neither_sent_nor_shown_and_a_bad_answer_stores_nothing(wallet, emos):
    key = "0x" + "cd" * 32
    outcome = emos("positions", "--address", key)
    assert outcome.refused("Never give a private key")
    assert (key in outcome.err, wallet.log) == (False, [])
    wallet.trades = [trade("21", "BUY", 10, 0.4), trade("21", "BUY", 10, 40)]
    assert emos("positions", "--address", ADDRESS).refused("contract")
    assert "No fills" in emos("positions").out
