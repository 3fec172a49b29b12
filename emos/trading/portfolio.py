"""One decision's advice: the trades across all open ladders, given what is held, and why the rest have none."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from emos.core.arrays import Array
from emos.core.ladders import EVENT_KEY
from emos.core.records import PASS, TRADE, empty
from emos.core.timeline import instants, is_public
from emos.layers.stack import Layers
from emos.trading.edges import SIDES
from emos.trading.kelly import Bets, allocate
from emos.trading.policy import Policy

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


def has_edge(priced: pd.DataFrame, policy: Policy) -> pd.Series:
    best = np.fmax(priced["edge_yes"], priced["edge_no"])
    return (best > policy.min_edge) & ~priced["disputed"]


def advise(priced: pd.DataFrame, account: Account, policy: Policy) -> pd.DataFrame:
    """The new trades on ladders from `with_edges`, best first, with the columns of those bins."""
    tempting = priced[priced["event"].isin(priced.loc[has_edge(priced, policy), "event"])]
    ladders = [_Ladder.of(bins, account, policy) for _, bins in tempting.groupby(EVENT_KEY)]
    if not ladders or not account.bankroll:
        return priced.iloc[:0].assign(side="", cost=0.0, edge=0.0, stake=0.0)
    stakes = allocate([one.bets for one in ladders], policy.kelly_fraction * account.bankroll, account.room(policy))
    offers = pd.concat([one.offers for one in ladders]).assign(stake=np.round(np.concatenate(stakes), 2))
    trades = priced.loc[offers.index].assign(**{name: column.to_numpy() for name, column in offers.items()})
    trades = trades[trades["stake"].to_numpy() > 0]
    return trades.iloc[np.argsort(-believed_profit(trades).to_numpy(), kind="stable")]


def believed_profit(trades: pd.DataFrame) -> pd.Series:
    return trades["stake"] / trades["cost"] * trades["edge"]


def as_booked(trades: pd.DataFrame, trader: str) -> pd.DataFrame:
    return trades.assign(trader=trader)[list(TRADE)].astype(TRADE).reset_index(drop=True)


def passes(
    priced: pd.DataFrame, trades: pd.DataFrame, account: Account, layers: Mapping[str, Layers], policy: Policy
) -> pd.DataFrame:
    """A row for each ladder without a new trade, with its key in `PASSES`."""
    rows = []
    for _, bins in priced[~priced["event"].isin(trades["event"])].groupby("event"):
        first = bins.iloc[0]
        pool = layers[first["layers"]].pools.get(first["venue"])
        holds = {
            "no_prices": bool(first["no_market"]),
            "same_day": first["lead"] == 0,
            "disputed": first["disputed"],
            "no_book": bins[["cost_yes", "cost_no"]].isna().all(axis=None),
        }
        if not has_edge(bins, policy).any():
            holds |= {"untrained": pool is None or pool.events < _TRAINED_EVENTS, "min_edge": True}
        else:
            ladder = _Ladder.of(bins, account, policy)
            with_room = (
                account.bankroll and allocate([ladder.bets], policy.kelly_fraction * account.bankroll, np.inf)[0].any()
            )
            holds |= {"no_room": bool(with_room), "held": bool(ladder.bets.held.any()), "too_small": True}
        rows.append({**first[[*EVENT_KEY, "decided_at"]], "reason": next(name for name in holds if holds[name])})
    return pd.DataFrame(rows).astype(PASS) if rows else empty(PASS)


@dataclass(frozen=True)
class _Ladder:
    """`offers` has a row for each side with an edge, indexed by its bin, in the order of `bets`."""

    offers: pd.DataFrame
    bets: Bets

    @classmethod
    def of(cls, bins: pd.DataFrame, account: Account, policy: Policy) -> "_Ladder":
        cost, edge, depth = (
            np.column_stack([bins[f"{name}_{side}"].to_numpy() for side in SIDES]) for name in ("cost", "edge", "depth")
        )
        position, side = np.nonzero(edge > policy.min_edge)
        cost, edge, depth = cost[position, side], edge[position, side], depth[position, side]
        low, high, belief = (bins[name].to_numpy() for name in ("low", "high", "belief"))
        pays = (np.arange(len(bins))[:, None] == position) != (side == 1)

        held = account.held
        held = held[np.all([held[name].to_numpy() == bins[name].to_numpy()[0] for name in EVENT_KEY], axis=0)]
        held_stake, held_cost, held_no = (
            held["stake"].to_numpy(),
            held["cost"].to_numpy(),
            held["side"].to_numpy() == "no",
        )
        in_bin: Array = (low[:, None] >= held["low"].to_numpy()) & (high[:, None] <= held["high"].to_numpy())
        # A paper trade leaves the book as it was, so the same offer must not be bought twice.
        same_offer = in_bin[position] & (held_no == (side == 1)[:, None]) & np.isclose(held_cost, cost[:, None])
        most = np.minimum(
            policy.bin_cap * account.bankroll - in_bin[position] @ held_stake, depth * cost - same_offer @ held_stake
        )
        bets = Bets(
            probability=belief,
            # Each share is charged the part of its chance that `with_edges` does not credit.
            returns=(pays - (belief @ pays - edge)) / cost,
            held=((in_bin != held_no) / held_cost - 1) @ held_stake,
            least=bins["min_shares"].to_numpy()[position] * cost,
            most=np.maximum(most, 0),
            room=policy.event_cap * account.bankroll - held_stake.sum(),
        )
        offers = pd.DataFrame({"side": np.array(SIDES)[side], "cost": cost, "edge": edge}, bins.index[position])
        return cls(offers, bets)
