"""Edges after costs, and fractional Kelly stakes over a ladder's mutually exclusive bins."""

import numpy as np
import pandas as pd
from scipy import optimize

from emos.arrays import Array
from emos.trading.policy import Policy, fee_rate

SIDES = ("yes", "no")


def with_edges(bins: pd.DataFrame, policy: Policy) -> pd.DataFrame:
    """Add each side's `cost`, `edge` and `depth` a share, from the pooled probability.

    A side with no quote has no cost, and nor has a same-day bin: prices react before the reports do.
    """
    midpoint_only = bins["bid"].isna() & bins["ask"].isna()
    half = policy.assumed_spread / 2
    prices = {
        "yes": bins["ask"].where(~midpoint_only, bins["price"] + half),
        "no": 1 - bins["bid"].where(~midpoint_only, bins["price"] - half),
    }
    days = pd.MultiIndex.from_arrays([bins["venue"], bins["decided_at"].dt.floor("D")])
    codes, distinct = pd.factorize(days) if len(bins) else (np.zeros(0, int), [])
    rate = np.array([fee_rate(venue, day.date()) for venue, day in distinct])[codes]
    columns = {"assumed_spread": midpoint_only}
    for side, size in zip(SIDES, ("ask_size", "bid_size"), strict=True):
        price = prices[side].where((prices[side] > 0) & (prices[side] < 1) & (bins["lead"] > 0))
        cost = price + rate * price * (1 - price)
        chance = bins["p_pooled"] if side == "yes" else 1 - bins["p_pooled"]
        depth = bins[size].fillna(policy.assumed_depth_shares)
        columns |= {f"cost_{side}": cost, f"edge_{side}": chance - cost, f"depth_{side}": depth}
    return bins.assign(**columns)


def has_edge(bins: pd.DataFrame, policy: Policy) -> pd.Series:
    return (bins["edge_yes"] > policy.min_edge) | (bins["edge_no"] > policy.min_edge)


def stakes(ladder: pd.DataFrame, policy: Policy, bankroll: float, room: float = np.inf) -> Array:
    """Money for each [bin, side] of one ladder from `with_edges`, at most `room` in all."""
    cost, edge, depth = (
        np.column_stack([ladder[f"{name}_{side}"].to_numpy() for side in SIDES]) for name in ("cost", "edge", "depth")
    )
    money = np.zeros(cost.shape)
    bins, sides = np.nonzero(edge > policy.min_edge)
    if len(bins):
        pays = (np.arange(len(ladder))[:, None] == bins) != (sides == 1)
        full = kelly(ladder["p_pooled"].to_numpy(), pays / cost[bins, sides] - 1)
        wanted = np.minimum(policy.kelly_fraction * full, policy.bin_cap) * bankroll
        wanted = np.minimum(wanted, (depth * cost)[bins, sides])
        money[bins, sides] = wanted * min(1, min(policy.event_cap * bankroll, room) / max(wanted.sum(), 1e-12))
    # Whole cents, so that rounding noise is no trade.
    return np.asarray(np.floor(money * 100 + 1e-6) / 100)


def kelly(probability: Array, returns: Array) -> Array:
    """The shares of wealth that maximise its expected log. `returns` is [outcome, bet], per unit staked."""

    def loss(shares: Array) -> tuple[float, Array]:
        wealth = np.maximum(1 + returns @ shares, 1e-9)
        return -float(probability @ np.log(wealth)), -(probability / wealth) @ returns

    bets = returns.shape[1]
    no_borrowing = {"type": "ineq", "fun": lambda shares: 0.999 - shares.sum(), "jac": lambda _: -np.ones(bets)}
    options = {"ftol": 1e-12}
    best = optimize.minimize(
        loss,
        np.zeros(bets),
        jac=True,
        method="SLSQP",
        bounds=[(0, 1)] * bets,
        constraints=no_borrowing,
        options=options,
    )
    return np.asarray(np.maximum(best.x, 0))
