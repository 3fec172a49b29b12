"""All history read under one set of market rules, and the forecasts made from it."""

import datetime as dt
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict

from emos.core.arrays import Array
from emos.core.records import FORECAST, FORECAST_KEY, PARAMETERS, require_columns
from emos.core.timeline import Schedule, in_utc, instants, period_start
from emos.features.recipes import Recipe
from emos.features.table import Features
from emos.layers.stack import Layers
from emos.model.fit import Fit
from emos.model.rest_of_day import RestOfDay

MIN_VERIFIED_DAYS = 14
PROVISIONAL_DAYS = 60
_NO_HOUR = -1


@dataclass(frozen=True)
class Forecasts:
    """`table` has the columns of `FORECAST`, and its index labels the rows of `features` that it was made from."""

    table: pd.DataFrame
    features: Features

    def __post_init__(self) -> None:
        require_columns(self.table, FORECAST)

    @classmethod
    def joined(cls, parts: Sequence["Forecasts"]) -> "Forecasts":
        table = pd.concat([part.table for part in parts], ignore_index=True)
        return cls(
            table.sort_values(FORECAST_KEY), Features.joined([part.features.rows(part.table.index) for part in parts])
        )


class Learned(BaseModel):
    """What has been worked out at one cutoff. A fit is None where there was too little to learn from."""

    model_config = ConfigDict(ser_json_inf_nan="constants")

    fit: Fit | None
    # By local hour.
    rests_of_day: dict[int, RestOfDay | None] = {}
    # By lead, and then by learning clock.
    layers: dict[int, dict[dt.time, Layers]] = {}


class NotLearnedError(Exception):
    """What was saved does not serve, and the whole history must be read."""


class Epoch:
    """Parameters are refitted at 00:00 UTC.

    So a forecast depends neither on which other days are asked for, nor on when other stations decide.
    This epoch only applies what it is given. `LearningEpoch` works out what is missing.
    """

    def __init__(
        self, features: Features, zones: Mapping[str, str], recipe: Recipe, learned: dict[np.datetime64, Learned]
    ) -> None:
        self.features, self.learned = features, learned
        self.fits: dict[str, Fit] = {}
        self._zones, self._recipe = zones, recipe
        self._same_day_fits: dict[tuple[np.datetime64, int], Fit] = {}

    def forecast(self, wanted: pd.DataFrame, schedule: Schedule) -> Forecasts:
        """A row for each truth of each `station`, `date` and `lead` wanted that can be forecast."""
        rows = self._rows(wanted, schedule, with_reports=True)
        return self._predicted(rows, schedule, period_start(instants(rows["decided_at"]), 1))

    def layers_at(self, cutoffs: Array, lead: int, clock: dt.time) -> list[Layers]:
        if missing := [one for one in cutoffs if clock not in self._learned_at(one).layers.get(lead, {})]:
            for cutoff, layers in zip(missing, self._learn_layers(np.array(missing), lead, clock), strict=True):
                self.learned[cutoff].layers.setdefault(lead, {})[clock] = layers
        return [self.learned[cutoff].layers[lead][clock] for cutoff in cutoffs]

    def rest_of_day_at(self, cutoff: np.datetime64, hour: int) -> RestOfDay | None:
        if hour not in (known := self._learned_at(cutoff).rests_of_day):
            known[hour] = self._learn_rest_of_day(cutoff, hour)
        return known[hour]

    def local_clocks(self, rows: pd.DataFrame, schedule: Schedule) -> pd.Series:
        """The local time of day of each row's decision."""
        clocks, decided_at = np.empty(len(rows), object), instants(rows["decided_at"])
        for zone, own in rows.groupby(rows["station"].map(self._zones)).indices.items():
            clocks[own] = schedule.local_clocks(decided_at[own], zone)
        return pd.Series(clocks, rows.index)

    def _rows(self, wanted: pd.DataFrame, schedule: Schedule, *, with_reports: bool) -> pd.DataFrame:
        key, days = ["station", "date", "lead"], self.features.days
        wanted = wanted.loc[wanted["station"].isin(self._zones), key].drop_duplicates()
        decided_at = instants(wanted["date"]).copy()
        for (zone, lead), rows in wanted.groupby([wanted["station"].map(self._zones), "lead"]).indices.items():
            decided_at[rows] = schedule.decisions(decided_at[rows], lead, zone)
        days = days[days["date"] >= wanted["date"].min()]
        found = days[[*key, "decided_at"]].reset_index().merge(wanted.assign(decided_at=in_utc(decided_at)))
        # At noon a teaching row serves, unless the same decision follows it with the day's reports.
        rows = days.loc[np.sort(found["index"])].drop_duplicates(FORECAST_KEY, keep="last" if with_reports else "first")
        return rows[rows["verified_days"] >= MIN_VERIFIED_DAYS].sort_values(FORECAST_KEY)

    def _predicted(self, rows: pd.DataFrame, schedule: Schedule, cutoffs: Array) -> Forecasts:
        # Rows without reports share one fit. The others have that of the nearest hour of the day.
        has_reports = self.features.day_so_far.loc[rows.index].notna().any(axis=1).to_numpy()
        hours = np.full(len(rows), _NO_HOUR)
        hours[has_reports] = [
            min(clock.hour + clock.minute // 30, 23) for clock in self.local_clocks(rows[has_reports], schedule)
        ]
        parameters, names = np.full((len(rows), len(PARAMETERS)), np.nan), np.full(len(rows), "", object)
        for (cutoff, hour), due in rows.groupby([cutoffs, hours], sort=False).indices.items():
            if fit := self._fit_at(np.datetime64(cutoff, "us"), int(hour)):
                self.fits[fit.id], names[due] = fit, fit.id
                parameters[due] = fit.predict(self.features.rows(rows.index[due])).parameters[PARAMETERS]
        rows = rows.assign(
            **dict(zip(PARAMETERS, parameters.T, strict=True)),
            fit=pd.array(names, str),
            family=self._recipe.family,
            provisional=rows["verified_days"] < PROVISIONAL_DAYS,
        )
        return Forecasts(rows.loc[names != "", list(FORECAST)], self.features)

    def _fit_at(self, cutoff: np.datetime64, hour: int) -> Fit | None:
        fit = self._learned_at(cutoff).fit
        if fit is None or hour == _NO_HOUR:
            return fit
        if (cutoff, hour) not in self._same_day_fits:
            fields = dict(fit) | {"rest_of_day": self.rest_of_day_at(cutoff, hour)}
            self._same_day_fits[cutoff, hour] = Fit.model_validate(fields)
        return self._same_day_fits[cutoff, hour]

    def _learned_at(self, cutoff: np.datetime64) -> Learned:
        if cutoff not in self.learned:
            self.learned[cutoff] = Learned(fit=self._learn_fit(cutoff))
        return self.learned[cutoff]

    def _learn_fit(self, cutoff: np.datetime64) -> Fit | None:
        raise NotLearnedError

    def _learn_rest_of_day(self, cutoff: np.datetime64, hour: int) -> RestOfDay | None:
        raise NotLearnedError

    def _learn_layers(self, cutoffs: Array, lead: int, clock: dt.time) -> list[Layers]:
        raise NotLearnedError
