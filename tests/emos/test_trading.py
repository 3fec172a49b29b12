import datetime as dt

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize

from emos.core.records import TRADE, empty
from emos.evaluation.paper import replayed_trades
from emos.evaluation.profit import pays_after_costs, trading_record
from emos.evaluation.verdicts import Look
from emos.layers.pool import Pool
from emos.layers.stack import Layers
from emos.trading.edges import with_edges
from emos.trading.kelly import Bets, allocate
from emos.trading.policy import Policy, fee_rate
from emos.trading.portfolio import Account, advise, as_booked, passes
from tests.support.length import LONG

LOOSE = Policy(bin_cap=1, event_cap=1, open_cap=0.9, assumed_depth_shares=1e9)
NOTHING_HELD = Account(1000, empty(TRADE))


def ladder(pooled=(0.6, 0.4), bid=(0.48, 0.48), ask=(0.5, 0.5), day=0, winner=0, **columns):
    date = pd.Timestamp("2026-05-02") + pd.Timedelta(days=day)
    times = {
        "decided_at": date.tz_localize("UTC") - pd.Timedelta(hours=12),
        "resolved_at": date.tz_localize("UTC") + pd.Timedelta(hours=26),
    }
    bins = pd.DataFrame({"p_pooled": pooled, "bid": bid, "ask": ask, "low": range(len(pooled))})
    even = dict.fromkeys(("price", "p_model", "p_market", "p_fair"), 1 / len(pooled))
    bins = bins.assign(high=bins["low"], won=(bins["low"] == winner) * 1.0, unit="C", **even)
    fixed = {"venue": "polymarket", "station": "EGLC", "truth": "metar", "lead": 1, "disputed": False}
    fixed |= {
        "bid_size": np.nan,
        "ask_size": np.nan,
        "target": "tmax",
        "fee_rate": np.nan,
        "min_shares": np.nan,
        "no_market": "",
        "layers": "only",
    }
    return bins.assign(**fixed | times | {"date": date, "event": day} | columns)


def together(*ladders):
    """Each at a station of its own, unless it has one already."""
    named = [one.assign(event=n, station=one["station"].replace("EGLC", f"S{n}")) for n, one in enumerate(ladders)]
    return pd.concat(named, ignore_index=True)


def advised(bins, policy, account=NOTHING_HELD):
    return as_booked(advise(with_edges(bins, policy), account, policy), "pool")


def test_fees_are_dated_and_a_books_own_rate_overrules_the_table():
    times = ["2026-03-29T23:00Z", "2026-03-30T00:00Z", "2026-11-20T12:00Z", "2026-11-21T00:00Z"]
    assert [fee_rate("polymarket", dt.datetime.fromisoformat(time)) for time in times] == [0, 0.05, 0.05, 0.01]
    assert fee_rate("kalshi", dt.datetime.fromisoformat(times[0])) == 0.07
    assert with_edges(ladder(fee_rate=0.2), Policy())["cost_yes"][0] == pytest.approx(0.5 + 0.2 * 0.25)


def test_edges_are_at_the_bid_and_ask_after_the_fee():
    first = with_edges(ladder(), Policy()).iloc[0]
    assert first["edge_yes"] == pytest.approx(0.6 - 0.5 - 0.05 * 0.25)
    assert first["edge_no"] == pytest.approx(0.4 - 0.52 - 0.05 * 0.52 * 0.48)
    midpoint = with_edges(ladder(bid=np.nan, ask=np.nan), Policy(assumed_spread=0.1)).iloc[0]
    assert (midpoint["assumed_spread"], midpoint["cost_yes"]) == (True, pytest.approx(0.55 + 0.05 * 0.55 * 0.45))
    assert with_edges(ladder(bid=np.nan), Policy())["edge_no"].isna().all()


@pytest.mark.parametrize("total", [0.86, 1.24])
def test_no_edge_comes_from_scaling_midpoints_to_sum_to_one(total):
    market = np.array([0.7, 0.2, 0.1])
    assert advised(ladder(market, np.nan, np.nan, price=total * market), LOOSE).empty


def test_kelly_matches_the_closed_forms():
    def best(probability, returns):
        bets = returns.shape[1]
        free = Bets(probability, returns, np.zeros(len(probability)), np.full(bets, 0.1), np.full(bets, 1e6), 1e6)
        return allocate([free], 1e4, np.inf)[0] / 1e4

    assert best(np.array([0.6, 0.4]), np.array([[1.0], [-1.0]]))[0] == pytest.approx(0.2, abs=1e-4)
    # Backing two of three exclusive bins keeps R = (1 − Σp) ÷ (1 − Σprice), and stakes p − price·R.
    p, price = np.array([0.5, 0.3, 0.2]), np.array([0.4, 0.25])
    np.testing.assert_allclose(best(p, np.eye(3, 2) / price - 1), p[:2] - price * 0.2 / 0.35, atol=1e-4)


def test_stakes_respect_caps_depth_and_the_least_order():
    assert advised(ladder(), Policy())["stake"].max() == 20
    assert advised(ladder(), Policy(event_cap=0.01))["stake"].sum() == pytest.approx(10, abs=0.02)
    assert advised(ladder(bid=np.nan, ask_size=10.0), LOOSE)["stake"].tolist() == [5.12]
    assert advised(ladder(bid=np.nan, ask_size=4.0), LOOSE).empty
    assert advised(ladder(pooled=(0.52, 0.48)), LOOSE).empty


def test_scarce_room_goes_to_the_best_edge():
    small, large = (ladder((chance, 1 - chance), bid=np.nan) for chance in (0.5375, 0.7925))
    trades = advised(together(small, small, large), Policy(open_cap=0.03))
    assert trades["station"].tolist() == ["S2", "S0", "S1"]
    assert trades["stake"].tolist() == pytest.approx([20, 5, 5], abs=0.02)


def random_ladders(seed, count):
    random, ladders = np.random.default_rng(seed), []
    for number in range(count):
        market = random.dirichlet(np.full(5, 3.0))
        belief = random.dirichlet(40 * market + 0.1)
        sizes = {side: random.uniform(3, 300, 5) for side in ("bid_size", "ask_size")}
        ladders.append(ladder(belief, market - 0.01, market + 0.01, price=market, station=f"K{number}", **sizes))
    return ladders


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.integers(1, 12), st.sampled_from([0.01, 0.05, 0.25]), st.sampled_from([0.1, 0.25, 1]))
def test_advice_never_exceeds_a_cap_and_ignores_the_stations_order(seed, count, open_cap, fraction):
    policy, ladders = Policy(open_cap=open_cap, event_cap=0.03, kelly_fraction=fraction), random_ladders(seed, count)
    first = advised(together(*ladders), policy)
    renamed = [one.assign(station=f"Z{99 - number}") for number, one in enumerate(ladders)]
    backwards = advised(together(*renamed[::-1]), policy)
    assert sorted(backwards["stake"]) == pytest.approx(sorted(first["stake"]), abs=0.011)
    assert advised(together(*ladders), policy, Account(1000, first))["stake"].sum() <= 0.1 * first["stake"].sum()

    held = pd.concat([first, advised(together(*random_ladders(seed + 1, count)), policy, Account(1000, first))])
    assert held["stake"].sum() <= 1000 * open_cap + 1e-9
    assert (held.groupby("station")["stake"].sum() <= 30 + 1e-9).all()
    assert (held.groupby(["station", "low"])["stake"].sum() <= 20 + 1e-9).all()
    assert (held["stake"] / held["cost"] >= 5 - 1e-9).all()


def test_no_general_solver_finds_more_growth_within_the_caps():
    random, ladders = np.random.default_rng(0), []
    for _ in range(6):
        price = random.dirichlet(np.full(4, 4.0))
        returns = (np.eye(4) / (price + 0.01) - 1)[:, :3]
        ladders.append(Bets(random.dirichlet(20 * price), returns, np.zeros(4), np.full(3, 1e-3), np.full(3, 20.0), 30))

    def growth(stakes):
        parts = zip(ladders, np.reshape(stakes, (6, 3)), strict=True)
        return sum(one.probability @ np.log(1 + one.returns @ part / 250) for one, part in parts)

    caps = optimize.LinearConstraint(np.vstack([np.kron(np.eye(6), np.ones(3)), np.ones(18)]), ub=[30] * 6 + [60])
    theirs = optimize.minimize(
        lambda stakes: -1e3 * growth(stakes),
        np.ones(18),
        method="SLSQP",
        bounds=[(0, 20)] * 18,
        constraints=caps,
    )
    ours = allocate(ladders, 250, 60)
    assert np.sum(ours) == pytest.approx(60, abs=0.1)
    assert growth(ours) == pytest.approx(growth(theirs.x), rel=2e-3)


@pytest.mark.parametrize(
    ("changes", "events", "held", "reason"),
    [
        ({"no_market": "the ladder lacks a bin", "pooled": (np.nan, np.nan)}, 50, None, "no_prices"),
        ({"lead": 0}, 50, None, "same_day"),
        ({"disputed": True}, 50, None, "disputed"),
        ({"bid": 0.0, "ask": 1.0}, 50, None, "no_book"),
        ({"pooled": (0.5, 0.5)}, 3, None, "untrained"),
        ({"pooled": (0.52, 0.48)}, 50, None, "min_edge"),
        ({}, 50, {}, "held"),
        ({}, 50, {"station": "RJTT", "stake": 125.0}, "no_room"),
        ({"bid_size": 2.0, "ask_size": 2.0}, 50, None, "too_small"),
    ],
)
def test_every_no_trade_gives_its_true_reason(changes, events, held, reason):
    pools = {"polymarket": Pool(events=events)}
    layers = Layers(cutoff="2026-01-01T00:00Z", lead=1, recalibration=None, confidence=None, pools=pools, controls={})
    account = NOTHING_HELD if held is None else Account(1000, advised(ladder(), Policy()).assign(**held))
    priced = with_edges(ladder(**changes), Policy())
    trades = advise(priced, account, Policy())
    assert passes(priced, trades, account, {"only": layers}, Policy())["reason"].tolist() == [reason]


def test_a_result_sizes_only_the_trades_made_after_it_is_public():
    def staked(first_winner):
        days = [ladder(bid=np.nan, winner=first_winner), ladder(bid=np.nan, day=1), ladder(bid=np.nan, day=2)]
        return replayed_trades(pd.concat(days, ignore_index=True), LOOSE)["stake"].tolist()

    won, lost = staked(0), staked(1)
    assert won[:2] == lost[:2]
    assert lost[2] < lost[0] < won[2]


def overconfident_days(count, **columns):
    days = [
        ladder(pooled=(0.98, 0.02), bid=np.nan, ask=(0.8, 0.9), day=day, winner=int(day % 5 >= 3), **columns)
        for day in range(count)
    ]
    return pd.concat(days, ignore_index=True)


def test_a_believed_edge_that_is_not_there_shows_as_loss_and_ruin_beside_the_control():
    days = overconfident_days(60, p_fair=[0.9, 0.1])
    record = trading_record(
        replayed_trades(days, LOOSE).assign(closing_line_value=np.nan), np.unique(days["date"]), LOOSE
    )
    assert record["believed_edge"] > 0.2 > 0 > record["realised_edge"].value
    assert min(record["chance_of_ruin"], record["max_drawdown"]) > 0.9
    assert record["bankroll"][-1] == pytest.approx(1000 + record["profit"])
    assert record["profit"] < record["control_profit"] < 0


def test_a_few_trades_give_no_chance_of_ruin_and_a_winning_streak_no_proven_edge():
    days = overconfident_days(50)
    assert np.isnan(
        trading_record(
            replayed_trades(days[:6], LOOSE).assign(closing_line_value=np.nan), np.unique(days["date"]), LOOSE
        )["chance_of_ruin"]
    )
    streak = trading_record(
        bets(np.ones((20, 1)), 0.95).assign(closing_line_value=np.nan), np.unique(days["date"]), LOOSE
    )
    assert streak["realised_edge"].crosses_zero


def bets(won, price):
    """A stake of 1 on each of [day, bet]."""
    dates = pd.date_range("2026-01-01", periods=len(won), unit="us").repeat(won.shape[1])
    rows = pd.DataFrame({"date": dates, "won": won.ravel() * 1.0, "profit": won.ravel() / price - 1})
    return rows.assign(
        trader="pool", stake=1.0, cost=price, edge=0, assumed_spread=False, p_pooled=price, p_market=price
    )


def ever_pays(trades, per_day):
    """Read on every day on which it could say "yes"."""
    total = trades.groupby("date")["profit"].sum().cumsum().to_numpy()
    deviations = total / np.sqrt(np.arange(1, len(total) + 1) * per_day * (1 / trades["cost"][0] - 1))
    # The margin is never under 2.5 of the standard deviations that the price implies.
    worth_asking = np.flatnonzero(deviations > 2.5) + 1
    return any(
        pays_after_costs(trades[: days * per_day], Look(daily=True, comparisons=2)).answer == "yes"
        for days in worth_asking
    )


@pytest.mark.parametrize(("price", "copies"), [(0.95, 1), (0.95, 10), *[(0.05, 1), (0.5, 1), (0.8, 1)] * LONG])
def test_fair_bets_read_daily_for_a_year_rarely_seem_to_pay(price, copies):
    years = np.random.default_rng(0).random((300 if copies == 1 else 60, 365, 1)) < price
    false_yes = np.mean([ever_pays(bets(np.tile(won, copies), price), copies) for won in years])
    print(price, copies, false_yes)
    assert false_yes <= 0.025


def test_a_real_edge_pays_at_real_quotes_and_never_at_midpoints():
    trades = bets(np.random.default_rng(0).random((365, 3)) < 0.62, 0.5)
    assert pays_after_costs(trades, Look(daily=True, comparisons=2)).answer == "yes"
    assert pays_after_costs(trades.assign(assumed_spread=True), Look(daily=True, comparisons=2)).answer == "cannot tell"
