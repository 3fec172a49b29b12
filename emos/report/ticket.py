"""The order ticket, as data that a person or a bot can act on."""

import datetime as dt
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from emos.core.ladders import bin_label
from emos.core.stations import Stations
from emos.core.timeline import instants, is_public
from emos.evaluation.profit import pays_after_costs
from emos.evaluation.verdicts import Look
from emos.trading.edges import POOL
from emos.trading.holdings import bins_of
from emos.trading.orders import Order, Purse
from emos.trading.policy import Policy
from emos.trading.sizing import events_of

# Books are saved hourly, so an older quote has missed a look.
STALE_QUOTE = dt.timedelta(minutes=75)
_RESULT_OVERDUE = dt.timedelta(days=3)
# As the report looks at the pooled record: every day, with half of the chance of error.
_LOOK = Look(daily=True, comparisons=2)


def describe_orders(
    orders: Sequence[Order], priced: pd.DataFrame, stations: Stations, policy: Policy, now: dt.datetime
) -> list[dict[str, Any]]:
    bins = priced.iloc[[order.supply.row for order in orders]].to_dict("records")
    return [
        describe_bin(one, stations) | _terms(order, one, policy) | _quote(order, one, now)
        for order, one in zip(orders, bins, strict=True)
    ]


def describe_bin(one: dict[str, Any], stations: Stations) -> dict[str, Any]:
    return {
        **{name: one[name] for name in ("venue", "station", "target")},
        "city": stations[one["station"]].city,
        "date": one["date"].date(),
        **{name: one[name] for name in ("low", "high", "unit")},
        "bin": bin_label(one["low"], one["high"], one["unit"]),
    }


def describe_purse(purse: Purse, orders: Sequence[Order], policy: Policy) -> dict[str, float]:
    """`held` is staked before the orders, and the rest is as they would leave it."""
    after = purse.after(orders)
    return {
        "bankroll": after.bankroll,
        "cap": policy.open_cap * max(after.bankroll, 0.0),
        "held": purse.open,
        "new": sum(order.taken.stake for order in orders if not order.is_sale),
        "open": after.open,
        "expected_profit": sum(order.expected_profit for order in orders),
    }


def evidence(trades: pd.DataFrame, now: np.datetime64) -> dict[str, Any]:
    """Whether such trades have paid, by one target's settled paper trades."""
    closed = trades[trades["profit"].notna() & is_public(instants(trades["resolved_at"]), now)]
    ours = closed[closed["trader"] == POOL]
    real = ours[~ours["assumed_spread"]]
    verdict = pays_after_costs(real, _LOOK)
    return {
        "pays_after_costs": verdict.answer if len(ours) else "no trades",
        "days": verdict.days,
        "trades": len(real),
        "profit": real["profit"].sum(),
        "control_profit": closed.loc[(closed["trader"] != POOL) & ~closed["assumed_spread"], "profit"].sum(),
        "at_an_assumed_spread": len(ours) - len(real),
    }


def unmatched(positions: pd.DataFrame, priced: pd.DataFrame, now: dt.datetime) -> list[str]:
    """Notes on open positions that tie up room, and that may be mistakes."""
    held = positions[positions["is_open"]]
    events, bins = set(events_of(priced)), set(bins_of(priced))
    strays = [where for where in bins_of(held) if where[:4] in events and where not in bins]
    notes = [
        f"A fill at {icao} on {date:%Y-%m-%d} is on {bin_label(low, high, unit)}, which {venue} does not list. "
        "Check it, or take it back with `emos import --undo`."
        for venue, icao, _, date, unit, low, high in strays
    ]
    if len(overdue := held[held["date"] < pd.Timestamp(now.date() - _RESULT_OVERDUE)]):
        notes.append(
            f"{len(overdue)} of your positions, the first on {overdue['date'].min():%Y-%m-%d}, have no result yet "
            "and count as open. `emos backfill` fetches results."
        )
    return notes


def _terms(order: Order, one: dict[str, Any], policy: Policy) -> dict[str, Any]:
    """Prices are those of the side that is bought or sold. A sale's shares and stake are negative."""
    supply, taken, least_edge = order.supply, order.taken, 0.0 if order.is_sale else policy.min_edge

    def own(price: float) -> float:
        return round(float(1 - price if order.is_sale else price), 10)

    edge = order.expected_profit / order.shares
    from_model = (one["p_pooled"] - one["p_fair"]) * (-1 if supply.is_no else 1)
    return {
        "action": "sell" if order.is_sale else "buy",
        "side": "no" if supply.is_no != order.is_sale else "yes",
        "price": own(taken.sizes @ taken.prices / order.shares),
        "limit_price": own(supply.limit(least_edge)),
        "shares": -order.shares if order.is_sale else order.shares,
        "fee": round(taken.fee, 10),
        "stake": round(taken.stake - order.shares * order.is_sale, 10),
        "expected_profit": order.expected_profit,
        "fair_value": own(supply.value),
        "edge": edge,
        "edge_from_model": from_model,
        "edge_from_shape": edge - from_model,
        "quote": own(supply.prices[0]),
        "quote_size": float(supply.sizes[0]),
        "depth": supply.with_edge_over(least_edge).shares,
        "levels": [
            {"price": own(price), "shares": float(size)} for price, size in zip(taken.prices, taken.sizes, strict=True)
        ],
    }


def _quote(order: Order, one: dict[str, Any], now: dt.datetime) -> dict[str, Any]:
    contract = one["no_id" if order.supply.is_no != order.is_sale else "yes_id"]
    return {
        "contract": contract if isinstance(contract, str) and contract else None,
        "tick": order.supply.tick,
        "quoted_at": one["time"].to_pydatetime(),
        "stale": now - one["time"] > STALE_QUOTE,
        "assumed_spread": one["assumed_spread"],
        "assumed_depth": order.supply.size_is_assumed,
    }
