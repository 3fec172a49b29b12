"""Records in, out-of-sample distributions out. The daily run and the backtest both use this."""

import datetime as dt
from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np
import pandas as pd
from threadpoolctl import ThreadpoolController

from emos.core.arrays import Array
from emos.core.ladders import EVENT_KEY
from emos.core.quotes import listed_events
from emos.core.records import Records
from emos.core.stations import Stations
from emos.core.timeline import LAYERS_REACH, Schedule, instants
from emos.features.recipes import Recipe
from emos.features.table import Features
from emos.model.fit import Fit
from emos.pipeline.epoch import Epoch, Forecasts
from emos.pipeline.sites import Asked, Site, sites_of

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
        self.fits: dict[str, Fit] = {}
        self._epochs: dict[tuple[tuple[str, str], ...], Epoch] = {}
        self._features: dict[tuple[str, str, str], Features] = {}

    def forecast(self, wanted: pd.DataFrame) -> Forecasts:
        return Forecasts.joined([epoch.forecast(rows, self.schedule) for epoch, rows in self.by_epoch(wanted)])

    def with_recipe(self, recipe: Recipe) -> "Forecaster":
        return Forecaster(self.records, self.stations, recipe, self.schedule, self.leads, self.first)

    def every_station(self, dates: Array, lead: int) -> pd.DataFrame:
        stations = sorted({site.station.icao for site in self.sites})
        grid = pd.MultiIndex.from_product([stations, dates], names=["station", "date"])
        return grid.to_frame(index=False).assign(lead=lead)

    @cached_property
    def sites(self) -> list[Site]:
        return sites_of(self.records, self.stations, self.recipe)

    @cached_property
    def listed(self) -> tuple[pd.DataFrame, Array]:
        """The priced events, and each price's position among them."""
        prices = self.records.prices
        events = listed_events(prices, self.stations)
        return events, prices[EVENT_KEY].merge(events.reset_index(), "left")["index"].to_numpy()

    def by_epoch(self, wanted: pd.DataFrame) -> Iterator[tuple[Epoch, pd.DataFrame]]:
        groups: dict[Epoch, list[pd.Timestamp]] = {}
        # The matrices are small, and waking BLAS threads costs more than they give.
        with ThreadpoolController().limit(limits=1):
            for date in wanted["date"].unique():
                groups.setdefault(self.epoch_on(date.date()), []).append(date)
            for epoch, dates in (groups or {self.epoch_on(dt.date.max): []}).items():
                yield epoch, wanted[wanted["date"].isin(dates)]

    def epoch_on(self, date: dt.date) -> Epoch:
        sites = [(site, site.station.rule_for(site.truth, date)) for site in self.sites]
        key = tuple((rule.unit, rule.counts) for _, rule in sites)
        if key not in self._epochs:
            parts = []
            for site, rule in sites:
                if (name := (site.name, rule.unit, rule.counts)) not in self._features:
                    self._features[name] = site.features(rule, self.recipe, self.leads, self._asked_of(site))
                parts.append(self._features[name])
            self._epochs[key] = Epoch(sites, Features.joined(parts), self.recipe, self.fits)
        return self._epochs[key]

    def _asked_of(self, site: Site) -> list[Asked]:
        """The schedule's own decisions and, where there are prices, the past ones that the pools learn from."""
        firsts = {}
        if site.station.icao in self._priced:
            first = max(self.first - LAYERS_REACH, self._priced[site.station.icao])
            firsts = {Schedule(clock): first for clock in self._learning_clocks}
        firsts[self.schedule] = min(self.first, firsts.get(self.schedule, self.first))
        return [Asked(schedule, first) for schedule, first in firsts.items()]

    @cached_property
    def _priced(self) -> dict[str, np.datetime64]:
        """Each station's first priced date."""
        return {icao: instants(dates).min() for icao, dates in self.listed[0].groupby("station")["date"]}

    @cached_property
    def _learning_clocks(self) -> list[dt.time]:
        return sorted(
            set().union(*map(self.schedule.learning_clocks, {self.stations[icao].timezone for icao in self._priced}))
        )
