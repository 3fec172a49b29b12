"""What each side of a bin costs, and what is left of its edge after spread and fees."""

import math
from typing import TypeVar

import numpy as np
import pandas as pd

from emos.core.arrays import Array
from emos.core.records import TERMS
from emos.trading.policy import CENT, Policy, fee_rate, least_shares

Prices = TypeVar("Prices", float, Array, pd.Series)

SIDES = ("yes", "no")
# The probability that each paper trader believes. The control knows the prices and no weather.
POOL, CONTROL = "pool", "control"
BELIEFS = {POOL: "p_pooled", CONTROL: "p_fair"}
_FINE_TICK = 0.001


def with_edges(bins: pd.DataFrame, policy: Policy, trader: str = POOL) -> pd.DataFrame:
    """Add `belief`, and each side's `price`, `cost`, `edge` and `depth` a share. The `TERMS` are filled in.

        cost     = price + fee rate · price · (1 − price)
        edge_yes = belief · min(1, S) − cost
        edge_no  = 1 − belief · max(1, S) − cost

    S is the sum of the ladder's midpoints. Beliefs rest on midpoints that were scaled to sum to one,
    and what that scaling alone gives a side is no edge. A side with no quote has no cost, and nor
    has a same-day bin: prices react before the reports do.
    """
    midpoint_only = bins["bid"].isna() & bins["ask"].isna()
    half = policy.assumed_spread / 2
    prices = {
        "yes": bins["ask"].where(~midpoint_only, bins["price"] + half),
        "no": 1 - bins["bid"].where(~midpoint_only, bins["price"] - half),
    }
    belief, total = bins[BELIEFS[trader]], bins.groupby("event")["price"].transform("sum")
    chances = {"yes": belief * total.clip(upper=1), "no": 1 - belief * total.clip(lower=1)}

    days = pd.MultiIndex.from_arrays([bins["venue"], bins["decided_at"].dt.floor("D")])
    codes, distinct = pd.factorize(days) if len(bins) else (np.zeros(0, int), [])
    usual = np.array([(fee_rate(venue, day), least_shares(venue)) for venue, day in distinct]).reshape(-1, 2)[codes]
    rate, min_shares = (bins[name].mask(bins[name].isna(), usual[:, n]) for n, name in enumerate(TERMS))
    columns = {"belief": belief, "assumed_spread": midpoint_only, "fee_rate": rate, "min_shares": min_shares}
    for side, size in zip(SIDES, ("ask_size", "bid_size"), strict=True):
        price = prices[side].where((prices[side] > 0) & (prices[side] < 1) & (bins["lead"] > 0))
        cost = price + fee_a_share(price, rate)
        depth = bins[size].fillna(policy.assumed_depth_shares)
        of_side = {"price": price, "cost": cost, "edge": chances[side] - cost, "depth": depth}
        columns |= {f"{name}_{side}": values for name, values in of_side.items()}
    return bins.assign(**columns)


def fee_a_share(price: Prices, rate: Prices | float) -> Prices:
    fee: Prices = rate * price * (1 - price)
    return fee


def limit_price(most_cost: float, rate: float, tick: float) -> float:
    """The highest price on a tick at which a share costs at most `most_cost`: p + rate · p · (1 − p) = cost."""
    price = 2 * most_cost / (1 + rate + math.sqrt((1 + rate) ** 2 - 4 * rate * most_cost))
    return round(min(math.floor(price / tick + 1e-9) * tick, 1 - tick), 6)


def likely_tick(price: float, is_assumed: bool) -> float:
    """Where the venue has not said: a cent, unless a real quote lies between two."""
    return CENT if is_assumed or abs(price - round(price, 2)) < 1e-9 else _FINE_TICK
