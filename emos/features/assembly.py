"""From a history to the model's inputs, each row using only what its decision could know."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from emos.core.arrays import Array, filled
from emos.core.timeline import in_utc
from emos.features import spread
from emos.features.adaptive import Corrected, adaptive
from emos.features.bias import seasonal_bias
from emos.features.blend import admitted, consensus, count_present
from emos.features.history import History
from emos.features.newest import newest
from emos.features.recipes import Recipe
from emos.features.table import Features

# The last bits of a sum depend on how many sources are in it, later ones included. Rounding them
# away keeps a past forecast identical, and not merely close, when a source is added.
_GRAIN = 2.0**-24


def features_of(
    history: History, recipe: Recipe, site: Mapping[str, Any], day_so_far: Mapping[str, Array] | None = None
) -> Features:
    """The rows that have a run. `site` gives the columns of `table.SITE`, and any others to carry."""
    rows, runs = history.rows, newest(history)
    observed_c = history.observed_c[rows.day]
    # Where one of the sources is wrong and it cannot be told which, none learns its bias.
    trusted_c = np.where(runs.disputed, np.nan, observed_c)
    errors_c = runs.value_c - trusted_c[:, None]
    verified_days = history.verified_sum(history.daily(errors_c))[1]
    if recipe.is_adaptive:
        found = adaptive(history, runs, trusted_c, verified_days, recipe.parts)
    else:
        bias_c = seasonal_bias(history, errors_c) if recipe.debias == "window" else np.zeros(errors_c.shape)
        found = Corrected(bias_c, admitted(runs.value_c - bias_c, verified_days, history.constants.probation_days))

    sources = count_present(found.corrected_c).astype(float)
    days = {
        "date": history.dates[rows.day],
        "lead": rows.lead,
        "decided_at": in_utc(rows.decided_at),
        "teaches": np.arange(len(sources)) < len(history.leads) * len(history.dates),
        "observed_c": observed_c,
        "observed_at": in_utc(history.observed_at[rows.day]),
        "disputed": runs.disputed,
        "verified_days": history.verified_sum(history.daily(consensus(errors_c)))[1],
        "sources": sources,
        "usual_sources": spread.usual_count(history, sources),
        **{name: _rounded(values) for name, values in _variances(history, found, runs.variance).items()},
    }
    kept = sources > 0
    index, names = pd.RangeIndex(kept.sum()), pd.Index(history.runs.sources, dtype=object)
    columns = {name: one if np.isscalar(one) else one[kept] for name, one in {**site, **days}.items()}

    def by_source(values: Array | None) -> pd.DataFrame:
        if values is None:
            return pd.DataFrame(np.zeros((len(index), 0)), index)
        return pd.DataFrame(np.where(np.isnan(runs.value_c), np.nan, _rounded(values))[kept], index, names)

    def by_term(terms: Mapping[str, Array]) -> pd.DataFrame:
        values = np.array(list(terms.values())).reshape(len(terms), len(kept))
        return pd.DataFrame(_rounded(values).T[kept], index, pd.Index(list(terms), dtype=object))

    return Features(
        days=pd.DataFrame(columns, index),
        raw_c=by_source(runs.value_c),
        raw_variance=by_source(runs.variance),
        age_hours=by_source(runs.age_hours),
        set_aside_c=pd.DataFrame(runs.set_aside_c[kept], index, names),
        bias_c=by_source(found.bias_c),
        corrected_c=by_source(found.corrected_c),
        log_skill=by_source(found.log_skill),
        log_voice=by_source(None if found.voices is None else np.log(found.voices)),
        mean_terms=by_term(found.mean_terms),
        site_terms=by_term(found.site_terms),
        scale_terms=by_term(found.scale_terms),
        day_so_far=by_term(day_so_far or {}),
    )


def _variances(history: History, found: Corrected, ensemble_variance: Array) -> dict[str, Array]:
    present = ~np.isnan(found.corrected_c)
    voices = np.where(present, 1.0, np.nan) if found.voices is None else found.voices
    count, squares_c2 = filled(voices).sum(axis=1), spread.squares(found.corrected_c, voices)
    usual, disagreement = spread.usual_count(history, count), spread.usual_disagreement(history, squares_c2, count)
    return {
        "between_variance": spread.between_variance(squares_c2, count, usual, disagreement),
        "within_variance": spread.within_variance(history, np.where(present, ensemble_variance, np.nan)),
        "absence_variance": spread.absence_variance(count, usual, disagreement),
    }


def _rounded(values: Array) -> Array:
    return np.asarray(np.round(values / _GRAIN) * _GRAIN)
