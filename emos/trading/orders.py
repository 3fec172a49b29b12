"""The orders that take the user from what they hold to what they should. No order is ever placed."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from emos.trading.books import Supply
from emos.trading.holdings import Bin, Position
from emos.trading.policy import CENT, Policy
from emos.trading.sizing import Event, Holding, Offers, ladders_of, stakes_on

# Less is not worth an order.
LEAST_STAKE = 1.0


@dataclass(frozen=True)
class Order:
    """Buying the first `shares` of `supply`. A sale is the purchase of the other side, which cancels what is held."""

    supply: Supply
    shares: float
    is_sale: bool = False

    @property
    def taken(self) -> Supply:
        return self.supply.first(self.shares)

    @property
    def expected_profit(self) -> float:
        """Of a sale, what it gains over holding."""
        return self.shares * self.supply.value - self.taken.stake


@dataclass(frozen=True)
class Purse:
    """The user's real account. `bankroll` counts what is staked at its cost, and `positions` are those still open."""

    bankroll: float
    positions: Mapping[Bin, Position]

    @property
    def open(self) -> float:
        return sum(one.stake for one in self.positions.values())

    @property
    def holdings(self) -> dict[Event, list[Holding]]:
        found: dict[Event, list[Holding]] = {}
        for where, one in self.positions.items():
            if one.shares:
                found.setdefault(where[:4], []).append(Holding(*where[5:], one.is_no, one.shares, one.stake))
        return found

    def after(self, orders: Sequence[Order]) -> "Purse":
        positions, bankroll = dict(self.positions), self.bankroll
        for order in orders:
            where = order.supply.where
            before = positions.get(where, Position())
            positions[where] = before.after(order.supply.is_no, order.shares, order.taken.stake / order.shares)
            bankroll += positions[where].realised - before.realised
        return Purse(bankroll, positions)


def sales(supplies: Sequence[Supply], purse: Purse) -> list[Order]:
    """All that is held and that the book will take for more, after the fee, than it is worth."""
    orders = []
    for supply in supplies:
        held = purse.positions.get(supply.where, Position())
        if held.shares and held.is_no != supply.is_no:
            shares = math.floor(min(held.shares, supply.with_edge_over(0).shares) * 100 + 1e-6) / 100
            if shares >= supply.least_shares and (order := Order(supply, shares, is_sale=True)).expected_profit > 0:
                orders.append(order)
    return orders


def orders_for(
    priced: pd.DataFrame, supplies: Sequence[Supply], purse: Purse, policy: Policy
) -> tuple[list[Order], set[Event]]:
    """The sales and purchases, best first, and the events on which more is wanted than `open_cap` allows.

    Whole shares leave money over. It is offered again until none is wanted, so a filled ticket calls for no other.
    """
    sold = sales(supplies, purse)
    gone = {(order.supply.row, order.supply.is_no): order.shares for order in sold}
    left = (one.beyond(gone.get((one.row, one.is_no), 0.0)) for one in supplies)
    tempting = [one for one in left if one.with_edge_over(policy.min_edge).shares]
    bought = [Order(one, 0) for one in tempting]
    while True:
        after = purse.after([*sold, *(order for order in bought if order.shares)])
        rest = [order.supply.beyond(order.shares).with_edge_over(policy.min_edge) for order in bought]
        more = _purchases(priced, rest, after, policy.open_cap * after.bankroll - after.open, policy)
        if not any(more):
            break
        bought = [replace(order, shares=order.shares + extra) for order, extra in zip(bought, more, strict=True)]
    unbounded = _purchases(priced, rest, after, np.inf, policy)
    wanted = {one.where[:4] for one, shares in zip(rest, unbounded, strict=True) if shares}
    orders = [order for order in (*sold, *bought) if order.shares]
    return sorted(orders, key=lambda order: -order.expected_profit), wanted


def _purchases(
    priced: pd.DataFrame, supplies: Sequence[Supply], purse: Purse, room: float, policy: Policy
) -> list[int]:
    """The whole shares to buy of each supply."""
    levels = [len(one.prices) for one in supplies]
    if not any(levels):
        return [0] * len(supplies)
    cost, sizes = (np.concatenate([getattr(one, name) for one in supplies]) for name in ("costs", "sizes"))
    row, is_no, value, least_shares = (
        np.repeat([getattr(one, name) for one in supplies], levels)
        for name in ("row", "is_no", "value", "least_shares")
    )
    of_supply = np.repeat(np.arange(len(supplies)), levels)
    least = np.maximum(least_shares * cost[np.searchsorted(of_supply, of_supply)], LEAST_STAKE)
    # Stakes are rounded down and fees up, which must not cost a level its last share.
    offers = Offers(row, is_no, cost, value - cost, sizes + 2 * CENT / cost, least)
    stakes = stakes_on(ladders_of(priced, offers), purse.holdings, max(purse.bankroll, 0.0), room, policy)
    wanted = []
    for one, money in zip(supplies, np.bincount(of_supply, stakes, len(supplies)), strict=True):
        shares = one.shares_for(money) if money else 0
        wanted.append(shares if shares >= one.least_shares and Order(one, shares).expected_profit > 0 else 0)
    return wanted
