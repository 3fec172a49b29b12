"""Records in, out-of-sample distributions out. The daily run and the backtest both use this."""

import datetime as dt
from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np
import pandas as pd
from threadpoolctl import ThreadpoolController

from emos.core.arrays import Array
from emos.core.records import Records
from emos.core.stations import Stations
from emos.core.timeline import Schedule, instants
from emos.features.recipes import Recipe
from emos.model.fit import Fit
from emos.model.training import Trainer, period_start
from emos.pipeline.sites import Site, sites_of

MIN_VERIFIED_DAYS = 14
PROVISIONAL_DAYS = 60
TRAINING_LEADS = (0, 1, 2)
FORECAST_KEY = ["station", "truth", "date", "lead"]
_SETTLED_ROWS = 5_000


class Epoch:
    """All history read under one set of market rules, and the fits made from it.

    Parameters are refitted at 00:00 UTC, so a forecast depends neither on which other days are
    asked for nor on which other stations are deciding that day.
    """

    def __init__(self, predictors: pd.DataFrame, recipe: Recipe, fits: dict[str, Fit]) -> None:
        self.predictors = predictors
        self._recipe, self._fits = recipe, fits
        self._trainer = Trainer(predictors, recipe)
        self._by_cutoff: dict[np.datetime64, Fit] = {}

    def forecast(self, wanted: pd.DataFrame, *, refit_daily: bool = True) -> pd.DataFrame:
        """A row for each truth of each `station`, `date` and `lead` wanted that can be forecast."""
        key = ["station", "date", "lead"]
        rows = self.predictors[key].reset_index().merge(wanted[key].drop_duplicates())["index"]
        rows = self.predictors.iloc[rows]
        rows = rows[rows["verified_days"] >= MIN_VERIFIED_DAYS].sort_values(FORECAST_KEY, ignore_index=True)
        days, day = np.unique(period_start(instants(rows["decided_at"]), 1), return_inverse=True)
        cutoffs = (days if refit_daily else np.array([self._landmark(one) for one in days], days.dtype))[day]
        applied = [pd.DataFrame(columns=["mu_c", "sigma_c", "nu"], dtype=float).assign(fit="")]
        for cutoff in filter(self._trainer.can_fit, np.unique(cutoffs)):
            fit, due = self._fit_at(cutoff), rows[cutoffs == cutoff]
            self._fits[fit.id] = fit
            applied.append(pd.DataFrame(fit.apply(due) | {"fit": fit.id}, index=due.index))
        provisional = rows["verified_days"] < PROVISIONAL_DAYS
        labels = pd.DataFrame({"family": self._recipe.family, "provisional": provisional}, rows.index)
        return pd.concat([rows, labels, pd.concat(applied)], axis=1, join="inner").sort_index()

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
        self._tables: dict[tuple[int, str, str], pd.DataFrame] = {}

    def forecast(self, wanted: pd.DataFrame) -> pd.DataFrame:
        parts = [epoch.forecast(rows) for epoch, rows in self.by_epoch(wanted)]
        return pd.concat(parts).sort_values(FORECAST_KEY, ignore_index=True)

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
                    self._tables[name] = site.predictors(rule, self.recipe, self.schedule, self.leads)
            table = pd.concat([self._tables[name] for name in names], ignore_index=True)
            self._epochs[key] = Epoch(table.copy(), self.recipe, self.fits)
        return self._epochs[key]
