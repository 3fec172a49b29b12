"""Records in, out-of-sample distributions out. The daily run and the backtest both use this."""

import datetime as dt
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from threadpoolctl import ThreadpoolController

from emos.core.arrays import Array
from emos.core.records import FORECAST, FORECAST_KEY, Records, require_columns
from emos.core.stations import Stations
from emos.core.timeline import Schedule, instants, period_start
from emos.features.recipes import Recipe
from emos.features.table import Features
from emos.model.fit import Fit
from emos.model.training import Trainer
from emos.pipeline.sites import Site, sites_of

MIN_VERIFIED_DAYS = 14
PROVISIONAL_DAYS = 60
TRAINING_LEADS = (0, 1, 2)
_SETTLED_ROWS = 5_000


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


class Epoch:
    """All history read under one set of market rules, and the fits made from it.

    Parameters are refitted at 00:00 UTC, so a forecast depends neither on which other days are
    asked for nor on which other stations are deciding that day.
    """

    def __init__(self, features: Features, recipe: Recipe, fits: dict[str, Fit]) -> None:
        self.features = features
        self._recipe, self._fits = recipe, fits
        self._trainer = Trainer(features, recipe)
        self._by_cutoff: dict[np.datetime64, Fit] = {}

    def forecast(self, wanted: pd.DataFrame, *, refit_daily: bool = True) -> Forecasts:
        """A row for each truth of each `station`, `date` and `lead` wanted that can be forecast."""
        key, days = ["station", "date", "lead"], self.features.days
        rows = days.loc[days[key].reset_index().merge(wanted[key].drop_duplicates())["index"]]
        rows = rows[rows["verified_days"] >= MIN_VERIFIED_DAYS].sort_values(FORECAST_KEY).rename_axis(None)
        midnights, day = np.unique(period_start(instants(rows["decided_at"]), 1), return_inverse=True)
        cutoffs = (midnights if refit_daily else np.array(list(map(self._landmark, midnights)), midnights.dtype))[day]
        predicted = [pd.DataFrame(columns=["mu_c", "sigma_c", "nu"], dtype=float).assign(fit="")]
        for cutoff in filter(self._trainer.can_fit, np.unique(cutoffs)):
            fit, due = self._fit_at(cutoff), self.features.rows(rows.index[cutoffs == cutoff])
            self._fits[fit.id] = fit
            predicted.append(fit.predict(due).parameters.assign(fit=fit.id))
        rows = rows.assign(family=self._recipe.family, provisional=rows["verified_days"] < PROVISIONAL_DAYS)
        return Forecasts(rows.join(pd.concat(predicted), how="inner")[list(FORECAST)], self.features)

    def _landmark(self, cutoff: np.datetime64) -> np.datetime64:
        """The last of a few fixed dates: every fortnight, or every twelve weeks once the fit has settled."""
        rare, frequent = (period_start(np.array([cutoff]), days)[0] for days in (84, 14))
        landmark: np.datetime64 = rare if self._trainer.rows_known(rare) >= _SETTLED_ROWS else frequent
        return landmark

    def _fit_at(self, cutoff: np.datetime64) -> Fit:
        """It starts from its landmark's fit. Yesterday's would be nearer, but would tie it to where a replay began."""
        if cutoff not in self._by_cutoff:
            landmark = self._landmark(cutoff)
            near = self._fit_at(landmark) if landmark < cutoff and self._trainer.can_fit(landmark) else None
            self._by_cutoff[cutoff] = self._trainer.fit(cutoff, near)
        return self._by_cutoff[cutoff]


class Forecaster:
    """Forecasts any day from what was public at its decision, trained under that day's rules."""

    def __init__(
        self,
        records: Records,
        stations: Stations,
        recipe: Recipe,
        schedule: Schedule,
        leads: Iterable[int] = TRAINING_LEADS,
    ) -> None:
        self.records, self.stations, self.recipe, self.schedule = records, stations, recipe, schedule
        self.leads = sorted(set(leads))
        self.fits: dict[str, Fit] = {}
        self._epochs: dict[tuple[tuple[str, str], ...], Epoch] = {}
        self._tables: dict[tuple[int, str, str], list[Features]] = {}

    def forecast(self, wanted: pd.DataFrame) -> Forecasts:
        return Forecasts.joined([epoch.forecast(rows) for epoch, rows in self.by_epoch(wanted)])

    def every_station(self, dates: Array, lead: int) -> pd.DataFrame:
        stations = sorted({site.station.icao for site in self.sites})
        grid = pd.MultiIndex.from_product([stations, dates], names=["station", "date"])
        return grid.to_frame(index=False).assign(lead=lead)

    @cached_property
    def sites(self) -> list[Site]:
        return sites_of(self.records, self.stations, self.recipe)

    def by_epoch(self, wanted: pd.DataFrame) -> Iterator[tuple[Epoch, pd.DataFrame]]:
        groups: dict[Epoch, list[pd.Timestamp]] = {}
        # The matrices are small, and waking BLAS threads costs more than they give.
        with ThreadpoolController().limit(limits=1):
            for date in wanted["date"].unique():
                groups.setdefault(self.epoch_on(date.date()), []).append(date)
            for epoch, dates in (groups or {self.epoch_on(dt.date.max): []}).items():
                yield epoch, wanted[wanted["date"].isin(dates)]

    def epoch_on(self, date: dt.date) -> Epoch:
        rules = [site.station.rule_for(site.truth, date) for site in self.sites]
        key = tuple((rule.unit, rule.counts) for rule in rules)
        if key not in self._epochs:
            names = [(position, *rule) for position, rule in enumerate(key)]
            for name, site, rule in zip(names, self.sites, rules, strict=True):
                if name not in self._tables:
                    self._tables[name] = [site.features(rule, self.recipe, self.schedule, lead) for lead in self.leads]
            features = Features.joined([at_lead for name in names for at_lead in self._tables[name]])
            self._epochs[key] = Epoch(features, self.recipe, self.fits)
        return self._epochs[key]
