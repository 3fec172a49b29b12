"""Working out an epoch's fits and layers from its whole history."""

import datetime as dt
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from emos.core.arrays import Array
from emos.core.stations import Rule
from emos.core.timeline import DAY, LAYERS_MEMORY, NOON, Schedule, day_range, instants, is_public, period_start
from emos.features.recipes import Recipe
from emos.features.table import Features
from emos.layers.stack import Layers, Learner, PastEvents
from emos.model.fit import Fit
from emos.model.rest_of_day import MIN_ROWS, RestOfDay, fit_rest_of_day
from emos.model.training import Trainer
from emos.pipeline.epoch import MIN_VERIFIED_DAYS, Epoch, Forecasts
from emos.pipeline.markets import Markets
from emos.pipeline.sites import Site, every_station


class LearningEpoch(Epoch):
    def __init__(
        self, sites: Sequence[tuple[Site, Rule]], features: Features, recipe: Recipe, markets: Markets
    ) -> None:
        super().__init__(features, {site.station.icao: site.station.timezone for site, _ in sites}, recipe, {})
        self._sites, self._markets = sites, markets
        self._days_so_far: dict[int, pd.DataFrame] = {}
        self._day_ahead: dict[np.datetime64, pd.DataFrame] = {}
        self._learners: dict[tuple[int, np.datetime64, np.datetime64], Learner] = {}

    @cached_property
    def _trainer(self) -> Trainer:
        return Trainer(self.features, self._recipe)

    def _learn_fit(self, cutoff: np.datetime64) -> Fit | None:
        return self._trainer.refit(cutoff) if self._trainer.can_fit(cutoff) else None

    def _learn_rest_of_day(self, cutoff: np.datetime64, hour: int) -> RestOfDay | None:
        """It is refitted only at landmarks, on every station's past days at this local hour."""
        if (landmark := self._trainer.landmark(cutoff)) < cutoff:
            return self.rest_of_day_at(landmark, hour)
        if hour not in self._days_so_far:
            self._days_so_far[hour] = self._reported_days(hour)
        known = self._same_days[is_public(instants(self._same_days["observed_at"]), cutoff)]
        signs = self._days_so_far[hour]
        signs = signs[signs.index.isin(known.index)]
        if len(signs) < MIN_ROWS or not (fit := self._learned_at(cutoff).fit):
            return None
        if cutoff not in self._day_ahead:
            day_ahead = fit.predict(self.features.rows(known.index)).parameters
            self._day_ahead[cutoff] = day_ahead.join(known[["observed_c", "unit"]])
        days = self._day_ahead[cutoff].loc[signs.index].assign(floor_c=signs.pop("floor_c"))
        return fit_rest_of_day(days, signs, self._sites[0][0].target.sign)

    def _learn_layers(self, cutoffs: Array, lead: int, clock: dt.time) -> list[Layers]:
        """They learn from the same past whatever is asked for, so that no forecast depends on where a backtest began.

        That past is replayed on fits at landmarks. Its features are still daily, and they move a forecast.
        """
        first, last = cutoffs.min(), cutoffs.max()
        wanted = every_station(
            [site for site, _ in self._sites], day_range(first - LAYERS_MEMORY - 7 * DAY, last), lead
        )
        if (lead, first, last) not in self._learners:
            self._learners[lead, first, last] = self._learner(wanted, lead)
        priced = wanted.merge(self._markets.listed[["station", "date"]].drop_duplicates())
        replayed = self._at_landmarks(priced, Schedule(clock), with_reports=True).table
        events = PastEvents(self._markets.resolved_bins(replayed))
        return [self._learners[lead, first, last].at(cutoff, events) for cutoff in cutoffs]

    def _learner(self, wanted: pd.DataFrame, lead: int) -> Learner:
        observed = self._at_landmarks(wanted, NOON, with_reports=False).table.dropna(subset="observed_c")
        centres_c = self.features.corrected_c.loc[observed.index].to_numpy(float)
        # Same-day forecasts are cut off by the day's reports, which a map of classes knows nothing of.
        return Learner(observed, centres_c, lead, recalibrate=self._recipe.is_adaptive and lead > 0)

    def _at_landmarks(self, wanted: pd.DataFrame, schedule: Schedule, *, with_reports: bool) -> Forecasts:
        rows = self._rows(wanted, schedule, with_reports=with_reports)
        return self._predicted(rows, schedule, self._trainer.landmarks(period_start(instants(rows["decided_at"]), 1)))

    @cached_property
    def _same_days(self) -> pd.DataFrame:
        """The same-day teaching rows that the rest of the day can learn from."""
        days = self.features.days
        usable = days["teaches"] & (days["lead"] == 0) & days["observed_c"].notna() & ~days["disputed"]
        return days[usable & (days["verified_days"] >= MIN_VERIFIED_DAYS)]

    def _reported_days(self, hour: int) -> pd.DataFrame:
        """The floor and the signs at this local hour, indexed as `_same_days`."""
        parts, by_site, dates = [], self._same_days.groupby("site").indices, instants(self._same_days["date"])
        for site, rule in self._sites:
            if len(site.reports.time) and (rows := by_site.get(site.name)) is not None:
                so_far = site.day_so_far(rule, self._recipe, Schedule(dt.time(hour)), site.dates)
                day = (dates[rows] - site.dates[0]) // DAY
                columns = {name: values[day] for name, values in ({"floor_c": so_far.floor_c} | so_far.signs).items()}
                parts.append(pd.DataFrame(columns, self._same_days.index[rows]))
        return pd.concat(parts).dropna() if parts else pd.DataFrame()
