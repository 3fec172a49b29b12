"""Forecasters against the market on the same events, and the verdicts that follow."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from emos.core.ladders import as_matrix
from emos.evaluation.resolved import Resolved
from emos.evaluation.verdicts import Look, Verdict, is_calibrated, weak_layer
from emos.scores import probability as scores
from emos.scores.calibration import MIN_FORECASTS, distribution_checks
from emos.scores.intervals import mean_with_interval, ratio_with_interval

POOLED = "all"
FORECASTERS = ("model", "market", "pooled", "fair", "sharpened")
LIVE_BIN_THRESHOLD = 0.05
VERDICTS = {"yes": "ahead", "no": "behind", "cannot tell": "cannot tell"}


def event_scores(bins: pd.DataFrame) -> pd.DataFrame:
    """A row per event, with `brier_<forecaster>`, `log_loss_<forecaster>` and the variances of the judged gaps."""
    events = bins.loc[~bins["event"].duplicated(), ["venue", "station", "date", "lead"]].reset_index(drop=True)
    won = as_matrix(bins, "won")
    probabilities = {name: as_matrix(bins, f"p_{name}") for name in FORECASTERS}
    live = np.maximum(probabilities["model"], probabilities["market"]) > LIVE_BIN_THRESHOLD
    columns = {f"brier_{name}": scores.brier(matrix, won) for name, matrix in probabilities.items()}
    columns |= {f"log_loss_{name}": scores.log_loss(matrix, won) for name, matrix in probabilities.items()}
    columns |= {
        f"conditional_brier_{name}": scores.brier(probabilities[name] * live, won * live) for name in FORECASTERS[:2]
    }
    model, market, pooled, fair = (probabilities[name] for name in FORECASTERS[:4])
    log_gaps = np.log(np.maximum(pooled, scores.LOG_LOSS_FLOOR) / np.maximum(fair, scores.LOG_LOSS_FLOOR))
    columns["brier_lead"] = columns["brier_market"] - columns["brier_model"]
    columns["lead_variance"] = scores.variance_of_gap(2 * (model - market), model, market)
    columns["fair_lead_variance"] = scores.variance_of_gap(2 * (model - fair), model, fair)
    columns["information_variance"] = scores.variance_of_gap(log_gaps, pooled, fair)
    return events.assign(**columns)


def compare(forecasts: pd.DataFrame, events: pd.DataFrame, pays: Verdict | None, look: Look) -> dict[str, Any]:
    """One row of the verdict table. A lead or a gain is better above zero, and a difference is model − market.

    `pays` is None where there was no trade.
    """
    observed = forecasts[forecasts["observed_c"].notna()]
    dates = events["date"].to_numpy()
    row: dict[str, Any] = {"station_days": len(observed), "crps": observed["crps"].mean(), "events": len(events)}
    row |= events.filter(regex="brier|log_loss").mean().to_dict() | distribution_checks(observed)

    def gap(one: str, other: str) -> Any:
        return (events[one] - events[other]).to_numpy()

    for score in ("brier", "conditional_brier", "log_loss"):
        row[f"{score}_difference"] = mean_with_interval(gap(f"{score}_model", f"{score}_market"), dates)
    row["brier_lead"] = row["brier_difference"].negated()
    for name in ("model", "pooled", "fair", "sharpened"):
        row[f"brier_ratio_{name}"] = ratio_with_interval(
            events[f"brier_{name}"].to_numpy(), events["brier_market"].to_numpy(), dates
        )
    for name in ("pooled", "fair"):
        row[f"log_loss_gain_{name}"] = mean_with_interval(gap("log_loss_market", f"log_loss_{name}"), dates)
    row["brier_skill_against_market"] = 1 - row["brier_ratio_model"].value

    # Prices react to the day's reports before the feed shows them, so the same day is never judged.
    judged = (events["lead"] > 0).to_numpy()
    ahead, ahead_of_fair, informs = (
        look.judge(gains[judged], events[variances].to_numpy()[judged], dates[judged])
        for gains, variances in (
            (gap("brier_market", "brier_model"), "lead_variance"),
            (gap("brier_fair", "brier_model"), "fair_lead_variance"),
            (gap("log_loss_fair", "log_loss_pooled"), "information_variance"),
        )
    )
    calibrated, unjudged = is_calibrated(observed, look), "same day" if len(events) else "no market"
    return row | {
        "verdict": VERDICTS[ahead.answer] if judged.any() else unjudged,
        "lead_over_market": ahead,
        "verdict_against_fair": VERDICTS[ahead_of_fair.answer] if judged.any() else unjudged,
        "lead_over_fair": ahead_of_fair,
        "calibrated": calibrated,
        "adds_information": informs.answer if judged.any() else None,
        "pool_gain_over_fair": informs,
        "pays_after_costs": pays.answer if pays else "no trades" if judged.any() else None,
        "weak_layer": weak_layer(calibrated, ahead.answer, informs.answer, pays.answer if pays else "cannot tell"),
        "sample_too_small": (len(events) or len(observed)) < MIN_FORECASTS,
    }


def by_market(resolved: Resolved) -> Iterator[tuple[str, str, str | None, pd.DataFrame]]:
    """Each station and truth, with each of its venues' bins, or with none where it has no market."""
    positions = resolved.bins.groupby(["station", "truth"]).indices
    for icao, truth in sorted(resolved.forecasts.groupby(["station", "truth"]).indices):
        bins = resolved.bins.iloc[positions.get((icao, truth), [])]
        for venue, ladders in list(bins.groupby("venue")) or [(None, bins)]:
            yield icao, truth, venue, ladders
