import datetime as dt

import numpy as np
import pandas as pd
import pytest

from emos.trading.paper import paper_trades, trading_record
from emos.trading.policy import Policy, fee_rate
from emos.trading.sizing import kelly, stakes, with_edges

LOOSE = Policy(bin_cap=1, event_cap=1, open_cap=0.9, assumed_depth_shares=1e9)


def ladder(pooled=(0.6, 0.4), bid=(0.48, 0.48), ask=(0.5, 0.5), day=0, winner=0, **columns):
    date = pd.Timestamp("2026-05-02") + pd.Timedelta(days=day)
    times = {
        "decided_at": date.tz_localize("UTC") - pd.Timedelta(hours=12),
        "resolved_at": date.tz_localize("UTC") + pd.Timedelta(hours=26),
    }
    bins = pd.DataFrame({"p_pooled": pooled, "bid": bid, "ask": ask, "low": range(len(pooled))})
    bins = bins.assign(
        high=bins["low"], won=(bins["low"] == winner) * 1.0, price=0.5, p_model=0.5, p_market=0.5, unit="C"
    )
    fixed = {"venue": "polymarket", "station": "EGLC", "lead": 1, "bid_size": np.nan, "ask_size": np.nan}
    return bins.assign(**fixed | times | {"date": date, "event": day} | columns)


def test_fees_are_dated():
    days = [dt.date(2026, 3, 29), dt.date(2026, 3, 30), dt.date(2026, 11, 20)]
    assert [fee_rate("polymarket", day) for day in days] == [0, 0.05, 0.01]
    assert fee_rate("kalshi", days[0]) == 0.07


def test_edges_are_at_the_bid_and_ask_after_the_fee():
    first = with_edges(ladder(), Policy()).iloc[0]
    assert first["edge_yes"] == pytest.approx(0.6 - 0.5 - 0.05 * 0.25)
    assert first["edge_no"] == pytest.approx(0.4 - 0.52 - 0.05 * 0.52 * 0.48)
    midpoint = with_edges(ladder(bid=np.nan, ask=np.nan), Policy(assumed_spread=0.1)).iloc[0]
    assert (midpoint["assumed_spread"], midpoint["cost_yes"]) == (True, pytest.approx(0.55 + 0.05 * 0.55 * 0.45))
    assert with_edges(ladder(bid=np.nan), Policy())["edge_no"].isna().all()


def test_kelly_matches_the_closed_forms():
    assert kelly(np.array([0.6, 0.4]), np.array([[1.0], [-1.0]]))[0] == pytest.approx(0.2, abs=1e-4)
    # Backing two of three exclusive bins keeps R = (1 − Σp) ÷ (1 − Σprice), and stakes p − price·R.
    p, price = np.array([0.5, 0.3, 0.2]), np.array([0.4, 0.25])
    np.testing.assert_allclose(kelly(p, np.eye(3, 2) / price - 1), p[:2] - price * 0.2 / 0.35, atol=1e-4)


def test_stakes_respect_caps_and_depth_and_no_edge_is_no_trade():
    assert stakes(with_edges(ladder(), Policy()), Policy(), 1000).max() == 20
    assert stakes(with_edges(ladder(), Policy()), Policy(event_cap=0.01), 1000).sum() == pytest.approx(10, abs=0.02)
    assert stakes(with_edges(ladder(ask_size=10.0), LOOSE), LOOSE, 1000)[0, 0] == 5.12
    assert not stakes(with_edges(ladder(pooled=(0.52, 0.48)), LOOSE), LOOSE, 1000).any()


def test_a_result_sizes_only_the_trades_made_after_it_is_public():
    def staked(first_winner):
        days = [ladder(bid=np.nan, winner=first_winner), ladder(bid=np.nan, day=1), ladder(bid=np.nan, day=2)]
        return paper_trades(pd.concat(days, ignore_index=True), LOOSE)["stake"].tolist()

    won, lost = staked(0), staked(1)
    assert won[:2] == lost[:2]
    assert lost[2] < lost[0] < won[2]


def test_a_believed_edge_that_is_not_there_shows_as_loss_and_ruin():
    days = pd.concat(
        [
            ladder(pooled=(0.98, 0.02), bid=np.nan, ask=(0.8, 0.9), day=day, winner=int(day % 5 >= 3))
            for day in range(100)
        ],
        ignore_index=True,
    )
    record = trading_record(paper_trades(days, LOOSE), np.unique(days["date"]), LOOSE)
    assert record["believed_edge"] > 0.2 > 0 > record["realised_edge"].value
    assert min(record["chance_of_ruin"], record["max_drawdown"]) > 0.9
    assert record["bankroll"][-1] == pytest.approx(1000 + record["profit"])
