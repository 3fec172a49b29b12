"""Reading back the folder that `emos backtest --out` wrote."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from emos.core.errors import InputError
from emos.core.ladders import numbered
from emos.core.records import DATE
from emos.layers.stack import Layers
from emos.model.fit import Fit
from emos.pipeline.forecaster import FORECAST_KEY
from emos.pipeline.outlook import Outlook, shared_with_bins


def read_backtest(folder: Path) -> Outlook:
    try:
        saved = json.loads((folder / "fits.json").read_bytes())
        fits = {name: Fit.model_validate(fit) for name, fit in saved["fits"].items()}
        layers = {name: Layers.model_validate(one) for name, one in saved["layers"].items()}
        forecasts = _table(folder / "forecasts.csv").merge(_table(folder / "predictors.csv"), "left", on=FORECAST_KEY)
        bins = _table(folder / "bins.csv").fillna({"low": -np.inf, "high": np.inf})
        bins = bins.merge(shared_with_bins(forecasts).drop(columns="unit"), "left", on=FORECAST_KEY)
        if set(forecasts["fit"]) - set(fits) or set(bins["layers"]) - set(layers):
            raise ValueError("its tables name a fit that fits.json lacks")
    except (OSError, ValueError, KeyError) as error:
        raise InputError(f"{folder} is not as `emos backtest --out` wrote it: {str(error)[:200]}") from error
    return Outlook(forecasts, numbered(bins), fits, layers)


def _table(path: Path) -> pd.DataFrame:
    text = dict.fromkeys(("station", "venue", "fit", "layers"), str)
    table = pd.read_csv(path, dtype=text, keep_default_na=False, na_values="")
    if "venue" in table:
        table["venue"] = table["venue"].str.removeprefix("'")
    return table.drop(columns="simulated", errors="ignore").astype({"date": DATE, "lead": int})
