"""Records in, out-of-sample distributions out. The daily run and the backtest both use this."""

import datetime as dt
from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np
import pandas as pd

from emos.core.arrays import Array
from emos.core.records import Records
from emos.core.stations import Rule, Station, Stations
from emos.core.threads import one_thread
from emos.core.timeline import LAYERS_REACH, Schedule, instants
from emos.core.truths import Truth
from emos.features.past import Past
from emos.features.recipes import Recipe
from emos.features.table import Features
from emos.model.fit import Fit
from emos.pipeline.epoch import Epoch, Forecasts
from emos.pipeline.learning import LearningEpoch
from emos.pipeline.markets import Markets
from emos.pipeline.sites import Asked, Site, every_station, sites_of

TRAINING_LEADS = (0, 1, 2)
_ALWAYS = np.datetime64("1900-01-01", "us")


class Forecaster:
    """Forecasts any day from `first` on, from what was public at its decision, trained under that day's rules."""

    def __init__(
        self,
        records: Records,
        stations: Stations,
        recipe: Recipe,
        schedule: Schedule,
        leads: Iterable[int] = TRAINING_LEADS,
        first: np.datetime64 = _ALWAYS,
    ) -> None:
        self.records, self.stations, self.recipe, self.schedule = records, stations, recipe, schedule
        self.leads, self.first = sorted(set(leads)), first
        self.markets = Markets(records, stations)
        self._epochs: dict[str, Epoch] = {}
        # For each site under each of its rules, the epoch that holds its features, and where.
        self._made: dict[str, tuple[Epoch, slice]] = {}

    @property
    def fits(self) -> dict[str, Fit]:
        return {name: fit for epoch in self._epochs.values() for name, fit in epoch.fits.items()}

    def forecast(self, wanted: pd.DataFrame) -> Forecasts:
        return Forecasts.joined([epoch.forecast(rows, self.schedule) for epoch, rows in self.by_epoch(wanted)])

    def with_recipe(self, recipe: Recipe) -> "Forecaster":
        return Forecaster(self.records, self.stations, recipe, self.schedule, self.leads, self.first)

    def every_station(self, dates: Array, lead: int) -> pd.DataFrame:
        return every_station(self.sites, dates, lead)

    @cached_property
    def sites(self) -> list[Site]:
        return sites_of(self.records, self.stations, self.recipe)

    def by_epoch(self, wanted: pd.DataFrame) -> Iterator[tuple[Epoch, pd.DataFrame]]:
        groups: dict[Epoch, list[pd.Timestamp]] = {}
        with one_thread():
            for date in wanted["date"].unique():
                groups.setdefault(self.epoch_on(date.date()), []).append(date)
            for epoch, dates in (groups or {self.epoch_on(dt.date.max): []}).items():
                yield epoch, wanted[wanted["date"].isin(dates)]

    def epoch_on(self, date: dt.date) -> Epoch:
        if (key := self._rules_on(date)) not in self._epochs:
            sites = [(site, site.station.rule_for(site.truth, date)) for site in self.sites]
            parts = [self._features_of(site, rule) for site, rule in sites]
            self._epochs[key] = self._epoch(key, sites, Features.joined(parts))
            ends = np.cumsum([len(part) for part in parts])
            for (site, rule), part, end in zip(sites, parts, ends, strict=True):
                self._made[site.name_under(rule)] = self._epochs[key], slice(end - len(part), end)
        return self._epochs[key]

    def _rules_on(self, date: dt.date) -> str:
        return rules_on(date, [(site.station, site.truth) for site in self.sites])

    def _epoch(self, key: str, sites: list[tuple[Site, Rule]], features: Features) -> Epoch:
        return LearningEpoch(sites, features, self.recipe, self.markets)

    def _features_of(self, site: Site, rule: Rule) -> Features:
        if made := self._made.get(site.name_under(rule)):
            return made[0].features.rows(made[0].features.days.index[made[1]])
        return self._make_features(site, rule)

    def _make_features(self, site: Site, rule: Rule) -> Features:
        return site.features(rule, self.recipe, self.leads, self._asked_of(site), Past())

    def _asked_of(self, site: Site) -> list[Asked]:
        """The schedule's own decisions and, where there are prices, the past ones that the pools learn from."""
        firsts = {}
        if site.station.icao in self._priced:
            first = max(self.first - LAYERS_REACH, self._priced[site.station.icao])
            firsts = {Schedule(clock): first for clock in sorted(self._learning_clocks)}
        firsts[self.schedule] = min(self.first, firsts.get(self.schedule, self.first))
        return [Asked(schedule, first) for schedule, first in firsts.items()]

    @cached_property
    def _priced(self) -> dict[str, np.datetime64]:
        """Each station's first priced date."""
        return {icao: instants(dates).min() for icao, dates in self.markets.listed.groupby("station")["date"]}

    @cached_property
    def _learning_clocks(self) -> set[dt.time]:
        zones = {self.stations[icao].timezone for icao in self._priced}
        return {clock for zone in zones for clock in self.schedule.learning_clocks(zone)}


def rules_on(date: dt.date, sites: Iterable[tuple[Station, Truth]]) -> str:
    """It names the epoch."""
    rules = (station.rule_for(truth, date) for station, truth in sites)
    return " ".join(f"{rule.unit}/{rule.counts}" for rule in rules)
