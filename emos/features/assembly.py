"""The model's inputs for each day of a history, using only what that day's decision could know.

Columns are named `kind:name`. `forecast:` is a source's corrected maximum and `skill:` its recent
skill; `variance:` is a term of the variance; `mean:` and `scale:` are linear terms of μ and log σ.
"""

from dataclasses import replace

import numpy as np

from emos.core.arrays import Array, ratio
from emos.features.adaptive import adaptive
from emos.features.history import History
from emos.features.recipes import Recipe
from emos.features.spread import admitted, consensus, spread

_WINDOW_HALF_DAYS = 7
_WINDOW_PRIOR_DAYS = 10
# The last bits of a sum depend on how many sources are in it, later ones included. Rounding them
# away keeps a past forecast identical, and not merely close, when a source is added.
_GRAIN = 2.0**-24


def predictors(history: History, recipe: Recipe) -> dict[str, Array]:
    newest = history.newest()
    raw = newest.tmax_c
    if newest.disputed.any():
        # One of that day's sources is wrong, so none learns its bias from it.
        history = replace(history, observed_c=np.where(newest.disputed, np.nan, history.observed_c))
    errors = raw - history.observed_c[:, None]
    error_sum, verified = history.verified_sum(errors)
    if recipe.is_adaptive:
        found = adaptive(history, newest, verified, recipe.parts)
    else:
        bias = np.zeros_like(raw)
        if recipe.debias == "window":
            window_sum, window_count = history.seasonal_sum(errors, _WINDOW_HALF_DAYS)
            bias = (window_sum + _WINDOW_PRIOR_DAYS * ratio(error_sum, verified, 0.0)) / (
                window_count + _WINDOW_PRIOR_DAYS
            )
        forecast = admitted(raw - bias, verified)
        found = {"forecast": forecast, "bias": bias} | spread(forecast, newest.variance)
    found |= {"raw": raw, "raw_variance": newest.variance, "age_hours": newest.age_hours}

    columns = {"verified_days": history.verified_sum(consensus(errors))[1], "disputed": newest.disputed}
    columns |= {f"set_aside:{source}": newest.set_aside_c[:, i] for i, source in enumerate(history.runs.sources)}
    for kind, values in found.items():
        rounded = np.round(values / _GRAIN) * _GRAIN
        if values.ndim == 1:
            columns[kind] = rounded
        else:
            rounded[np.isnan(raw)] = np.nan
            columns |= {f"{kind}:{source}": rounded[:, i] for i, source in enumerate(history.runs.sources)}
    return columns
