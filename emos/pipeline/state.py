"""What is known at 00:00 UTC, kept so that the day's forecasts need only the last few days' records.

A forecast from a state equals one from the whole history, but for rounding in the running sums.
"""

import datetime as dt
from collections.abc import Collection
from dataclasses import replace
from functools import cached_property
from itertools import product

import numpy as np
from pydantic import BaseModel, ConfigDict

from emos.core.arrays import Array
from emos.core.records import Records
from emos.core.stations import Rule, Stations
from emos.core.timeline import (
    DAY,
    LEARNING_CLOCKS,
    Schedule,
    cutoff_of,
    day_range,
    first_date_of,
)
from emos.core.truths import TRUTHS
from emos.features.past import Keeping, Resuming
from emos.features.recipes import Recipe
from emos.features.table import Features
from emos.pipeline.epoch import Epoch, Learned, NotLearnedError
from emos.pipeline.forecaster import TRAINING_LEADS, Forecaster, rules_on
from emos.pipeline.sites import Asked, Site, sites_of


class Carried(BaseModel):
    """One site's `Keeping` under one rule. Its values lie from `start` to `end` among all that are kept."""

    first: dt.date
    settled: int
    sources: tuple[str, ...]
    predictors: tuple[str, ...]
    start: int
    end: int


class State(BaseModel):
    model_config = ConfigDict(ser_json_inf_nan="constants")

    # Each site's station and truth.
    sites: list[tuple[str, str]]
    carried: dict[str, Carried]
    epochs: dict[str, Learned]
    every_hour: bool

    @property
    def first(self) -> np.datetime64:
        """The first date whose runs a forecast needs."""
        return np.datetime64(min(one.first for one in self.carried.values()), "us")


class KeepingForecaster(Forecaster):
    """It forecasts at one moment from the whole history, and then gives the state for that moment's UTC day."""

    def __init__(
        self, records: Records, stations: Stations, recipe: Recipe, now: dt.datetime, *, every_hour: bool
    ) -> None:
        super().__init__(records, stations, recipe, Schedule(now), first=first_date_of(now))
        self._cutoff, self._every_hour = cutoff_of(now), every_hour
        self._kept: dict[str, tuple[Site, Keeping]] = {}

    @cached_property
    def sites(self) -> list[Site]:
        return sites_of(self.records, self.stations, self.recipe, through=self._cutoff)

    def state(self) -> tuple[State, Array]:
        """With the values that the sites' running sums had reached."""
        if self._every_hour:
            self._learn_every_hour()
        carried, end = {}, 0
        for name, (site, keeping) in self._kept.items():
            start, end = end, end + sum(map(len, keeping.parts))
            carried[name] = Carried(
                first=site.dates[keeping.first].item().date(),
                settled=keeping.settled - keeping.first,
                sources=site.runs.sources,
                predictors=site.predictors.sources,
                start=start,
                end=end,
            )
        state = State(
            sites=[(site.station.icao, site.truth.name) for site in self.sites],
            carried=carried,
            epochs={key: one.learned[self._cutoff] for key, one in self._epochs.items() if self._cutoff in one.learned},
            every_hour=self._every_hour,
        )
        return state, np.concatenate([part for _, keeping in self._kept.values() for part in keeping.parts])

    def _learn_every_hour(self) -> None:
        coming = day_range(self.first, self._cutoff + (1 + max(TRAINING_LEADS)) * DAY)
        for epoch, _ in self.by_epoch(self.every_station(coming, 0)):
            for hour in range(24):
                epoch.rest_of_day_at(self._cutoff, hour)
            for lead, clock in product(self.leads, LEARNING_CLOCKS):
                epoch.layers_at(np.array([self._cutoff]), lead, clock)

    def _make_features(self, site: Site, rule: Rule) -> Features:
        # A seasonal window reaches into every year, so nothing can stand for those.
        keeping = Keeping(0, 0) if self.recipe.debias == "window" else site.keeping(rule, self.leads, self._cutoff)
        self._kept[site.name_under(rule)] = site, keeping
        return site.features(rule, self.recipe, self.leads, self._asked_of(site), keeping)

    @cached_property
    def _learning_clocks(self) -> set[dt.time]:
        return super()._learning_clocks | set(LEARNING_CLOCKS if self._every_hour else ())


class ResumingForecaster(Forecaster):
    """It forecasts at some stations from a state and recent records, or raises `NotLearnedError`."""

    def __init__(
        self,
        records: Records,
        stations: Stations,
        recipe: Recipe,
        now: dt.datetime,
        saved: tuple[State, Array],
        codes: Collection[str],
    ) -> None:
        super().__init__(records, stations, recipe, Schedule(now), first=first_date_of(now))
        self._cutoff, (self._state, self._kept), self._codes = cutoff_of(now), saved, codes

    @cached_property
    def sites(self) -> list[Site]:
        forecasts = self.records.forecasts[self.records.forecasts["station"].isin(self._codes)]
        return sites_of(replace(self.records, forecasts=forecasts), self.stations, self.recipe, through=self._cutoff)

    def _rules_on(self, date: dt.date) -> str:
        return rules_on(date, [(self.stations[icao], TRUTHS[truth]) for icao, truth in self._state.sites])

    def _epoch(self, key: str, sites: list[tuple[Site, Rule]], features: Features) -> Epoch:
        learned = {self._cutoff: self._state.epochs[key]} if key in self._state.epochs else {}
        return Epoch(features, {site.station.icao: site.station.timezone for site, _ in sites}, self.recipe, learned)

    def _make_features(self, site: Site, rule: Rule) -> Features:
        carried = self._state.carried.get(site.name_under(rule))
        if (
            not carried
            or {*site.runs.sources} - {*carried.sources}
            or {*site.predictors.sources} - {*carried.predictors}
        ):
            raise NotLearnedError
        resumed = replace(
            site,
            dates=day_range(carried.first, site.dates[-1]),
            runs=site.runs.over(carried.sources),
            predictors=site.predictors.over(carried.predictors),
        )
        past = Resuming(carried.settled, self._kept[carried.start : carried.end])
        return resumed.features(rule, self.recipe, self.leads, [Asked(self.schedule, self.first)], past)
