"""The model's inputs for each day of a history, using only what that day's decision could know.

Columns are named `kind:name`. `forecast:` is a source's debiased maximum, `variance:` a term of
the variance, `mean:` and `scale:` a further linear term of μ or of log σ.
"""

import numpy as np
import pandas as pd

from emos.arrays import Array, filled, ratio
from emos.model.history import History, decaying_sum
from emos.model.recipes import Recipe

_WINDOW_HALF_DAYS = 7
_WINDOW_PRIOR_DAYS = 10
# A new source waits for this many verified days, or its unknown bias would move the mean.
_PROBATION_DAYS = 5
_USUAL_DAYS = 30
# The last bits of a sum depend on how many sources are in it, later ones included. Rounding them
# away keeps a past forecast identical, and not merely close, when a source is added.
_GRAIN = 2.0**-24


def predictors(history: History, recipe: Recipe) -> dict[str, Array]:
    newest = history.newest()
    errors = newest.tmax_c - history.observed_c[:, None]
    error_sum, verified = history.verified_sum(errors)
    raw = newest.tmax_c
    bias = np.zeros_like(raw)
    if recipe.debias == "window":
        window_sum, window_count = history.seasonal_sum(errors, _WINDOW_HALF_DAYS)
        overall = ratio(error_sum, verified, 0.0)
        bias = (window_sum + _WINDOW_PRIOR_DAYS * overall) / (window_count + _WINDOW_PRIOR_DAYS)
    proven = ~np.isnan(raw) & (verified >= _PROBATION_DAYS)
    forecast = np.where(proven | ~proven.any(axis=1, keepdims=True), raw - bias, np.nan)

    any_error = np.where(np.isnan(errors).all(axis=1), np.nan, 0.0)
    columns = {"verified_days": history.verified_sum(any_error)[1]}
    columns |= _spread(forecast, np.where(np.isnan(forecast), np.nan, newest.variance))
    by_source = {"forecast": forecast, "bias": bias, "age_hours": newest.age_hours}
    for kind, values in by_source.items():
        columns |= {f"{kind}:{source}": values[:, i] for i, source in enumerate(history.runs.sources)}
    return {name: np.round(values / _GRAIN) * _GRAIN for name, values in columns.items()}


def _spread(forecast: Array, ensemble_variance: Array) -> dict[str, Array]:
    """The variance terms. A missing source counts as one that disagrees by the usual amount."""
    present = (~np.isnan(forecast)).sum(axis=1)
    usual = pd.Series(present).rolling(_USUAL_DAYS, min_periods=1).max().to_numpy()
    mean = ratio(np.nansum(forecast, axis=1), present)
    squares = np.nansum((forecast - mean[:, None]) ** 2, axis=1)
    typical = _recent_mean(squares, np.maximum(present - 1, 0))

    ensembles = (~np.isnan(ensemble_variance)).sum(axis=1)
    within = np.nansum(ensemble_variance, axis=1)
    return {
        "sources": present,
        "usual_sources": usual,
        "variance:between": ratio(squares + (usual - present) * typical, usual - 1, 0.0),
        "variance:within": ratio(within, ensembles, _recent_mean(within, ensembles)),
        # How far the mean of the sources present is expected to lie from the mean of them all.
        "absence_variance": filled(typical * (ratio(1, present) - ratio(1, usual))),
    }


def _recent_mean(total: Array, count: Array) -> Array:
    return ratio(decaying_sum(total, _USUAL_DAYS), decaying_sum(count, _USUAL_DAYS), 0.0)
