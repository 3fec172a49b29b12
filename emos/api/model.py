"""Fitting once on a user's own table, and forecasting from that fit."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from emos.api.reading import KEY, ONLY_STATION, Data, summarise, unit_named
from emos.core.errors import InputError, NotEnoughDataError
from emos.core.records import DATE
from emos.core.settlement.screening import reasons_to_doubt
from emos.core.timeline import DAY, HOUR, OBSERVATION_DELAY, day_range, instants
from emos.core.truths import METAR
from emos.core.units import Unit
from emos.features.assembly import features_of
from emos.features.history import History, Rows
from emos.features.recipes import Recipe, recipe_named
from emos.features.runs import Runs
from emos.features.table import Features
from emos.model.fit import Fit
from emos.model.training import Trainer
from emos.pipeline.epoch import PROVISIONAL_DAYS

if TYPE_CHECKING:
    import xarray

Sources: TypeAlias = Mapping[str, Sequence[str]] | Sequence[str]

_NOON = 12 * HOUR


@dataclass(frozen=True)
class Model:
    """A fit, with the history that its biases are learned from."""

    fit: Fit
    sources: dict[str, list[str]]
    observed: str
    unit: Unit
    lead: int
    history: pd.DataFrame
    predictors: Sequence[str] = ()

    def predict(self, data: Data) -> pd.DataFrame:
        """A forecast for each row of `data`. A row with no source gets NaN.

        Observations in `data` update the biases of later rows once they would have been known.
        `in_sample` marks the dates that the parameters had seen, whose scores flatter.
        """
        fitted = set(self.history["station"])
        if not isinstance(data, pd.DataFrame) and fitted != {ONLY_STATION} and _has_one_station(data):
            data = data.expand_dims("station")
        given = summarise(data, self.sources, self.observed, self.unit, self.predictors)
        _require_stations_as_fitted(set(given["station"]), fitted)
        rows = given.reset_index(drop=True)
        known = pd.concat([self.history, rows], ignore_index=True)
        known["observed_c"] = known.groupby(KEY)["observed_c"].ffill()
        known = known.drop_duplicates(KEY, keep="last")
        features = _features(known, self.sources, self.fit.recipe, self.lead, self.unit)
        predicted = features.days[[*KEY, "verified_days"]].join(self.fit.predict(features).parameters)
        predicted["set_aside"] = _set_aside(features, self.observed)
        forecasts = rows[[*KEY, "observed_c"]].merge(predicted, "left")
        set_aside = forecasts.pop("set_aside").fillna("")
        forecasts["provisional"] = ~(forecasts.pop("verified_days") >= PROVISIONAL_DAYS)
        in_sample = forecasts["date"] <= pd.Timestamp(self.fit.last_date) + self.lead * DAY
        forecasts = forecasts.assign(
            family=self.fit.recipe.family, in_sample=in_sample, unit=self.unit, set_aside=set_aside
        )
        return forecasts.set_axis(given.index)

    def save(self, path: str | Path) -> None:
        history = self.history.assign(date=self.history["date"].astype(str)).replace(np.nan, None)
        content = vars(self) | {"fit": self.fit.model_dump(mode="json"), "history": history.to_dict("list")}
        Path(path).write_text(json.dumps(content), encoding="utf-8")


def load(path: str | Path) -> Model:
    content = json.loads(Path(path).read_bytes())
    history = pd.DataFrame(content["history"])
    history = history.astype(dict.fromkeys(history, float) | {"station": str, "date": DATE})
    return Model(**content | {"fit": Fit.model_validate(content["fit"]), "history": history})


def fit(
    data: Data,
    sources: Sources,
    *,
    observed: str = "observed",
    unit: str = "C",
    lead: int = 1,
    recipe: str | None = None,
    distribution: str = "t",
    debias: bool = True,
    predictors: Sequence[str] = (),
) -> Model:
    """Fit once on a table with a row per `date`, and per `station` if it has that column.

    `sources` lists the columns that hold forecasts, or maps each source to its members' columns.
    In a Dataset a source is one variable, and a dimension other than date and station holds its
    members. Forecasts are taken to be made at noon, `lead` days before their date. `predictors` names
    further columns of numbers that were known by then, such as forecast cloud.
    """
    unit = unit_named(unit)
    if lead < 0:
        raise InputError("lead must be 0 or more days.")
    groups = sources if isinstance(sources, Mapping) else {name: name for name in _listed(sources)}
    members = {name.lower(): _listed(columns) for name, columns in groups.items()}
    if len(members) < len(groups):
        raise InputError("Two sources have names that differ only in letter case. Rename one.")
    if observed not in data or any(observed in columns for columns in members.values()):
        raise InputError(f"The observations must be in a column {observed!r}, which must not be a source.")
    predictors = _listed(predictors)
    if observed in predictors:
        raise InputError(f"The observations in {observed!r} are not known beforehand, and cannot be a predictor.")
    history = summarise(data, members, observed, unit, predictors).reset_index(drop=True)
    chosen = recipe_named(recipe, family=distribution, debias=debias)
    if predictors and not chosen.is_adaptive:
        raise InputError(f"Only the adaptive recipe takes predictors, and {chosen.name} does not.")
    trainer = Trainer(_features(history, members, chosen, lead, unit), chosen)
    with threadpool_limits(1):
        fitted = trainer.fit(instants(history["date"]).max() + 2 * DAY)
    return Model(fitted, members, observed, unit, lead, history, predictors)


def _has_one_station(data: "xarray.Dataset") -> bool:
    """As after `data.sel(station=...)`, which leaves the name but not the dimension."""
    return "station" in data.coords and not data["station"].dims


def _require_stations_as_fitted(given: set[str], fitted: set[str]) -> None:
    """Biases are learned by station, and would be lost without a word under another name."""
    if given == {ONLY_STATION} and ONLY_STATION not in fitted:
        raise InputError("The model was fitted by `station`, so the data needs that column or dimension too.")
    if fitted == {ONLY_STATION} and given != fitted:
        raise InputError("The model was fitted with no `station`, so the data must have none. Drop it, or fit with it.")
    spellings = {name.strip().lower(): name for name in fitted}
    for name in given - fitted:
        if known := spellings.get(name.strip().lower()):
            raise InputError(f"The station {name!r} was {known!r} when the model was fitted. Spell it that way.")


def _listed(names: Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _features(rows: pd.DataFrame, sources: Mapping[str, list[str]], recipe: Recipe, lead: int, unit: Unit) -> Features:
    """Each source has one run for each date, public at the noon of its decision."""
    names, parts = sorted(sources), []
    predictors = sorted(name.removeprefix("predictor:") for name in rows if name.startswith("predictor:"))
    for station, own in rows.groupby("station"):
        dates = day_range(instants(own["date"]).min(), instants(own["date"]).max() + DAY)
        own = own.set_index("date").reindex(dates)
        # [day, source]
        values_c, variance = (
            own[[f"{kind}:{name}" for name in names]].to_numpy(float) for kind in ("mean", "variance")
        )
        if np.isnan(values_c).all():
            continue
        decided_at, given_c = dates - lead * DAY + _NOON, own["observed_c"].to_numpy()
        doubted = reasons_to_doubt(given_c, values_c) != ""
        of_predictors = own[[f"predictor:{name}" for name in predictors]].to_numpy(float)
        history = History(
            runs=Runs.one_a_day(names, dates, decided_at, values_c, variance),
            predictors=Runs.one_a_day(predictors, dates, decided_at, of_predictors, np.nan * of_predictors),
            dates=dates,
            ends=dates + DAY,
            observed_c=np.where(doubted, np.nan, given_c),
            observed_at=dates + DAY + OBSERVATION_DELAY,
            leads=(lead,),
            rows=Rows.of(np.arange(len(dates)), lead, decided_at),
            constants=recipe.constants,
        )
        site = {"station": station, "site": f"{station}/{METAR.name}", "unit": unit, "doubted": doubted}
        parts.append(features_of(history, recipe, site | {"floor_c": np.nan, "chance_of_less": np.nan}))
    if not parts:
        raise NotEnoughDataError("No row of the data has a forecast.")
    return Features.joined(parts)


def _set_aside(features: Features, observed: str) -> pd.Series:
    """For each row, the names of the values that were too far from the others to be used."""
    far = features.set_aside_c.notna() | features.raw_c.notna().mul(features.days["disputed"], axis=0)
    far = pd.concat([far, features.days["doubted"].rename(observed)], axis=1)
    some = far[far.any(axis=1)]
    return pd.Series([", ".join(some.columns[row]) for row in some.to_numpy()], some.index, dtype=str)
