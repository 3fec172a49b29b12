"""`emos paper`."""

import math
from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd

from emos.core.errors import InputError, NotEnoughDataError
from emos.evaluation.scenarios import PROBABILITIES, Scenario, compare_scenarios
from emos.trading.edges import POOL
from emos.trading.policy import Policy
from ingest.files.saved import read_traded

_MOST_SCENARIOS = 200


def paper_at(folder: Path, policy: Policy, tried: Mapping[str, Sequence[Any] | None]) -> dict[str, Any]:
    """What `emos paper --json` prints. `tried` has values for fields of `Scenario`, and each combination is a row."""
    usual = Scenario("pooled", None, None, policy.kelly_fraction, policy.min_edge)
    values = [list(dict.fromkeys(tried.get(name) or [value])) for name, value in vars(usual).items()]
    if unknown := set(values[0]) - set(PROBABILITIES):
        raise InputError(f"Unknown probability {min(unknown)!r}. Choose from {', '.join(PROBABILITIES)}.")
    if (count := math.prod(map(len, values))) > _MOST_SCENARIOS:
        raise InputError(f"These options make {count:,} combinations. Ask for {_MOST_SCENARIOS} or fewer.")
    bins, stakes = read_traded(folder)
    if not (bins["lead"] > 0).any():
        raise NotEnoughDataError(
            f"{folder} has no ladder to trade. That takes prices and results, and a backtest at --lead 1 or more."
        )
    again = pd.concat(usual.trades(own, policy) for _, own in bins.groupby("target"))
    return {
        "simulated": bool(bins["simulated"].any()),
        "first": bins["date"].min().date(),
        "last": bins["date"].max().date(),
        "events": bins["event"].nunique(),
        "bankroll": policy.bankroll,
        "settings_match": sorted(again.loc[again["trader"] == POOL, "stake"]) == sorted(stakes),
        "scenarios": compare_scenarios(bins, [Scenario(*one) for one in product(*values)], policy),
    }
