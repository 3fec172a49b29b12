"""What can be bought of each side of a bin, level by level. A bid for Yes is an offer of No at 1 − bid."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from emos.core.arrays import Array
from emos.core.records import BIN
from emos.trading.edges import SIDES, fee_a_share, likely_tick, limit_price
from emos.trading.holdings import NO_SHARES, Bin, bins_of
from emos.trading.policy import charged


@dataclass(frozen=True)
class Supply:
    """One side of the bin in `row` of the priced ladders. `prices` and `sizes` are [level], the cheapest first.

    `value` is the chance that the side pays.
    """

    row: int
    where: Bin
    is_no: bool
    value: float
    rate: float
    tick: float
    least_shares: float
    prices: Array
    sizes: Array
    size_is_assumed: bool

    @property
    def costs(self) -> Array:
        return np.asarray(self.prices + fee_a_share(self.prices, self.rate))

    def first(self, shares: float) -> "Supply":
        return self._with_sizes(self._taken(shares))

    def beyond(self, shares: float) -> "Supply":
        return self._with_sizes(self.sizes - self._taken(shares))

    def with_edge_over(self, edge: float) -> "Supply":
        return self._with_sizes(self.sizes * (self.value - self.costs > edge))

    @property
    def shares(self) -> float:
        return round(float(self.sizes.sum()), 6)

    @property
    def fee(self) -> float:
        """For all of it, in one order."""
        return charged(self.where[0], float(self.sizes @ fee_a_share(self.prices, self.rate)))

    @property
    def stake(self) -> float:
        return float(self.sizes @ self.prices) + self.fee

    def shares_for(self, money: float) -> int:
        """The most whole shares that it buys, with the fee as it is charged."""
        spent, bought = (np.append(0, np.cumsum(part)) for part in (self.sizes * self.costs, self.sizes))
        shares = int(np.interp(money, spent, bought) + NO_SHARES)
        while shares and self.first(shares).stake > money + 1e-9:
            shares -= 1
        return shares

    def limit(self, edge: float) -> float:
        """The highest price that leaves this edge. A level that has it, though it lies off the ticks, counts."""
        return max([limit_price(self.value - edge, self.rate, self.tick), *self.with_edge_over(edge).prices])

    def _taken(self, shares: float) -> Array:
        return np.asarray(np.clip(shares - (np.cumsum(self.sizes) - self.sizes), 0, self.sizes))

    def _with_sizes(self, sizes: Array) -> "Supply":
        return replace(self, prices=self.prices[sizes > NO_SHARES], sizes=sizes[sizes > NO_SHARES])


def supplies(priced: pd.DataFrame, levels: pd.DataFrame, purchases: pd.DataFrame) -> list[Supply]:
    """Each side with any edge, in order of row and side, less what was bought since its book was saved.

    `priced` are ladders from `with_edges`, with each quote's `time` and `tick`. Where `levels` lack
    that book, its best quote is all that is known. A price assumed from a midpoint is raised to a tick.
    """
    quotes = priced[[*BIN, "time"]].assign(row=np.arange(len(priced)))
    levels = levels.merge(quotes)
    is_no = levels["side"] == "bid"
    levels = levels.assign(is_no=is_no, price=levels["price"].mask(is_no, 1 - levels["price"]).round(6))
    levels = levels[(levels["price"] > 0) & (levels["price"] < 1)].sort_values("price")
    books, saved = levels.groupby(["row", "is_no"]).indices, levels[["price", "size"]].to_numpy(float)
    since = purchases.merge(quotes.rename(columns={"time": "quoted_at"})).query("time >= quoted_at")
    bought = since.groupby(["row", "side"])["shares"].sum().to_dict()

    found = []
    for side, size in zip(SIDES, ("ask_size", "bid_size"), strict=True):
        rows = np.flatnonzero((priced[f"edge_{side}"] > 0) & ~priced["disputed"])
        bins = priced.iloc[rows]
        quoted = (bins[f"{name}_{side}"] for name in ("price", "cost", "edge", "depth"))
        terms = (bins[name] for name in ("fee_rate", "tick", "min_shares", "assumed_spread"))
        for row, where, price, cost, edge, depth, rate, stated_tick, least, assumed, no_size in zip(
            rows, bins_of(bins), *quoted, *terms, bins[size].isna(), strict=True
        ):
            tick = stated_tick if stated_tick > 0 else likely_tick(price, assumed)
            best = round(math.ceil(price / tick - 1e-6) * tick if assumed else price, 6)
            book = books.get((row, side == "no"))
            prices, sizes = np.array([[best], [depth]]) if book is None else saved[book].T
            unsized = no_size and book is None
            supply = Supply(int(row), where, side == "no", cost + edge, rate, tick, least, prices, sizes, unsized)
            found.append(supply.beyond(bought.get((row, side), 0.0)))
    return sorted(found, key=lambda one: (one.row, one.is_no))
