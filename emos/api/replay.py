"""A walk-forward backtest on a user's own table."""

import datetime as dt
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from emos.api import arguments
from emos.api.labels import Data, OnGrid
from emos.api.preparing import features_for, forecasts_for, recipe_for
from emos.api.reading import Columns, Sources
from emos.core.errors import InputError, NotEnoughDataError
from emos.core.threads import one_thread
from emos.core.timeline import instants, period_start
from emos.features.table import Features
from emos.model.training import MIN_TRAINING_ROWS, Trainer

_RAREST_REFIT_DAYS = 366


def backtest(
    data: Data,
    sources: Sources,
    *,
    start: str | dt.date | None = None,
    end: str | dt.date | None = None,
    refit_days: int = 7,
    observed: str = "observed",
    unit: str = "C",
    lead: int = 1,
    recipe: str | None = None,
    distribution: str = "t",
    debias: bool = True,
    predictors: Sequence[str] = (),
) -> Any:
    """Forecast each date from `start` to `end` with only what was known at noon, `lead` days before it.

    Biases move daily, and the parameters are refitted every `refit_days`. The other arguments are those
    of `fit`. The result is that of `Model.predict`, with `fitted_to`: the last date that the row's
    parameters had seen. Dates before the first possible fit get NaN.
    """
    columns = Columns.checked(sources, observed, unit, lead, predictors)
    chosen = recipe_for(columns, recipe, distribution, debias)
    refit_days = arguments.whole_number("refit_days", refit_days, 1, _RAREST_REFIT_DAYS)
    rows, labels = columns.read(data, to_fit=True)
    dates = instants(rows["date"])
    first = dates.min() if start is None else arguments.date("start", start)
    last = dates.max() if end is None else arguments.date("end", end)
    if not (wanted := (dates >= first) & (dates <= last)).any():
        span = " to ".join(np.datetime_as_string([dates.min(), dates.max()], "D"))
        raise InputError(f"No date lies between start and end. The data runs from {span}.")

    with one_thread():
        features = features_for(rows[dates <= last], columns, chosen)
        predicted = _walked(features, Trainer(features, chosen), first, refit_days)
    forecasts = labels.table(forecasts_for(rows, columns, chosen, features, predicted))
    if not isinstance(labels, OnGrid):
        return forecasts[wanted]
    return forecasts.isel(date=np.isin(arguments.dates("data", pd.Series(forecasts["date"])), dates[wanted]))


def _walked(features: Features, trainer: Trainer, first: np.datetime64, refit_days: int) -> pd.DataFrame:
    """Refits fall on fixed dates, so that a forecast does not depend on where the walk began."""
    days = features.days[features.days["date"] >= first]
    parts = []
    for cutoff, due in days.groupby(period_start(instants(days["decided_at"]), refit_days)).groups.items():
        if trainer.can_fit(cutoff := np.datetime64(cutoff, "us")):
            fit = trainer.refit(cutoff)
            parts.append(fit.predict(features.rows(due)).parameters.assign(fitted_to=pd.Timestamp(fit.last_date)))
    if not parts:
        raise NotEnoughDataError(
            f"data needs {MIN_TRAINING_ROWS} days with a forecast and an observation before a refit, "
            "and then a date to forecast. Give more days, a later end or fewer refit_days."
        )
    return pd.concat(parts)
