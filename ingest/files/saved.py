"""Reading back the folder that `emos backtest --out` wrote."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

from emos.core.errors import InputError
from emos.core.ladders import numbered
from emos.core.records import DATE, FORECAST, FORECAST_BIN, FORECAST_KEY, INSTANT, LABEL, NUMBER, QUOTE, TERMS
from emos.core.targets import TMAX
from emos.features.table import Features
from emos.layers.stack import Layers
from emos.model.fit import Fit
from emos.pipeline.outlook import Outlook

# What a replay of the trading needs beyond the bins and their probabilities.
_TRADED_ON = {"disputed": "bool", "decided_at": INSTANT, "resolved_at": INSTANT} | QUOTE | TERMS


def read_backtest(folder: Path) -> Outlook:
    with _as_written(folder):
        saved = json.loads((folder / "fits.json").read_bytes())
        fits = {name: Fit.model_validate(fit) for name, fit in saved["fits"].items()}
        layers = {name: Layers.model_validate(one) for name, one in saved["layers"].items()}
        flat = _table(folder / "forecasts.csv").merge(_table(folder / "predictors.csv"), "left", on=FORECAST_KEY)
        features = Features.from_flat(flat)
        forecasts = flat.copy().assign(**features.days[["disputed", "chance_of_less"]])[[*FORECAST, "crps"]]
        bins = _bins(folder).drop(columns=["disputed", "decided_at"], errors="ignore")
        # A folder that was saved beside a store of format 1 has neither.
        bins = bins.assign(doubt=bins.get("doubt", 0.0), p_fair=bins.get("p_fair", bins["p_sharpened"]))
        bins = bins.merge(forecasts.drop(columns="unit"), "left", on=FORECAST_KEY).reindex(columns=list(FORECAST_BIN))
        if set(forecasts["fit"]) - set(fits) or set(bins["layers"]) - set(layers):
            raise ValueError("its tables name a fit that fits.json lacks")
    return Outlook(forecasts, features, numbered(bins), fits, layers)


def read_traded(folder: Path) -> tuple[pd.DataFrame, list[float]]:
    """The resolved ladders with their quotes, each marked if it is `simulated`, and the stakes that were booked."""
    with _as_written(folder):
        bins = _bins(folder)
        if _TRADED_ON.keys() - set(bins):
            raise InputError(
                f"{folder} was written by an earlier emos, without the books' sizes. Run its backtest again."
            )
        trades = _table(folder / "trades.csv")
        numbers = dict.fromkeys(("low", "high", "won", "p_model", "p_market", "p_pooled", "p_fair"), NUMBER)
        bins = bins.astype(_TRADED_ON | numbers | {"truth": LABEL, "unit": LABEL})
        is_simulated = "simulated" in pd.read_csv(folder / "bins.csv", nrows=0)
        return numbered(bins).assign(simulated=is_simulated), trades["stake"].astype(float).tolist()


@contextmanager
def _as_written(folder: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (OSError, ValueError, KeyError) as error:
        raise InputError(f"{folder} is not as `emos backtest --out` wrote it: {str(error)[:200]}") from error


def _bins(folder: Path) -> pd.DataFrame:
    return _table(folder / "bins.csv").fillna({"low": -np.inf, "high": np.inf})


def _table(path: Path) -> pd.DataFrame:
    text = dict.fromkeys(("station", "venue", "fit", "layers"), str)
    table = pd.read_csv(path, dtype=text, keep_default_na=False, na_values="")
    if "target" not in table:
        table["target"] = TMAX.name
    if "venue" in table:
        table["venue"] = table["venue"].str.removeprefix("'")
    return table.drop(columns="simulated", errors="ignore").astype({"date": DATE, "lead": int})
