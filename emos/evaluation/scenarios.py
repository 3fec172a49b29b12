"""A finished backtest's trading, replayed under other assumptions."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from emos.evaluation.paper import replayed_trades
from emos.evaluation.profit import pays_after_costs, trading_record
from emos.evaluation.verdicts import Look
from emos.trading.edges import POOL
from emos.trading.policy import Policy

PROBABILITIES = {"pooled": "p_pooled", "model": "p_model", "fair": "p_fair"}
_OF_A_RECORD = [
    *("trades", "staked", "profit", "believed_edge", "realised_edge", "max_drawdown", "chance_of_ruin"),
    *("at_an_assumed_spread", "control_trades", "control_profit"),
]


@dataclass(frozen=True)
class Scenario:
    """With no `fee_rate` or `spread`, they are as they were. A real quote is widened to `spread`, never narrowed."""

    probability: str
    fee_rate: float | None
    spread: float | None
    kelly_fraction: float
    min_edge: float

    def trades(self, bins: pd.DataFrame, policy: Policy) -> pd.DataFrame:
        """Both traders', on one target's ladders."""
        changes = {"kelly_fraction": self.kelly_fraction, "min_edge": self.min_edge}
        bins = bins.assign(p_pooled=bins[PROBABILITIES[self.probability]])
        if self.fee_rate is not None:
            bins = bins.assign(fee_rate=self.fee_rate)
        if self.spread is not None:
            changes["assumed_spread"] = self.spread
            wider = (self.spread - (bins["ask"].fillna(1) - bins["bid"].fillna(0))).clip(lower=0) / 2
            bins = bins.assign(bid=bins["bid"] - wider, ask=bins["ask"] + wider)
        return replayed_trades(bins, policy.model_copy(update=changes))


def compare_scenarios(bins: pd.DataFrame, scenarios: Sequence[Scenario], policy: Policy) -> list[dict[str, Any]]:
    """A row for each target and scenario. Trying several is a search, so their verdicts share one chance of error."""
    look = Look(daily=False, comparisons=len(scenarios))
    rows = []
    for (target, own), scenario in product(iter(bins.groupby("target")), scenarios):
        trades, days = scenario.trades(own, policy), np.unique(own["date"])
        record, ours = trading_record(trades.assign(closing_line_value=np.nan), days, policy), trades["trader"] == POOL
        judged = {
            "profit_at_midpoints": trades.loc[ours & trades["assumed_spread"], "profit"].sum(),
            "pays_after_costs": pays_after_costs(trades, look).answer if ours.any() else "no trades",
        }
        rows.append({"target": target} | vars(scenario) | {name: record[name] for name in _OF_A_RECORD} | judged)
    return rows
