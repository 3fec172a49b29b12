"""From a history to the model's inputs, each day using only what its decision could know."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from emos.core.arrays import Array
from emos.core.timeline import in_utc
from emos.features import spread
from emos.features.adaptive import Corrected, adaptive
from emos.features.bias import seasonal_bias
from emos.features.blend import admitted, consensus, count_present
from emos.features.history import History
from emos.features.recipes import Recipe
from emos.features.table import Features

# The last bits of a sum depend on how many sources are in it, later ones included. Rounding them
# away keeps a past forecast identical, and not merely close, when a source is added.
_GRAIN = 2.0**-24


def features_of(history: History, recipe: Recipe, site: Mapping[str, object]) -> Features:
    """A row for each day that has a run. `site` gives the columns of `table.SITE`, and any others to carry."""
    constants, newest = history.constants, history.newest()
    days = {"date": history.dates, "lead": history.lead, "decided_at": in_utc(history.decided_at)}
    days |= {"observed_c": history.observed_c, "observed_at": in_utc(history.observed_at), "disputed": newest.disputed}
    if newest.disputed.any():
        # One of that day's sources is wrong, so none learns its bias from it.
        history = replace(history, observed_c=np.where(newest.disputed, np.nan, history.observed_c))

    errors_c = newest.value_c - history.observed_c[:, None]
    verified_days = history.verified_sum(errors_c)[1]
    if recipe.is_adaptive:
        found = adaptive(history, newest, verified_days, recipe.parts)
    else:
        bias_c = seasonal_bias(history, errors_c) if recipe.debias == "window" else np.zeros(errors_c.shape)
        found = Corrected(bias_c, admitted(newest.value_c - bias_c, verified_days, constants.probation_days))

    corrected_c = found.corrected_c + np.reshape(found.move_c, (-1, 1))
    usual, disagreement = (
        feature(found.corrected_c, constants) for feature in (spread.usual_sources, spread.usual_disagreement)
    )
    variances = {
        "between_variance": spread.between_variance(found.corrected_c, usual, disagreement),
        "within_variance": spread.within_variance(np.where(np.isnan(corrected_c), np.nan, newest.variance), constants),
        "absence_variance": spread.absence_variance(found.corrected_c, usual, disagreement),
    }
    days |= {name: _rounded(variance * found.unknown**2) for name, variance in variances.items()}
    days |= {"sources": count_present(corrected_c).astype(float), "usual_sources": usual}
    days["verified_days"] = history.verified_sum(consensus(errors_c))[1]

    has_run = count_present(corrected_c) > 0
    rows = pd.RangeIndex(has_run.sum())
    sources = pd.Index(history.runs.sources, dtype=object)

    def by_source(values: Array | None) -> pd.DataFrame:
        if values is None:
            return pd.DataFrame(np.zeros((len(rows), 0)), rows)
        return pd.DataFrame(np.where(np.isnan(newest.value_c), np.nan, _rounded(values))[has_run], rows, sources)

    def by_term(terms: dict[str, Array], factor: Array | float = 1.0) -> pd.DataFrame:
        return pd.DataFrame({name: _rounded(values * factor)[has_run] for name, values in terms.items()}, rows)

    return Features(
        days=pd.DataFrame({**site, **days})[has_run].set_axis(rows),
        raw_c=by_source(newest.value_c),
        raw_variance=by_source(newest.variance),
        age_hours=by_source(newest.age_hours),
        set_aside_c=pd.DataFrame(newest.set_aside_c[has_run], rows, sources),
        bias_c=by_source(found.bias_c),
        shift_c=by_source(found.shift_c),
        corrected_c=by_source(corrected_c),
        log_skill=by_source(found.log_skill),
        mean_terms=by_term(found.mean_terms, found.unknown),
        scale_terms=by_term(found.scale_terms),
    )


def _rounded(values: Array) -> Array:
    return np.asarray(np.round(values / _GRAIN) * _GRAIN)
