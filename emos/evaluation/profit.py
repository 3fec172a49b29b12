"""What the paper trades have come to, and whether that is more than luck."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from emos.core.arrays import Array, ratio
from emos.evaluation.verdicts import MIN_DAYS, Look, Verdict
from emos.scores.intervals import Estimate, block_starts, ratio_with_interval
from emos.scores.probability import brier
from emos.trading.edges import POOL
from emos.trading.policy import Policy
from emos.trading.portfolio import believed_profit

RUIN = 0.5
_YEAR_DAYS = 365
_RUIN_PATHS = 2_000
# Resampling shows only what has happened, so it needs this many wins and as many losses.
_ENOUGH_OF_EACH = 10
_IMAGINED_TOTAL_LOSSES = 6


def trading_record(trades: pd.DataFrame, days: Array, policy: Policy) -> dict[str, Any]:
    """Of both traders' closed trades. `days` are the dates on which there was something to trade."""
    days = np.union1d(days, trades["date"].to_numpy(days.dtype))
    trades, control = trades[trades["trader"] == POOL], trades[trades["trader"] != POOL]
    profit, control_profit = (
        rows.groupby("date")["profit"].sum().reindex(days, fill_value=0.0).to_numpy() for rows in (trades, control)
    )
    bankroll = policy.bankroll + np.cumsum(np.append(0, profit))
    staked, won = trades["stake"].to_numpy(), trades["won"].to_numpy()
    conditional = {
        f"conditional_brier_{who}": float(ratio(brier(trades[f"p_{who}"].to_numpy(), won).sum(), len(won)))
        for who in ("pooled", "market")
    }
    fewest = min((trades["profit"] > 0).sum(), (trades["profit"] < 0).sum())
    can_resample = fewest >= _ENOUGH_OF_EACH and trades["date"].nunique() >= MIN_DAYS
    return conditional | {
        "trades": len(trades),
        "at_an_assumed_spread": int(trades["assumed_spread"].sum()),
        "staked": staked.sum(),
        "profit": profit.sum(),
        "control_trades": len(control),
        "control_profit": control_profit.sum(),
        "believed_edge": float(ratio(believed_profit(trades).sum(), staked.sum())),
        "realised_edge": _realised_edge(trades),
        "closing_line_value": _closing_line_value(trades),
        "control_closing_line_value": _closing_line_value(control),
        "max_drawdown": float((1 - bankroll / np.maximum.accumulate(bankroll)).max()),
        "chance_of_ruin": _chance_of_ruin(ratio(profit, bankroll[:-1], -1.0)) if can_resample else np.nan,
        "dates": np.datetime_as_string(days, "D"),
        "bankroll": bankroll[1:],
        "control_bankroll": policy.bankroll + np.cumsum(control_profit),
    }


def pays_after_costs(trades: pd.DataFrame, look: Look) -> Verdict:
    """On each day's profit from the pool's trades at real quotes. Nobody could have bought at a midpoint.

    A run of wins has no variance of its own. So the variance is at least what the prices imply, plus
    that of a few imagined days on which everything is lost, as it can be when the bets move together.
    """
    real = trades[(trades["trader"] == POOL) & ~trades["assumed_spread"]]
    daily = real.assign(variance=_fair_variance(real)).groupby("date")[["profit", "stake", "variance"]].sum()
    least = daily["variance"] + _IMAGINED_TOTAL_LOSSES * daily["stake"] ** 2 / max(len(daily), 1)
    return look.judge(daily["profit"].to_numpy(), least.to_numpy(), daily.index.to_numpy())


def _fair_variance(trades: pd.DataFrame) -> pd.Series:
    """Of a trade's profit, if it wins as often as its cost says: stake² · (1 − cost) ÷ cost."""
    return trades["stake"] ** 2 * (1 - trades["cost"]).clip(lower=0) / trades["cost"]


def _realised_edge(trades: pd.DataFrame) -> Estimate:
    """Profit ÷ stake. The interval is never narrower than the luck that the prices themselves imply."""
    found = ratio_with_interval(trades["profit"].to_numpy(), trades["stake"].to_numpy(), trades["date"].to_numpy())
    luck = 1.96 * float(ratio(np.sqrt(_fair_variance(trades).sum()), trades["stake"].sum()))
    low, high = np.minimum(found.low, max(found.value - luck, -1)), np.maximum(found.high, found.value + luck)
    return replace(found, low=float(low), high=float(high), crosses_zero=not (low > 0 or high < 0))


def _closing_line_value(trades: pd.DataFrame) -> Estimate:
    """What the shares were worth at the closing line, less their cost, ÷ the stake. It is no profit."""
    known = trades[trades["closing_line_value"].notna()]
    value = known["closing_line_value"] * known["stake"] / known["cost"]
    return ratio_with_interval(value.to_numpy(), known["stake"].to_numpy(), known["date"].to_numpy())


def _chance_of_ruin(returns: Array) -> float:
    """The share of years, drawn in blocks from these daily returns, in which the bankroll halves."""
    length = block_starts(len(returns))[0]
    starts = np.random.default_rng(0).integers(len(returns), size=(_RUIN_PATHS, _YEAR_DAYS // length, 1))
    growth = np.log(np.maximum(1 + returns, 1e-12))[(starts + np.arange(length)) % len(returns)]
    return float((np.cumsum(growth.reshape(_RUIN_PATHS, -1), axis=1).min(axis=1) <= np.log(RUIN)).mean())
