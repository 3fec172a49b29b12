"""From a user's rows to the model's features, and from its predictions back to their rows."""

import numpy as np
import pandas as pd

from emos.api import arguments
from emos.api.reading import KEY, Columns
from emos.core.errors import InputError, NotEnoughDataError
from emos.core.settlement.screening import reasons_to_doubt
from emos.core.timeline import DAY, HOUR, OBSERVATION_DELAY, day_range, instants
from emos.core.truths import METAR
from emos.features.assembly import features_of
from emos.features.history import History, Rows
from emos.features.recipes import Recipe, recipe_named
from emos.features.runs import Runs
from emos.features.table import Features
from emos.pipeline.epoch import PROVISIONAL_DAYS

_NOON = 12 * HOUR


def recipe_for(columns: Columns, recipe: object, distribution: object, debias: object) -> Recipe:
    chosen = recipe_named(
        None if recipe is None else arguments.text("recipe", recipe),
        family=arguments.text("distribution", distribution),
        debias=arguments.flag("debias", debias),
    )
    if columns.predictors and not chosen.is_adaptive:
        raise InputError(f"Only the adaptive recipe takes predictors, and {chosen.name} does not.")
    if not any(map(chosen.uses, columns.sources)):
        raise InputError(f"The recipe {chosen.name!r} names none of the sources: {', '.join(columns.sources)}.")
    return chosen


def features_for(rows: pd.DataFrame, columns: Columns, recipe: Recipe) -> Features:
    """Each source has one run for each date, public at the noon of its decision."""
    sources, predictors = sorted(filter(recipe.uses, columns.sources)), sorted(map(str, columns.predictors))
    names = [f"{kind}:{name}" for kind in ("mean", "variance") for name in sources]
    names += [f"predictor:{name}" for name in predictors]
    given = np.column_stack([rows[name].to_numpy(float) for name in ("observed_c", *names)])
    given_dates, lead, parts = instants(rows["date"]), columns.lead, []
    for station, own in sorted(rows.groupby("station").indices.items()):
        dates = day_range(given_dates[own].min(), given_dates[own].max() + DAY)
        # [day, column]
        by_day = np.full((len(dates), given.shape[1]), np.nan)
        by_day[(given_dates[own] - dates[0]) // DAY] = given[own]
        given_c = by_day[:, 0]
        values_c, variance, of_predictors = np.hsplit(by_day[:, 1:], [len(sources), 2 * len(sources)])
        if np.isnan(values_c).all():
            continue
        decided_at, doubted = dates - lead * DAY + _NOON, reasons_to_doubt(given_c, values_c) != ""
        history = History(
            runs=Runs.one_a_day(sources, dates, decided_at, values_c, variance),
            predictors=Runs.one_a_day(predictors, dates, decided_at, of_predictors, np.nan * of_predictors),
            dates=dates,
            ends=dates + DAY,
            observed_c=np.where(doubted, np.nan, given_c),
            observed_at=dates + DAY + OBSERVATION_DELAY,
            leads=(lead,),
            rows=Rows.of(np.arange(len(dates)), lead, decided_at),
            constants=recipe.constants,
        )
        site = {"station": station, "site": f"{station}/{METAR.name}", "unit": columns.unit, "doubted": doubted}
        parts.append(features_of(history, recipe, site | {"floor_c": np.nan, "chance_of_less": np.nan}))
    if not parts:
        raise NotEnoughDataError("No row of the data has a forecast.")
    return parts[0] if len(parts) == 1 else Features.joined(parts)


def forecasts_for(
    rows: pd.DataFrame, columns: Columns, recipe: Recipe, features: Features, predicted: pd.DataFrame
) -> pd.DataFrame:
    """A forecast for each of `rows`, or NaN. `predicted` has the index of `features`."""
    found = features.days[[*KEY, "verified_days"]].join(predicted)
    found["set_aside"] = _set_aside(features, str(columns.observed))
    forecasts = rows[[*KEY, "observed_c"]].merge(found, "left")
    set_aside = forecasts.pop("set_aside").fillna("")
    forecasts["provisional"] = ~(forecasts.pop("verified_days") >= PROVISIONAL_DAYS)
    return forecasts.assign(family=recipe.family, in_sample=False, unit=columns.unit, set_aside=set_aside)


def _set_aside(features: Features, observed: str) -> pd.Series:
    """For each row, the names of the values that were too far from the others to be used."""
    far = features.set_aside_c.notna() | features.raw_c.notna().mul(features.days["disputed"], axis=0)
    far = pd.concat([far, features.days["doubted"].rename(observed)], axis=1)
    some = far[far.any(axis=1)]
    return pd.Series([", ".join(some.columns[row]) for row in some.to_numpy()], some.index, dtype=str)
