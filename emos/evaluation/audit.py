"""A calibration audit of anyone's probabilities."""

from typing import Any

import numpy as np
import pandas as pd

from emos.core.arrays import Array
from emos.core.ladders import as_matrix
from emos.evaluation.findings import Error, judge_against_market, judge_calibration, too_few
from emos.layers.confidence import TIERS, fit_confidence, is_right, spread_between, tier_record
from emos.layers.recalibration import earlier_part, try_maps
from emos.scores import probability as scores
from emos.scores.calibration import MIN_FORECASTS, binary_scores, multiclass_scores
from emos.scores.intervals import Estimate, mean_with_interval

CONSTITUENT = "constituent:"


def audit(table: pd.DataFrame, tiers: int = TIERS) -> dict[str, Any]:
    """`table` has `predicted_prob` and `outcome`, and may have `date`, `market_prob` and constituents.

    `event` groups the classes of one question, and `question` is its name. The top-level scores treat each
    row as a yes/no forecast. Without dates, the rows are taken to be in order.
    """
    if "event" in table:
        table = table.assign(event=table.groupby(list({"date", "event"} & set(table)), sort=False).ngroup())
        table = table.sort_values("event", kind="stable")
    order = table.get("date", table.get("event", pd.Series(range(len(table))))).to_numpy()
    probability, outcome = table["predicted_prob"].to_numpy(), table["outcome"].to_numpy()
    events = table["event"].nunique() if "event" in table else len(table)

    groupings = _groupings(table, order)
    calibration = judge_calibration(probability, outcome, groupings, events)
    excess = np.maximum(probability, 1 - probability) - is_right(probability, outcome)
    trial = try_maps(_no_and_yes(probability), _no_and_yes(outcome), order).model_dump()
    content: dict[str, Any] = {
        "calibrated": calibration.answer,
        "error": calibration.error,
        "verdict": "cannot tell",
        "n": len(table),
        "events": events,
        "mean_forecast": probability.mean(),
        "base_rate": outcome.mean(),
        **binary_scores(probability, outcome),
        "sample_too_small": events < MIN_FORECASTS,
        "too_few_to_judge": too_few(groupings),
        "ordered_by": "date" if "date" in table else "row",
        "confidence": _confidence(calibration.error, probability),
        "confidence_minus_accuracy": _estimate(excess, order, groupings),
        "recalibration": trial if events >= MIN_FORECASTS else trial | {"gains": {}},
        "tiers": _tiers(table, probability, outcome, order, tiers),
        "constituents": [name.removeprefix(CONSTITUENT) for name in table.filter(like=CONSTITUENT)],
    }
    if "event" in table:
        matrices = [as_matrix(table, column) for column in ("predicted_prob", "outcome")]
        content["multiclass"] = multiclass_scores(*matrices)
    if "market_prob" in table and (priced := table["market_prob"].notna().to_numpy()).any():
        content |= _against_market(table[priced], order[priced], [groups[priced] for groups in groupings])
    return content


def _groupings(table: pd.DataFrame, order: Array) -> list[Array]:
    """Rows may move together if they share a date or an event, or if one question was forecast on several dates."""
    groupings = [pd.factorize(order)[0]]
    if "question" in table:
        position = table.groupby("event").cumcount() if "event" in table else np.zeros(len(table))
        # A name that comes back with other outcomes, such as a city's, stands for a new question each time.
        if (table.groupby(["question", position])["outcome"].nunique() == 1).all():
            groupings.append(pd.factorize(table["question"])[0])
    return groupings


def _against_market(priced: pd.DataFrame, order: Array, groupings: list[Array]) -> dict[str, Any]:
    probability, market, outcome = (priced[name].to_numpy() for name in ("predicted_prob", "market_prob", "outcome"))
    ours, theirs = scores.brier(probability, outcome), scores.brier(market, outcome)
    return {
        "verdict": judge_against_market(probability, market, outcome, groupings),
        "market": {
            "n": len(priced),
            "too_few_to_judge": too_few(groupings),
            "brier": theirs.mean(),
            "forecasts_brier": ours.mean(),
            "brier_skill": scores.skill(ours, theirs),
            "brier_difference": _estimate(ours - theirs, order, groupings),
        },
    }


def _estimate(values: Array, order: Array, groupings: list[Array]) -> Estimate:
    return Estimate(values.mean(), np.nan, np.nan, True) if too_few(groupings) else mean_with_interval(values, order)


def _confidence(error: Error | None, probability: Array) -> str:
    """Too high is the same as overconfident only where every forecast backs a yes."""
    if error is None:
        return "no clear tendency"
    names = {"too extreme": "overconfident", "too timid": "underconfident"}
    if not error.band and (probability > 0.5).all():
        names |= {"too high": "overconfident", "too low": "underconfident"}
    return names.get(error.way, error.way)


def _no_and_yes(yes: Array) -> Array:
    return np.column_stack([1 - yes, yes])


def _tiers(table: pd.DataFrame, probability: Array, outcome: Array, order: Array, tiers: int) -> list[dict[str, Any]]:
    """Fitted on the earlier half, and judged on the later."""
    disagreement = spread_between(table.filter(like=CONSTITUENT).to_numpy(float))
    early = earlier_part(order, 0.5)
    layer = fit_confidence(probability[early], disagreement[early], outcome[early], tiers)
    if layer is None:
        return []
    event = table["event"].to_numpy() if "event" in table else np.arange(len(table))
    confidence, tier = layer.apply(probability[~early], disagreement[~early])
    return tier_record(probability[~early], outcome[~early], confidence, tier, event[~early])
