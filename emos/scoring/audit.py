"""A calibration audit of anyone's probabilities."""

from typing import Any

import numpy as np
import pandas as pd

from emos.arrays import Array
from emos.layers.confidence import TIERS, fit_confidence, is_right, spread_between, tier_record
from emos.layers.recalibration import earlier_part, try_maps
from emos.markets.ladders import as_matrix
from emos.scoring import scores
from emos.scoring.calibration import MIN_FORECASTS, binary_scores, multiclass_scores
from emos.scoring.intervals import mean_with_interval

CONSTITUENT = "constituent:"


def audit(table: pd.DataFrame, tiers: int = TIERS) -> dict[str, Any]:
    """`table` has `predicted_prob` and `outcome`, and may have `date`, `event`, `market_prob` and constituents.

    The top-level scores treat each row as a yes/no forecast. Without dates, the rows are taken to be in order.
    """
    if "event" in table:
        table = table.assign(event=table.groupby(list({"date", "event"} & set(table)), sort=False).ngroup())
        table = table.sort_values("event", kind="stable")
    order = table.get("date", table.get("event", pd.Series(range(len(table))))).to_numpy()
    probability, outcome = table["predicted_prob"].to_numpy(), table["outcome"].to_numpy()
    events = table["event"].nunique() if "event" in table else len(table)

    excess = mean_with_interval(np.maximum(probability, 1 - probability) - is_right(probability, outcome), order)
    tendency = "overconfident" if excess.value > 0 else "underconfident"
    content = {"n": len(table), "events": events, "base_rate": outcome.mean()} | binary_scores(probability, outcome)
    content |= {
        "sample_too_small": events < MIN_FORECASTS,
        "ordered_by": "date" if "date" in table else "row",
        "confidence": "no clear tendency" if excess.crosses_zero or abs(excess.value) < 1e-9 else tendency,
        "confidence_minus_accuracy": excess,
        "recalibration": try_maps(_no_and_yes(probability), _no_and_yes(outcome), order).model_dump(),
        "tiers": _tiers(table, probability, outcome, order, tiers),
    }
    if "event" in table:
        matrices = [as_matrix(table, column) for column in ("predicted_prob", "outcome")]
        content["multiclass"] = multiclass_scores(*matrices)
    if "market_prob" in table and (priced := table["market_prob"].notna().to_numpy()).any():
        ours, theirs = (
            scores.brier(table[name].to_numpy(), outcome)[priced] for name in ("predicted_prob", "market_prob")
        )
        content["market"] = {
            "n": int(priced.sum()),
            "brier": theirs.mean(),
            "brier_skill": scores.skill(ours, theirs),
            "brier_difference": mean_with_interval(ours - theirs, order[priced]),
        }
    return content


def _no_and_yes(yes: Array) -> Array:
    return np.column_stack([1 - yes, yes])


def _tiers(table: pd.DataFrame, probability: Array, outcome: Array, order: Array, tiers: int) -> list[dict[str, Any]]:
    """Fitted on the earlier half, and judged on the later."""
    disagreement = spread_between(table.filter(like=CONSTITUENT).to_numpy(float))
    early = earlier_part(order, 0.5)
    layer = fit_confidence(probability[early], disagreement[early], outcome[early], tiers)
    if layer is None:
        return []
    return tier_record(probability[~early], outcome[~early], *layer.apply(probability[~early], disagreement[~early]))
