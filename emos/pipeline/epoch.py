"""All history read under one set of market rules, and the fits and forecasts made from it."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from emos.core.records import FORECAST, FORECAST_KEY, require_columns
from emos.core.stations import Rule
from emos.core.timeline import Schedule, in_utc, instants, is_public, period_start
from emos.features.recipes import Recipe
from emos.features.table import Features
from emos.model.fit import Fit
from emos.model.rest_of_day import MIN_ROWS, RestOfDay, fit_rest_of_day
from emos.model.training import Trainer
from emos.pipeline.sites import Site

MIN_VERIFIED_DAYS = 14
PROVISIONAL_DAYS = 60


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
    """Parameters are refitted at 00:00 UTC.

    So a forecast depends neither on which other days are asked for, nor on when other stations decide.
    """

    def __init__(
        self, sites: Sequence[tuple[Site, Rule]], features: Features, recipe: Recipe, fits: dict[str, Fit]
    ) -> None:
        self.features = features
        self._sites, self._recipe, self._fits = sites, recipe, fits
        self._zones = {site.station.icao: site.station.timezone for site, _ in sites}
        self._trainer = Trainer(features, recipe)
        self._by_cutoff: dict[np.datetime64, Fit] = {}
        self._days_so_far: dict[dt.time, pd.DataFrame] = {}
        self._rests_of_day: dict[tuple[np.datetime64, dt.time], RestOfDay | None] = {}

    def forecast(
        self, wanted: pd.DataFrame, schedule: Schedule, *, refit_daily: bool = True, with_reports: bool = True
    ) -> Forecasts:
        """A row for each truth of each `station`, `date` and `lead` wanted that can be forecast."""
        rows = self._rows(wanted, schedule, with_reports)
        midnights, day = np.unique(period_start(instants(rows["decided_at"]), 1), return_inverse=True)
        cutoffs = midnights if refit_daily else self._trainer.landmarks(midnights)
        # Rows without reports share one fit. The others have one for each time of day.
        has_reports = self.features.day_so_far.loc[rows.index].notna().any(axis=1)
        clocks = self.local_clocks(rows, schedule).where(has_reports)

        predicted = [pd.DataFrame(columns=["mu_c", "sigma_c", "nu"], dtype=float).assign(fit="")]
        for (cutoff, clock), due in rows.groupby([cutoffs[day], clocks], dropna=False, sort=False).groups.items():
            if self._trainer.can_fit(cutoff := np.datetime64(cutoff, "us")):
                fit = self._fit_at(cutoff) if pd.isna(clock) else self._same_day_fit(cutoff, clock)
                self._fits[fit.id] = fit
                predicted.append(fit.predict(self.features.rows(due)).parameters.assign(fit=fit.id))
        rows = rows.assign(family=self._recipe.family, provisional=rows["verified_days"] < PROVISIONAL_DAYS)
        return Forecasts(rows.join(pd.concat(predicted), how="inner")[list(FORECAST)], self.features)

    def local_clocks(self, rows: pd.DataFrame, schedule: Schedule) -> pd.Series:
        """The local time of day of each row's decision."""
        clocks, decided_at = np.empty(len(rows), object), instants(rows["decided_at"])
        for zone, own in rows.groupby(rows["station"].map(self._zones)).indices.items():
            clocks[own] = schedule.local_clocks(decided_at[own], zone)
        return pd.Series(clocks, rows.index)

    def _rows(self, wanted: pd.DataFrame, schedule: Schedule, with_reports: bool) -> pd.DataFrame:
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

    def _fit_at(self, cutoff: np.datetime64) -> Fit:
        """It starts from its landmark's fit. Yesterday's would be nearer, but would tie it to where a replay began."""
        if cutoff not in self._by_cutoff:
            landmark = self._trainer.landmark(cutoff)
            near = self._fit_at(landmark) if landmark < cutoff and self._trainer.can_fit(landmark) else None
            self._by_cutoff[cutoff] = self._trainer.fit(cutoff, near)
        return self._by_cutoff[cutoff]

    def _same_day_fit(self, cutoff: np.datetime64, clock: dt.time) -> Fit:
        """The rest of the day is refitted only at landmarks, on every station's past days at this local time."""
        key = (self._trainer.landmark(cutoff), clock.replace(second=0, microsecond=0))
        if key not in self._rests_of_day:
            self._rests_of_day[key] = self._rest_of_day(*key)
        return Fit.model_validate(dict(self._fit_at(cutoff)) | {"rest_of_day": self._rests_of_day[key]})

    def _rest_of_day(self, landmark: np.datetime64, clock: dt.time) -> RestOfDay | None:
        if clock not in self._days_so_far:
            self._days_so_far[clock] = self._reported_days(clock)
        so_far = self._days_so_far[clock]
        days = self.features.days.loc[so_far.index]
        days = days[is_public(instants(days["observed_at"]), landmark)]
        if len(days) < MIN_ROWS or not self._trainer.can_fit(landmark):
            return None
        day_ahead = self._fit_at(landmark).predict(self.features.rows(days.index)).parameters
        signs = so_far.loc[days.index]
        return fit_rest_of_day(day_ahead.join(days[["observed_c", "unit"]]).assign(floor_c=signs.pop("floor_c")), signs)

    def _reported_days(self, clock: dt.time) -> pd.DataFrame:
        """The floor and the signs at this local time, indexed by each day's same-day teaching row."""
        parts = []
        for site, rule in self._sites:
            if len(site.reports.time):
                so_far = site.day_so_far(
                    rule, self._recipe, Schedule(clock).decisions(site.dates, 0, site.station.timezone)
                )
                parts.append(
                    pd.DataFrame({"site": site.name, "date": site.dates, "floor_c": so_far.floor_c} | so_far.signs)
                )
        days = self.features.days
        days = days[days["teaches"] & (days["lead"] == 0) & days["observed_c"].notna() & ~days["disputed"]]
        found = (
            days.loc[days["verified_days"] >= MIN_VERIFIED_DAYS, ["site", "date"]]
            .reset_index()
            .merge(pd.concat(parts).dropna())
        )
        return found.set_index("index").drop(columns=["site", "date"]).rename_axis(None)
