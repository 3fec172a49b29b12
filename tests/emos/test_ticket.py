"""Orders against books with several levels, net of real fills."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from emos.core.records import BIN, empty
from emos.core.stations import load_stations
from emos.evaluation.real import purse_of
from emos.report.ticket import describe_orders, evidence
from emos.trading.books import supplies
from emos.trading.edges import limit_price, with_edges
from emos.trading.holdings import Position, as_purchases, as_table, positions_after
from emos.trading.orders import orders_for
from emos.trading.policy import Policy
from ingest.store import schema
from tests.emos.test_trading import LOOSE, advised, bets, ladder, random_ladders, together
from tests.support.fills import fills_table

STATIONS = load_stations()
NOW = pd.Timestamp("2026-05-01T12:00Z")
QUOTED = NOW - pd.Timedelta(minutes=5)
FIRST_BIN = {"venue": "polymarket", "station": "EGLC", "date": "2026-05-02", "unit": "C", "low": 0, "high": 0}
NO_LEVELS = empty(schema.BOOKS.columns)


def book(bins, **sides):
    """The first bin's levels, each a price and a size."""
    where = bins.iloc[0][list(BIN)].to_dict() | {"time": QUOTED}
    rows = [where | {"side": side, "price": price, "size": size} for side in sides for price, size in sides[side]]
    return pd.DataFrame(rows).astype(schema.BOOKS.columns)


def fill(side, shares, price, time=NOW, **more):
    return FIRST_BIN | {"side": side, "shares": shares, "price": price, "time": time} | more


def ticket(bins, policy=LOOSE, levels=NO_LEVELS, fills=(), **quotes):
    priced = with_edges(bins.assign(**{"time": QUOTED, "tick": np.nan, "yes_id": "Y", "no_id": "N"} | quotes), policy)
    purchases = as_purchases(fills_table(fills))
    held = as_table(positions_after(purchases))
    purse = purse_of(held.assign(is_open=held["shares"] > 0, profit=held["realised"]), policy.bankroll)
    orders, _ = orders_for(priced, supplies(priced, levels, purchases), purse, policy)
    return describe_orders(orders, priced, STATIONS, policy, NOW)


def one_offer(**columns):
    return ladder(**{"pooled": (0.7, 0.3), "bid": np.nan, "ask": (0.5, 0.9)} | columns)


def test_an_order_walks_the_book_as_far_as_its_limit():
    levels = book(one_offer(), ask=[(0.5, 3), (0.52, 10), (0.55, 7), (0.67, 500)])
    (order,) = ticket(one_offer(), levels=levels)
    assert [tuple(level.values()) for level in order["levels"]] == [(0.5, 3), (0.52, 10), (0.55, 7)]
    fee = 0.05 * (3 * 0.5 * 0.5 + 10 * 0.52 * 0.48 + 7 * 0.55 * 0.45)
    expected = {"shares": 20, "price": 10.55 / 20, "fee": fee, "stake": 10.55 + fee, "expected_profit": 3.45 - fee}
    # At 0.67 a share costs 0.681, which leaves less than min_edge of its 0.70.
    expected |= {"quote": 0.5, "quote_size": 3, "depth": 20, "limit_price": 0.66, "edge_from_model": 0.2}
    assert {name: order[name] for name in expected} == pytest.approx(expected)
    assert order["edge_from_model"] + order["edge_from_shape"] == pytest.approx(order["expected_profit"] / 20)
    assert (order["contract"], order["stale"], order["assumed_depth"]) == ("Y", False, False)
    assert ticket(one_offer(), levels=levels, tick=0.001)[0]["limit_price"] == 0.668
    assert not ticket(one_offer(), levels=book(one_offer(), ask=[(0.5, 2), (0.52, 2)]))


def test_no_is_bought_from_the_bids_at_its_own_price():
    bins = ladder(pooled=(0.3, 0.7), bid=(0.5, 0.1), ask=(0.52, 0.9))
    (order,) = ticket(bins, levels=book(bins, bid=[(0.45, 8), (0.5, 6)], ask=[(0.52, 50)]))
    assert (order["side"], order["contract"]) == ("no", "N")
    assert order["levels"] == [{"price": 0.5, "shares": 6}, {"price": 0.55, "shares": 8}]


def test_shares_bought_since_the_book_was_saved_are_gone_from_it():
    levels = book(one_offer(), ask=[(0.5, 10), (0.52, 10)])

    def offered(time):
        return ticket(one_offer(), levels=levels, fills=[fill("yes", 12, 0.5, time)])[0]["levels"]

    assert offered(NOW) == [{"price": 0.52, "shares": 8}]
    assert [level["shares"] for level in offered(QUOTED - pd.Timedelta(seconds=1))] == [10, 10]


def test_a_midpoint_is_raised_to_a_tick_and_an_old_quote_is_called_stale():
    order = ticket(ladder(bid=np.nan, ask=np.nan), Policy(), time=NOW - pd.Timedelta(hours=2))[0]
    assert (order["price"], order["assumed_spread"], order["assumed_depth"], order["stale"]) == (0.52, True, True, True)


def test_with_one_level_the_ticket_is_the_paper_trade_in_whole_shares():
    (order,), paper = ticket(one_offer(), Policy()), advised(one_offer(), Policy()).iloc[0]
    assert order["shares"] == paper["stake"] // paper["cost"] == 39


def test_what_is_held_is_sold_only_for_more_than_it_is_worth_after_the_fee():
    held = [fill("yes", 30.5, 0.3, QUOTED - pd.Timedelta(hours=9), fee=0.0)]

    def advice(bid, size=100):
        bins = ladder(pooled=(0.5, 0.5), bid=(bid, 0.1), ask=(0.9, 0.9), bid_size=size)
        return ticket(bins, fills=held)

    assert advice(0.51) == []
    (sale,) = advice(0.52)
    fee = 30.5 * 0.05 * 0.52 * 0.48
    assert (sale["action"], sale["side"], sale["contract"]) == ("sell", "yes", "Y")
    assert [sale[name] for name in ("shares", "price", "limit_price", "stake", "expected_profit")] == pytest.approx(
        [-30.5, 0.52, 0.52, fee - 30.5 * 0.52, 30.5 * 0.02 - fee]
    )
    assert [(one["side"], one["shares"]) for one in advice(0.6, 50)] == [("yes", -30.5), ("no", 19)]
    assert [one["shares"] for one in advice(0.6, 20)] == [-20]


@given(st.floats(0.01, 0.99), st.sampled_from([0, 0.01, 0.07]), st.sampled_from([0.01, 0.001]))
def test_the_limit_is_the_last_tick_that_costs_no_more(most, rate, tick):
    limit = limit_price(most, rate, tick)
    at, beyond = (price + rate * price * (1 - price) for price in (limit, limit + tick))
    assert at <= most + 1e-9 < beyond + 2e-9


@given(st.lists(st.tuples(st.booleans(), st.integers(1, 50), st.floats(0.01, 0.99)), max_size=8), st.booleans())
def test_netting_never_changes_what_the_fills_come_to(purchases, no_wins):
    position = Position()
    for purchase in purchases:
        position = position.after(*purchase)
    cash = sum(shares * ((is_no == no_wins) - cost) for is_no, shares, cost in purchases)
    netted = position.realised + position.shares * (position.is_no == no_wins) - position.stake
    assert netted == pytest.approx(cash, abs=1e-9)


@settings(max_examples=12)
@given(st.integers(0, 10**6), st.sampled_from(["kalshi", "polymarket"]), st.sampled_from([0.02, 0.25]))
def test_a_filled_ticket_keeps_every_cap_and_calls_for_no_other(seed, venue, open_cap):
    random, policy = np.random.default_rng(seed), Policy(open_cap=open_cap)

    def market(seed):
        ladders = (one.assign(station=icao) for one, icao in zip(random_ladders(seed, 4), STATIONS, strict=False))
        return (
            together(*ladders).assign(venue=venue, station=np.repeat(list(STATIONS)[:4], 5)).round({"bid": 2, "ask": 2})
        )

    earlier = [one | {"time": QUOTED - pd.Timedelta(hours=1)} for one in ticket(market(seed + 1), policy)]
    bins = market(seed)
    levels = pd.concat(
        bins[list(BIN)].assign(time=QUOTED, side=side, price=bins[side] + way * step, size=random.uniform(1, 40, 20))
        for side, way in (("bid", -0.01), ("ask", 0.01))
        for step in range(3)
    ).astype(schema.BOOKS.columns)
    orders = ticket(bins, policy, levels, earlier)
    fills = earlier + [one | {"time": NOW} for one in orders]
    assert ticket(bins, policy, levels, fills) == []

    held = as_table(positions_after(as_purchases(fills_table(fills))))
    bankroll, bought = 1000 + held["realised"].sum(), [one for one in orders if one["action"] == "buy"]
    assert not bought or held["stake"].sum() <= open_cap * bankroll + 1e-6
    for one in bought:
        event = held[held["station"] == one["station"]]
        assert event["stake"].sum() <= 0.05 * bankroll + 1e-6
        assert event.loc[event["low"] == one["low"], "stake"].sum() <= 0.02 * bankroll + 1e-6
        assert one["shares"] == int(one["shares"]) >= (5 if venue == "polymarket" else 1)
        assert max(level["price"] for level in one["levels"]) <= one["limit_price"] < one["fair_value"]


def test_the_record_counts_only_results_that_were_public():
    trades = bets(np.random.default_rng(0).random((365, 3)) < 0.62, 0.5)
    trades["resolved_at"] = trades["date"].dt.tz_localize("UTC") + pd.Timedelta(hours=26)
    early, late = (evidence(trades, np.datetime64(day)) for day in ("2026-01-12", "2027-02-01"))
    assert (early["pays_after_costs"], early["days"], late["pays_after_costs"]) == ("cannot tell", 10, "yes")
