"""The paper trader's advice: the trades across all open ladders, given what is held, and why the rest have none."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from emos.core.arrays import Array
from emos.core.records import PASS, TRADE
from emos.core.timeline import instants, is_public
from emos.layers.stack import Layers
from emos.trading.edges import SIDES
from emos.trading.policy import Policy
from emos.trading.sizing import Event, Holding, Ladder, Offers, events_of, holdings_of, ladders_of, stakes_on

# With fewer past events than this, the pool is still little but the market.
_TRAINED_EVENTS = 20

# Each reason for no trade, in the order in which they are asked.
PASSES = {
    "no_prices": "the ladder has no usable prices",
    "same_day": "the same day is never traded or judged",
    "disputed": "the sources are far apart, and it cannot be told which is wrong",
    "no_book": "the book has no quote to trade at",
    "untrained": "the pool is untrained, so it only repeats the market. `emos backfill --source VENUE` trains it",
    "min_edge": "no edge is above min_edge after spread and fees",
    "held": "what is already held here is as much as the edge, the book and the caps allow",
    "no_room": "there is no room under open_cap, which went to better or earlier trades",
    "too_small": "the stake that the edge, the book and the caps allow is under the least order",
}


@dataclass(frozen=True)
class Account:
    """A trader at one moment: the bankroll after the results that are public, and the trades still open."""

    bankroll: float
    held: pd.DataFrame

    @classmethod
    def at(cls, moment: np.datetime64, settled: pd.DataFrame, policy: Policy) -> "Account":
        """`settled` are the trader's trades, with `profit` and `resolved_at` where they have them."""
        placed = settled[is_public(instants(settled["decided_at"]), moment)]
        closed = placed["profit"].notna() & is_public(instants(placed["resolved_at"]), moment)
        return cls(max(policy.bankroll + placed.loc[closed, "profit"].sum(), 0.0), placed[~closed])

    def room(self, policy: Policy) -> float:
        return max(policy.open_cap * self.bankroll - float(self.held["stake"].sum()), 0.0)


def advise(priced: pd.DataFrame, account: Account, policy: Policy) -> pd.DataFrame:
    """The new trades on ladders from `with_edges`, best first, with the columns of those bins."""
    offers, held = best_offers(priced, policy), holdings_of(account.held)
    ladders = [not_yet_bought(one, held.get(one.event, ())) for one in ladders_of(priced, offers)]
    return as_trades(priced, offers, stakes_on(ladders, held, account.bankroll, account.room(policy), policy))


def best_offers(priced: pd.DataFrame, policy: Policy) -> Offers:
    """The paper trader buys only at the best quote."""
    cost, edge, depth = (
        np.column_stack([priced[f"{name}_{side}"].to_numpy(float) for side in SIDES])
        for name in ("cost", "edge", "depth")
    )
    row, side = tempting = np.nonzero((edge > policy.min_edge) & ~priced["disputed"].to_numpy(bool)[:, None])
    least = priced["min_shares"].to_numpy(float)[row] * cost[tempting]
    return Offers(row, side == 1, cost[tempting], edge[tempting], depth[tempting], least)


def not_yet_bought(ladder: Ladder, held: Sequence[Holding]) -> Ladder:
    """A paper trade leaves the book as it was, so the same offer must not be bought twice."""
    offers = ladder.offers
    for one in held:
        same = ladder.within(one)[offers.row] & (offers.is_no == one.is_no)
        same &= np.isclose(one.stake / one.shares, offers.cost)
        offers = offers._replace(shares=offers.shares - one.shares * same)
    return ladder._replace(offers=offers)


def as_trades(priced: pd.DataFrame, offers: Offers, stakes: Array) -> pd.DataFrame:
    """The bins of the offers that have a stake, best first."""
    taken = np.flatnonzero(stakes)
    taken = taken[np.argsort(-(stakes / offers.cost * offers.edge)[taken], kind="stable")]
    sides = np.array(SIDES)[offers.is_no[taken].astype(int)]
    return priced.iloc[offers.row[taken]].assign(
        side=sides, cost=offers.cost[taken], edge=offers.edge[taken], stake=stakes[taken]
    )


def believed_profit(trades: pd.DataFrame) -> pd.Series:
    return trades["stake"] / trades["cost"] * trades["edge"]


def as_booked(trades: pd.DataFrame, trader: str) -> pd.DataFrame:
    return trades.assign(trader=trader)[list(TRADE)].astype(TRADE).reset_index(drop=True)


def passes(
    priced: pd.DataFrame, trades: pd.DataFrame, account: Account, layers: Mapping[str, Layers], policy: Policy
) -> pd.DataFrame:
    """A row for each ladder without a new trade, with its key in `PASSES`."""
    idle, held = priced[~priced["event"].isin(trades["event"])], holdings_of(account.held)
    wanted = {
        one.event
        for one in ladders_of(idle, best_offers(idle, policy))
        if stakes_on([not_yet_bought(one, held.get(one.event, ()))], held, account.bankroll, np.inf, policy).any()
    }
    return reasons_to_pass(idle, wanted, held, layers, policy)


def reasons_to_pass(
    idle: pd.DataFrame, wanted: Container[Event], held: Container[Event], layers: Mapping[str, Layers], policy: Policy
) -> pd.DataFrame:
    """Why each of these ladders has no trade. Those `wanted` would have one, but for `open_cap`."""
    first = idle.drop_duplicates("event")
    best_edge = np.fmax(idle["edge_yes"], idle["edge_no"]).groupby(idle["event"], sort=False).max().to_numpy()
    pools = [layers[name].pools.get(venue) for name, venue in zip(first["layers"], first["venue"], strict=True)]
    no_edge, events = ~(best_edge > policy.min_edge), events_of(first)
    holds = {
        "no_prices": first["no_market"] != "",
        "same_day": first["lead"] == 0,
        "disputed": first["disputed"],
        "no_book": np.isnan(best_edge),
        "untrained": no_edge & np.array([pool is None or pool.events < _TRAINED_EVENTS for pool in pools], bool),
        "min_edge": no_edge,
        "no_room": [event in wanted for event in events],
        "held": [event in held for event in events],
    }
    reason = np.select([np.asarray(marks, bool) for marks in holds.values()], list(holds), "too_small")
    return first.assign(reason=reason)[list(PASS)].astype(PASS).reset_index(drop=True)
