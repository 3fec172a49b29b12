"""One backtest at several times of day."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from emos.evaluation.comparison import compare, event_scores
from emos.evaluation.drift import drift
from emos.evaluation.profit import pays_after_costs, trading_record
from emos.evaluation.resolved import Resolved
from emos.evaluation.verdicts import Look
from emos.trading.edges import POOL
from emos.trading.policy import Policy

_SCORES = (
    *("station_days", "crps", "events", "brier_lead", "verdict", "log_loss_gain_pooled", "log_loss_gain_fair"),
    *("adds_information", "pays_after_costs"),
)
_PAPER = ("trades", "at_an_assumed_spread", "believed_edge", "closing_line_value", "profit", "control_profit")


def compare_hours(replays: Mapping[str, tuple[Resolved, pd.DataFrame]], policy: Policy) -> list[dict[str, Any]]:
    """A row for each time, on its own days and events. The verdicts allow for the number of times tried."""
    look, rows = Look(daily=False).shared_among(len(replays)), []
    for at, (resolved, trades) in replays.items():
        events = event_scores(resolved.bins)
        pays = pays_after_costs(trades, look) if (trades["trader"] == POOL).any() else None
        scores = compare(resolved.forecasts, events, pays, look)
        paper = trading_record(trades, np.unique(events["date"]), policy)
        row = {"at": at} | {name: scores[name] for name in _SCORES} | {name: paper[name] for name in _PAPER}
        rows.append(row | {"drift": drift(resolved.bins, look)})
    return rows
