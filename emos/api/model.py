"""Fitting once on a user's own table, and forecasting from that fit."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from emos.api import saved, summary
from emos.api.labels import Data
from emos.api.preparing import features_for, forecasts_for, recipe_for
from emos.api.reading import KEY, ONLY_STATION, Columns, Sources
from emos.core.errors import InputError, NotEnoughDataError
from emos.core.threads import one_thread
from emos.core.timeline import DAY, instants
from emos.model.fit import Fit
from emos.model.training import MIN_TRAINING_ROWS, Trainer


@dataclass(frozen=True, eq=False, repr=False)
class Model(Columns):
    """A fit, with the history that its biases are learned from."""

    fit: Fit
    history: pd.DataFrame

    def __repr__(self) -> str:
        return "\n  ".join(summary.heading(self, self.fit, self.history))

    def predict(self, data: Data) -> Any:
        """A forecast for each row of a DataFrame, or each cell of a Dataset. One with no source gets NaN.

        Observations in `data` update the biases of later rows once they would have been known.
        `in_sample` marks the dates that the parameters had seen, whose scores flatter.
        """
        fitted = set(self.history["station"].unique())
        rows, labels = self.read(data, to_fit=False, by_station=fitted != {ONLY_STATION})
        stations = set(rows["station"].unique())
        _require_stations_as_fitted(stations, fitted)
        # Other stations' pasts change nothing, but there must be one forecast to make features of.
        needed = self.history["station"].isin(stations) | rows.filter(regex="^mean:").isna().all(axis=None)
        known = pd.concat([self.history[needed], rows], ignore_index=True)
        known["observed_c"] = known.groupby(KEY)["observed_c"].ffill()
        with one_thread():
            features = features_for(known.drop_duplicates(KEY, keep="last"), self, self.fit.recipe)
            forecasts = forecasts_for(rows, self, self.fit.recipe, features, self.fit.predict(features).parameters)
        forecasts["in_sample"] = forecasts["date"] <= pd.Timestamp(self.fit.last_date) + self.lead * DAY
        return labels.table(forecasts)

    @property
    def parameters(self) -> pd.DataFrame:
        """A row for each fitted number: its `level`, `block`, `station`, `name` and `value`."""
        return summary.parameters(self.fit)

    def summary(self) -> summary.Text:
        """What was learned, level by level."""
        return summary.described(self, self.fit, self.history)

    def save(self, path: str | Path) -> None:
        """As JSON, which `emos.load` reads."""
        saved.write(path, self, self.fit, self.history)


def load(path: str | Path) -> Model:
    """The model that `Model.save` wrote."""
    columns, fitted, history = saved.read(path)
    return Model(**vars(columns), fit=fitted, history=history)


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
    """Fit once on a table of daily highs, or of lows, with a row per `date`, and per `station` if it has that column.

    `sources` lists the columns that hold forecasts, or maps each source to its members' columns.
    In a Dataset a source is one variable, and a dimension other than date and station holds its
    members. Forecasts are taken to be made at noon, `lead` days before their date. `predictors` names
    further columns of numbers that were known by then, such as forecast cloud.
    """
    columns = Columns.checked(sources, observed, unit, lead, predictors)
    chosen = recipe_for(columns, recipe, distribution, debias)
    history, _ = columns.read(data, to_fit=True)
    cutoff = instants(history["date"]).max() + 2 * DAY
    with one_thread():
        trainer = Trainer(features_for(history, columns, chosen), chosen)
        if not trainer.can_fit(cutoff):
            raise NotEnoughDataError(
                f"data needs {MIN_TRAINING_ROWS} days with a forecast and an observation, "
                f"and has {trainer.rows_known(cutoff)}."
            )
        return Model(**vars(columns), fit=trainer.fit(cutoff), history=history)


def _require_stations_as_fitted(given: set[str], fitted: set[str]) -> None:
    """Biases are learned by station, and would be lost without a word under another name."""
    if given == {ONLY_STATION} and ONLY_STATION not in fitted:
        raise InputError("The model was fitted by `station`, so the data needs that column or dimension too.")
    if fitted == {ONLY_STATION} and given != fitted:
        raise InputError("The model was fitted with no `station`, so the data must have none. Drop it, or fit with it.")
    spellings = {name.strip().lower(): name for name in fitted}
    for name in given - fitted:
        if known := spellings.get(name.strip().lower()):
            raise InputError(f"The station {name!r} in data was {known!r} when the model was fitted. Spell it so.")
