"""Records in, out-of-sample distributions out. The daily run and the backtest both use this."""

import datetime as dt
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from emos.arrays import Array
from emos.errors import NotEnoughDataError
from emos.model.fit import Fit
from emos.model.history import History, Runs
from emos.model.predictors import predictors
from emos.model.recipes import Recipe
from emos.model.training import Trainer, period_start
from emos.records import Records
from emos.settlement.observed import observed_maxima
from emos.settlement.truths import TRUTH_COUNTED, TRUTHS, Truth
from emos.stations import Rule, Station, Stations
from emos.timeline import DAY, Schedule, day_range, in_utc, instants

MIN_VERIFIED_DAYS = 14
PROVISIONAL_DAYS = 60
TRAINING_LEADS = (0, 1, 2)
FORECAST_KEY = ["station", "truth", "date", "lead"]

_TRUTH_OF_BASIS: dict[str, Truth] = {**TRUTHS, **{str(name): truth for name, truth in TRUTH_COUNTED.items()}}


@dataclass(frozen=True)
class Site:
    """A station under one truth, with its own records."""

    station: Station
    truth: Truth
    runs: Runs
    observations: pd.DataFrame


@dataclass(frozen=True)
class _Epoch:
    """Predictors under one set of market rules, and the fits made from them."""

    predictors: pd.DataFrame
    trainer: Trainer
    fits: dict[np.datetime64, Fit]


class Forecaster:
    """Forecasts any day from what was public at its decision.

    Parameters are refitted at 00:00 UTC, so a forecast depends neither on which other days are
    asked for nor on which other stations are deciding that day.
    """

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
        self._epochs: dict[tuple[tuple[str, str], ...], _Epoch] = {}

    def forecast(self, wanted: pd.DataFrame, *, refit_days: int = 1) -> pd.DataFrame:
        """A row for each `station`, `date` and `lead` wanted that can be forecast, for each truth."""
        parts = []
        # The matrices are small, and waking BLAS threads costs more than they give.
        with threadpool_limits(1):
            for epoch, dates in self._by_epoch(wanted["date"].unique()):
                asked = wanted.loc[wanted["date"].isin(dates), ["station", "date", "lead"]].drop_duplicates()
                rows = epoch.predictors.merge(asked.astype({"station": str}))
                rows = rows[rows["verified_days"] >= MIN_VERIFIED_DAYS].reset_index(drop=True)
                parts.append(self._apply_fits(epoch, rows, refit_days))
        if not parts:
            parts = [self._apply_fits(epoch := self._epoch_on(dt.date.max), epoch.predictors.iloc[:0], 1)]
        return pd.concat(parts).sort_values(FORECAST_KEY, ignore_index=True)

    def every_station(self, dates: Array, lead: int) -> pd.DataFrame:
        stations = sorted({site.station.icao for site in self.sites})
        grid = pd.MultiIndex.from_product([stations, dates], names=["station", "date"])
        return grid.to_frame(index=False).assign(lead=lead)

    def predictors_on(self, date: dt.date) -> pd.DataFrame:
        """Every day's predictors, under the market rules of `date`."""
        return self._epoch_on(date).predictors

    @cached_property
    def sites(self) -> list[Site]:
        forecasts = self.records.forecasts
        used = [source for source in forecasts["source"].unique() if self.recipe.uses(source)]
        observed = dict(iter(self.records.observations.groupby("station", observed=True)))
        sites = []
        for icao, rows in forecasts[forecasts["source"].isin(used)].groupby("station", observed=True):
            if icao in observed:
                runs = Runs.of(rows)
                truths = {_TRUTH_OF_BASIS[basis] for basis in observed[icao]["basis"].unique()}
                sites += [Site(self.stations[icao], truth, runs, observed[icao]) for truth in truths]
        if not sites:
            sources = f" from {self.recipe.only_source}" if self.recipe.only_source else ""
            raise NotEnoughDataError(
                f"No station has both forecasts{sources} and observations. Fetch them with `emos run`, load "
                "them with `emos import`, or try `emos demo`."
            )
        return sorted(sites, key=lambda site: (site.station.icao, site.truth.name))

    def _apply_fits(self, epoch: _Epoch, rows: pd.DataFrame, refit_days: int) -> pd.DataFrame:
        cutoffs = period_start(instants(rows["decided_at"]), refit_days)
        applied = [pd.DataFrame(columns=["mu_c", "sigma_c", "nu"], dtype=float).assign(fit="")]
        for cutoff in filter(epoch.trainer.can_fit, np.unique(cutoffs)):
            if cutoff not in epoch.fits:
                epoch.fits[cutoff] = epoch.trainer.fit(cutoff)
            fit, due = epoch.fits[cutoff], rows[cutoffs == cutoff]
            self.fits[fit.id] = fit
            applied.append(pd.DataFrame(fit.apply(due) | {"fit": fit.id}, index=due.index))
        forecasts = rows.join(pd.concat(applied), how="inner")
        return forecasts.assign(family=self.recipe.family, provisional=forecasts["verified_days"] < PROVISIONAL_DAYS)

    def _by_epoch(self, dates: Iterable[pd.Timestamp]) -> list[tuple[_Epoch, list[pd.Timestamp]]]:
        groups: dict[int, tuple[_Epoch, list[pd.Timestamp]]] = {}
        for date in dates:
            epoch = self._epoch_on(date.date())
            groups.setdefault(id(epoch), (epoch, []))[1].append(date)
        return list(groups.values())

    def _epoch_on(self, date: dt.date) -> _Epoch:
        rules = [site.station.rule_for(site.truth, date) for site in self.sites]
        key = tuple((rule.unit, str(rule.counts)) for rule in rules)
        if key not in self._epochs:
            table = pd.concat(map(self._site_predictors, self.sites, rules), ignore_index=True)
            self._epochs[key] = _Epoch(table, Trainer(table, self.recipe), {})
        return self._epochs[key]

    def _site_predictors(self, site: Site, rule: Rule) -> pd.DataFrame:
        zone = site.station.timezone
        dates = day_range(site.runs.date.min(), site.runs.date.max() + DAY)
        observed_c, observed_at = observed_maxima(site.observations, dates, rule, zone)
        tables = []
        for lead in self.leads:
            decided_at = self.schedule.decisions(dates, lead, zone)
            history = History(site.runs, dates, decided_at, observed_c, observed_at)
            columns = {"date": dates, "lead": np.full(len(dates), lead), "decided_at": decided_at}
            columns |= {"observed_c": observed_c, "observed_at": observed_at} | predictors(history, self.recipe)
            tables.append({name: values[columns["sources"] > 0] for name, values in columns.items()})
        joined = {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}
        times = {name: in_utc(joined[name]) for name in ("decided_at", "observed_at")}
        icao, truth = site.station.icao, site.truth.name
        labels = {"station": icao, "truth": truth, "site": f"{icao}/{truth}", "unit": rule.unit}
        return pd.DataFrame(labels | joined | times)
