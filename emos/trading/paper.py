"""Replaying the paper trader over resolved events."""

import heapq
from typing import Any

import numpy as np
import pandas as pd

from emos.arrays import Array, ratio
from emos.scoring.intervals import MIN_DATES, block_starts, ratio_with_interval
from emos.scoring.scores import brier
from emos.timeline import instants, is_public
from emos.trading.policy import Policy
from emos.trading.sizing import SIDES, has_edge, stakes, with_edges

RUIN = 0.5
_YEAR_DAYS = 365
_RUIN_PATHS = 2_000
_KEPT = ["venue", "station", "date", "low", "high", "unit", "p_model", "p_market", "p_pooled", "won", "assumed_spread"]


def paper_trades(bins: pd.DataFrame, policy: Policy) -> pd.DataFrame:
    """A row per trade. Each is sized on the bankroll as it stood: a result counts only once it is public."""
    priced = with_edges(bins, policy).reset_index(drop=True)
    tempting = priced[priced["event"].isin(priced.loc[has_edge(priced, policy), "event"])]
    bankroll = policy.bankroll
    unsettled: list[tuple[np.datetime64, float, float]] = []
    trades: list[tuple[int, str, float, float, float, float]] = []
    for _, ladder in tempting.groupby(["decided_at", "event"]):
        while unsettled and is_public(np.array(unsettled[0][0]), instants(ladder["decided_at"])[0]):
            bankroll += heapq.heappop(unsettled)[2]
        room = policy.open_cap * bankroll - sum(stake for _, stake, _ in unsettled)
        money = stakes(ladder, policy, bankroll, max(room, 0))
        for position, side in zip(*np.nonzero(money), strict=True):
            stake, cost = money[position, side], ladder[f"cost_{SIDES[side]}"].iloc[position]
            profit = stake / cost * (ladder["won"].iloc[position] != side) - stake
            believed = stake / cost * ladder[f"edge_{SIDES[side]}"].iloc[position]
            trades.append((ladder.index[position], SIDES[side], cost, stake, believed, profit))
            heapq.heappush(unsettled, (instants(ladder["resolved_at"])[0], stake, profit))
    table = pd.DataFrame(trades, columns=["row", "side", "cost", "stake", "believed_profit", "profit"])
    table = table.astype(dict.fromkeys(table, float) | {"row": int, "side": str})
    return pd.concat([priced.loc[table.pop("row"), _KEPT].reset_index(drop=True), table], axis=1)


def trading_record(trades: pd.DataFrame, days: Array, policy: Policy) -> dict[str, Any]:
    """`days` are all the dates on which there was something to trade."""
    profit = trades.groupby("date")["profit"].sum().reindex(days, fill_value=0.0).to_numpy()
    bankroll = policy.bankroll + np.cumsum(np.append(0, profit))
    staked, won = trades["stake"].to_numpy(), trades["won"].to_numpy()
    conditional = {
        f"conditional_brier_{who}": float(ratio(brier(trades[f"p_{who}"].to_numpy(), won).sum(), len(won)))
        for who in ("pooled", "market")
    }
    return conditional | {
        "trades": len(trades),
        "at_an_assumed_spread": int(trades["assumed_spread"].sum()),
        "staked": staked.sum(),
        "profit": profit.sum(),
        "believed_edge": float(ratio(trades["believed_profit"].sum(), staked.sum())),
        "realised_edge": ratio_with_interval(trades["profit"].to_numpy(), staked, trades["date"].to_numpy()),
        "max_drawdown": float((1 - bankroll / np.maximum.accumulate(bankroll)).max()),
        "chance_of_ruin": _chance_of_ruin(ratio(profit, bankroll[:-1], -1.0)) if len(trades) else np.nan,
        "dates": np.datetime_as_string(days, "D"),
        "bankroll": bankroll[1:],
    }


def _chance_of_ruin(returns: Array) -> float:
    """The share of years, drawn in blocks from these daily returns, in which the bankroll halves."""
    if len(returns) < MIN_DATES:
        return np.nan
    length = block_starts(len(returns))[0]
    starts = np.random.default_rng(0).integers(len(returns), size=(_RUIN_PATHS, _YEAR_DAYS // length, 1))
    growth = np.log(np.maximum(1 + returns, 1e-12))[(starts + np.arange(length)) % len(returns)]
    return float((np.cumsum(growth.reshape(_RUIN_PATHS, -1), axis=1).min(axis=1) <= np.log(RUIN)).mean())
