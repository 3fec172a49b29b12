"""What each side of a bin costs, and what is left of its edge after spread and fees."""

import numpy as np
import pandas as pd

from emos.core.records import TERMS
from emos.trading.policy import Policy, fee_rate, least_shares

SIDES = ("yes", "no")
# The probability that each paper trader believes. The control knows the prices and no weather.
POOL, CONTROL = "pool", "control"
BELIEFS = {POOL: "p_pooled", CONTROL: "p_fair"}


def with_edges(bins: pd.DataFrame, policy: Policy, trader: str = POOL) -> pd.DataFrame:
    """Add `belief`, and each side's `cost`, `edge` and `depth` a share.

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
    columns = {"belief": belief, "assumed_spread": midpoint_only, "min_shares": min_shares}
    for side, size in zip(SIDES, ("ask_size", "bid_size"), strict=True):
        price = prices[side].where((prices[side] > 0) & (prices[side] < 1) & (bins["lead"] > 0))
        cost = price + rate * price * (1 - price)
        depth = bins[size].fillna(policy.assumed_depth_shares)
        columns |= {f"cost_{side}": cost, f"edge_{side}": chances[side] - cost, f"depth_{side}": depth}
    return bins.assign(**columns)
