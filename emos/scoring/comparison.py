"""Forecasters against the market, on the same events, per station and pooled."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from emos.markets.ladders import as_matrix
from emos.scoring import scores
from emos.scoring.intervals import mean_with_interval
from emos.scoring.resolved import Resolved

POOLED = "all"
FORECASTERS = ("model", "market")
LIVE_BIN_THRESHOLD = 0.05


def event_scores(bins: pd.DataFrame) -> pd.DataFrame:
    """A row per event, with `brier_<forecaster>` and `log_loss_<forecaster>`."""
    events = bins.loc[~bins["event"].duplicated(), ["venue", "station", "truth", "date", "lead"]]
    won = as_matrix(bins, "won")
    live = np.maximum(as_matrix(bins, "p_model"), as_matrix(bins, "p_market")) > LIVE_BIN_THRESHOLD
    for name in FORECASTERS:
        probability = as_matrix(bins, f"p_{name}")
        events[f"brier_{name}"] = scores.brier(probability, won)
        events[f"log_loss_{name}"] = scores.log_loss(probability, won)
        events[f"conditional_brier_{name}"] = scores.brier(probability * live, won * live)
    return events.reset_index(drop=True)


def compare(forecasts: pd.DataFrame, events: pd.DataFrame) -> dict[str, Any]:
    dates = events["date"].to_numpy()
    row: dict[str, Any] = {"station_days": int(forecasts["crps"].count()), "crps": forecasts["crps"].mean()}
    row |= {"events": len(events)} | events.filter(regex="brier|log_loss").mean().to_dict()
    for prefix in ("", "conditional_"):
        difference = events[f"{prefix}brier_model"] - events[f"{prefix}brier_market"]
        row[f"{prefix}brier_difference"] = mean_with_interval(difference.to_numpy(), dates)
    return row


def by_market(resolved: Resolved) -> Iterator[tuple[str, str | None, pd.DataFrame, pd.DataFrame]]:
    """Each station's forecasts with each of its venues' bins, or with none where it has no market."""
    for (icao, truth), forecasts in resolved.forecasts.groupby(["station", "truth"]):
        bins = resolved.bins[(resolved.bins["station"] == icao) & (resolved.bins["truth"] == truth)]
        for venue, ladders in list(bins.groupby("venue")) or [(None, bins)]:
            yield icao, venue, forecasts, ladders
