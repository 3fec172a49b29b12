"""The user's own fills, netted into a position on each bin at average cost.

A Yes and a No on one bin pay 1 together. So selling a side is buying the other at 1 − price, and a
pair is as good as cash. Kalshi nets them itself, and Polymarket lets them be merged.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from emos.core.records import BIN
from emos.trading.edges import fee_a_share
from emos.trading.policy import charged, fee_rate

# The values of `BIN`.
Bin = tuple[str, str, str, pd.Timestamp, str, float, float]
# Less than this is the dust of arithmetic.
NO_SHARES = 1e-6


class Position(NamedTuple):
    """`stake` is what the shares still held cost with their fees, and `realised` is the profit on those sold."""

    is_no: bool = False
    shares: float = 0.0
    stake: float = 0.0
    realised: float = 0.0

    def after(self, is_no: bool, shares: float, cost: float) -> "Position":
        """With more shares of one side, at `cost` each."""
        if is_no == self.is_no or not self.shares:
            return Position(is_no, self.shares + shares, self.stake + shares * cost, self.realised)
        pairs, average = min(shares, self.shares), self.stake / self.shares
        realised, left = self.realised + pairs * (1 - cost - average), self.shares - shares
        if left < -NO_SHARES:
            return Position(is_no, -left, -left * cost, realised)
        left *= left > NO_SHARES
        return Position(self.is_no, left, left * average, realised)


def as_purchases(fills: pd.DataFrame) -> pd.DataFrame:
    """In order of time, each as the `shares` of the `side` that it adds, at a `cost` each that includes its `fee`.

    A fee that was not given is the venue's taker fee.
    """
    fills = fills[fills["shares"] != 0].sort_values(["time", "shares"], ascending=[True, False], ignore_index=True)
    shares, is_sale = fills["shares"].abs(), fills["shares"] < 0
    rates = np.array(list(map(fee_rate, fills["venue"], fills["time"])))
    usual = list(map(charged, fills["venue"], shares * fee_a_share(fills["price"], rates)))
    fee = fills["fee"].fillna(pd.Series(usual, dtype=float))
    return fills.assign(
        side=pd.Series(np.where((fills["side"] == "no") != is_sale, "no", "yes"), dtype=str),
        shares=shares,
        fee=fee,
        cost=fills["price"].mask(is_sale, 1 - fills["price"]) + fee / shares,
    ).drop(columns="price")


def bins_of(rows: pd.DataFrame) -> list[Bin]:
    return list(zip(*(rows[name].tolist() for name in BIN), strict=True))


def positions_after(purchases: pd.DataFrame) -> dict[Bin, Position]:
    positions: dict[Bin, Position] = {}
    bought = zip(purchases["side"] == "no", purchases["shares"], purchases["cost"], strict=True)
    for where, purchase in zip(bins_of(purchases), bought, strict=True):
        positions[where] = positions.get(where, Position()).after(*purchase)
    return positions


def as_table(positions: Mapping[Bin, Position]) -> pd.DataFrame:
    """A row for each bin, with its `side`, `shares`, `stake` and `realised`."""
    kinds = BIN | {"is_no": "bool"} | dict.fromkeys(Position._fields[1:], "float64")
    rows = pd.DataFrame([(*where, *one) for where, one in positions.items()], columns=list(kinds)).astype(kinds)
    return rows.assign(side=pd.Series(np.where(rows.pop("is_no"), "no", "yes"), dtype=str))
