"""Several recipes replayed on the same days."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from emos.core.records import FORECAST_KEY
from emos.distributions.forecast import observed_crps
from emos.features.recipes import Recipe
from emos.pipeline.forecaster import Forecaster
from emos.scores.calibration import whole_degree_log_loss
from emos.scores.intervals import mean_with_interval


def compare_recipes(first: Forecaster, rivals: Sequence[Recipe], wanted: pd.DataFrame) -> list[dict[str, Any]]:
    """A row per recipe and lead. Each rival is set against `first` on the days that both forecast."""
    reference = _scores(first, wanted)
    rows = _rows(first.recipe, reference, reference)
    for recipe in rivals:
        rows += _rows(
            recipe,
            _scores(first.with_recipe(recipe), wanted),
            reference,
        )
    return sorted(rows, key=lambda row: row["lead"])


def _scores(forecaster: Forecaster, wanted: pd.DataFrame) -> pd.DataFrame:
    forecasts = forecaster.forecast(wanted).table.dropna(subset="observed_c")
    fits = forecaster.fits
    training = [
        fits[fit].training_crps_c.get(lead, np.nan)
        for fit, lead in zip(forecasts["fit"], forecasts["lead"], strict=True)
    ]
    scores = {"crps": observed_crps(forecasts), "log_loss": whole_degree_log_loss(forecasts), "training_crps": training}
    return forecasts[FORECAST_KEY].assign(**scores)


def _rows(recipe: Recipe, scores: pd.DataFrame, reference: pd.DataFrame) -> list[dict[str, Any]]:
    rows = []
    for lead, both in scores.merge(reference, on=FORECAST_KEY, suffixes=("", "_first")).groupby("lead"):
        dates = both["date"].to_numpy()
        row = {
            "recipe": recipe.label,
            "lead": lead,
            "station_days": len(both),
            "training_crps": both["training_crps"].mean(),
        }
        for score in ("crps", "log_loss"):
            row[score] = mean_with_interval(both[score].to_numpy(), dates)
            row[f"{score}_cost"] = mean_with_interval((both[score] - both[f"{score}_first"]).to_numpy(), dates)
        rows.append(row | {"without": ", ".join(recipe.dropped)})
    return rows
