"""Bin probabilities and scores of the forecasts that a model has made."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from emos.api.reading import unit_named
from emos.core.errors import InputError
from emos.core.ladders import bin_label, is_whole
from emos.core.units import Unit
from emos.distributions.forecast import Forecast, observed_crps
from emos.scores.calibration import whole_degree_log_loss


def bin_probabilities(
    forecasts: pd.DataFrame, bins: Sequence[tuple[int | None, int | None]], *, unit: str | None = None
) -> pd.DataFrame:
    """A column for each `(low, high)` of a whole ladder. `None` is an open end.

    The bins are in `unit`, by default that of the model which made the forecasts.
    """
    _require_sound(forecasts)
    unit = _own_unit(forecasts) if unit is None else unit_named(unit)
    ladder = pd.DataFrame(bins, columns=["low", "high"], dtype=float).fillna({"low": -np.inf, "high": np.inf})
    ladder = ladder.assign(unit=unit, event=0)
    if not (len(ladder) and is_whole(ladder.sort_values("low")).all()):
        raise InputError("The bins must cover every whole degree once, such as [(None, 19), (20, 21), (22, None)].")
    forecast = Forecast.of(forecasts)
    columns = {
        bin_label(low, high, unit): forecast.probability(low, high, unit)
        for low, high in zip(ladder["low"], ladder["high"], strict=True)
    }
    return pd.DataFrame(columns, forecasts.index)


def score(forecasts: pd.DataFrame, *, unit: str | None = None) -> pd.DataFrame:
    """Each forecast's CRPS in °C, and its log loss on the observed whole degree of `unit` or else the model's."""
    _require_sound(forecasts)
    unit = _own_unit(forecasts) if unit is None else unit_named(unit)
    scores = {"crps": observed_crps(forecasts), "log_loss": whole_degree_log_loss(forecasts.assign(unit=unit))}
    return pd.DataFrame(scores, forecasts.index)


def _own_unit(forecasts: pd.DataFrame) -> Unit:
    """Forecasts that no model made have only their columns in °C."""
    units = {unit_named(name) for name in pd.unique(forecasts["unit"])} if "unit" in forecasts else set()
    if len(units) > 1:
        raise InputError("These forecasts come from models in °C and in °F. Say which is meant with unit=.")
    return units.pop() if units else "C"


def _require_sound(forecasts: pd.DataFrame) -> None:
    if (forecasts["sigma_c"].le(0) | (forecasts["family"].eq("t") & forecasts["nu"].le(1))).any():
        raise InputError("A forecast needs a positive sigma_c and, for the t family, nu above 1.")
