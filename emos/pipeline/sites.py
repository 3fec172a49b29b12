"""A site is a station under one truth. Its records become a table of features."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from emos.core.arrays import Array
from emos.core.errors import NotEnoughDataError
from emos.core.quotes import listed_events
from emos.core.records import DATE, Records
from emos.core.settlement.observed import observed_values
from emos.core.settlement.reports import Reports
from emos.core.stations import Rule, Station, Stations
from emos.core.targets import TARGETS, Target
from emos.core.timeline import DAY, NOON, RESULT_DELAY, Schedule, day_range, instants
from emos.core.truths import METAR, TRUTH_OF_BASIS, Truth
from emos.core.units import whole_degrees
from emos.features.assembly import features_of
from emos.features.history import History, Rows
from emos.features.past import Keeping, Past
from emos.features.recipes import Recipe
from emos.features.runs import Runs
from emos.features.same_day import DaySoFar, Outcomes, day_so_far
from emos.features.table import Features


@dataclass(frozen=True)
class Asked:
    """Decisions to make features for: those of a schedule, for the dates from `first` on."""

    schedule: Schedule
    first: np.datetime64


@dataclass(frozen=True)
class Site:
    station: Station
    truth: Truth
    target: Target
    # Consecutive, and at least as far as its runs reach.
    dates: Array
    runs: Runs
    predictors: Runs
    rises: Runs
    observations: pd.DataFrame
    reports: Reports
    # What the markets that settle on this truth have paid.
    results: pd.DataFrame

    @property
    def name(self) -> str:
        return f"{self.station.icao}/{self.truth.name}"

    def name_under(self, rule: Rule) -> str:
        return f"{self.name}/{rule.unit}/{rule.counts}"

    def features(
        self, rule: Rule, recipe: Recipe, leads: Sequence[int], asked: Sequence[Asked], past: Past
    ) -> Features:
        """The teaching rows and then those asked for, with the observations read under `rule`."""
        zone, every_day = self.station.timezone, np.arange(len(self.dates))
        rows = [Rows.of(every_day, lead, self._teaching_moments(lead)) for lead in leads]
        today: list[dict[str, Array]] = [{} for _ in leads]
        for one in asked:
            day = every_day[self.dates >= one.first]
            for lead in leads:
                decided_at = one.schedule.decisions(self.dates[day], lead, zone)
                if lead == 0 and len(self.reports.time) and len(day):
                    so_far = self.day_so_far(rule, recipe, one.schedule, self.dates[day])
                    rows.append(Rows.of(day, lead, decided_at, np.where(so_far.covered, so_far.floor_c, np.nan)))
                    today.append({"floor_c": so_far.floor_c, "chance_of_less": so_far.chance_of_less} | so_far.signs)
                elif one.schedule != NOON:
                    rows.append(Rows.of(day, lead, decided_at))
                    today.append({})

        observed_c, observed_at = observed_values(self.observations, self.dates, rule, zone)
        days = (self.dates, self.truth.ends(self.dates, zone), observed_c, observed_at)
        history = History(
            self.runs, self.predictors, *days, tuple(leads), Rows.joined(rows), recipe.constants, self.target, past
        )
        signs = {
            name: np.concatenate(
                [one.get(name, np.full(len(its.day), np.nan)) for one, its in zip(today, rows, strict=True)]
            )
            for name in max(today, key=len)
        }
        site = {"station": self.station.icao, "truth": self.truth.name, "target": self.target.name, "site": self.name}
        floor = {name: signs.pop(name, np.nan) for name in ("floor_c", "chance_of_less")}
        return features_of(
            history, recipe, site | {"unit": rule.unit} | floor, signs if "same_day" in recipe.parts else {}
        )

    def keeping(self, rule: Rule, leads: Sequence[int], cutoff: np.datetime64) -> Keeping:
        """A result can still bear out a doubted observation, so a day is settled only once that is due too."""
        observed_at = observed_values(self.observations, self.dates, rule, self.station.timezone)[1]
        return Keeping.at(cutoff - RESULT_DELAY, observed_at, self._teaching_moments(max(leads)))

    def _teaching_moments(self, lead: int) -> Array:
        """Local noon of that lead or, for a date whose first run comes later that day, the moment it came."""
        zone, first_run_at = self.station.timezone, self._first_run_at
        noon, midnight = NOON.decisions(self.dates, lead, zone), METAR.ends(self.dates - lead * DAY, zone)
        return np.where((first_run_at > noon) & (first_run_at < midnight), first_run_at, noon)

    @cached_property
    def _first_run_at(self) -> Array:
        """[day]: when the first run that covers all of it was public, or the end of time."""
        whole = self.runs.whole_day & (self.runs.date >= self.dates[0])
        first = np.full(len(self.dates), np.iinfo("int64").max)
        np.minimum.at(
            first, (self.runs.date[whole] - self.dates[0]) // DAY, self.runs.available_at[whole].view("int64")
        )
        return first.view(DATE)

    def day_so_far(self, rule: Rule, recipe: Recipe, schedule: Schedule, wanted: Array) -> DaySoFar:
        """For a decision on each of the consecutive dates wanted."""
        zone, sign = self.station.timezone, self.target.sign
        dates = day_range(wanted[0] - recipe.constants.reports_reach_days * DAY, wanted[-1])
        observed_c, observed_at = observed_values(self.observations, dates, rule, zone)
        past_the_bin = np.full(len(dates), np.nan)
        if len(paid := self.results):
            day = (instants(paid["date"]) - dates[0]) // DAY
            inside = (day >= 0) & (day < len(dates))
            degrees = whole_degrees(observed_c[day.clip(0, len(dates) - 1)], paid["unit"])
            past_the_bin[day[inside]] = sign * (degrees - paid["high" if sign > 0 else "low"].to_numpy())[inside]
        paid_at = np.fmax(observed_at, self.truth.ends(dates, zone) + RESULT_DELAY + self.truth.lateness)
        outcomes = Outcomes(observed_c, observed_at, past_the_bin, paid_at)
        days = (dates, self.truth.starts(dates, zone), schedule.decisions(dates, 0, zone))
        return day_so_far(self.target, self.reports, self.rises, *days, rule, outcomes, recipe.constants).last(
            len(wanted)
        )


def sites_of(records: Records, stations: Stations, recipe: Recipe, through: np.datetime64 | None = None) -> list[Site]:
    """Their dates run from their first run's to a day past their last run's, or to `through` if that is later."""
    forecasts, predictors = records.forecasts, records.predictors[~records.predictors["predictor"].isin(recipe.dropped)]
    if unused := [source for source in forecasts["source"].unique() if not recipe.uses(source)]:
        forecasts = forecasts[~forecasts["source"].isin(unused)]
    results = records.results.merge(listed_events(records.results, stations))
    observed, reported, predicted, rising = (
        rows.groupby("station").indices for rows in (records.observations, records.reports, predictors, records.rises)
    )
    paid, target = results.groupby(["station", "truth"]).indices, TARGETS[records.target]
    sites = []
    # Text is slow to pick rows from, and a site needs none but its sources' names.
    runs_at, source = forecasts.groupby("station").indices, forecasts["source"].astype("category")
    forecasts, every_report = (
        forecasts.drop(columns=["station", "target"]).assign(source=source),
        records.reports.drop(columns="station"),
    )
    for icao, positions in runs_at.items():
        if icao not in observed:
            continue
        station, observations = stations[icao], records.observations.take(observed[icao])
        own_predictors = Runs.of_series(_taken(predictors, predicted.get(icao)), "predictor", "value")
        rises = Runs.of_series(_taken(records.rises, rising.get(icao)), "hour", "value_c")
        for truth in {TRUTH_OF_BASIS[basis] for basis in observations["basis"].unique()}:
            runs = Runs.of(_over_the_day_of(truth, forecasts.take(positions)))
            if not len(runs.date):
                continue
            last = runs.date.max() + DAY
            dates = day_range(runs.date.min(), last if through is None else max(last, through))
            own_reports = _taken(every_report, reported.get(icao))
            reports = Reports.of(own_reports, station.timezone, standard_time=truth.standard_time)
            own_results = _taken(results, paid.get((icao, truth.name)))
            sites.append(
                Site(station, truth, target, dates, runs, own_predictors, rises, observations, reports, own_results)
            )
    if not sites:
        sources = f" from {recipe.only_source}" if recipe.only_source else ""
        raise NotEnoughDataError(
            f"No station has both forecasts{sources} and observations of the daily {target.word}. Fetch them with "
            "`emos run`, load them with `emos import`, or try `emos demo`."
        )
    return sorted(sites, key=lambda site: site.name)


def every_station(sites: Sequence[Site], dates: Array, lead: int) -> pd.DataFrame:
    grid = pd.MultiIndex.from_product([sorted({site.station.icao for site in sites}), dates], names=["station", "date"])
    return grid.to_frame(index=False).assign(lead=lead)


def _taken(rows: pd.DataFrame, positions: Array | None) -> pd.DataFrame:
    return rows if rows.empty else rows.take([] if positions is None else positions)


def _over_the_day_of(truth: Truth, forecasts: pd.DataFrame) -> pd.DataFrame:
    """A run's value over the truth's own day. For standard time, the clock's day serves where there is no other."""
    if not (standard := forecasts["standard_time"]).any():
        return forecasts
    if not truth.standard_time:
        return forecasts[~standard]
    return forecasts.sort_values("standard_time", kind="stable").drop_duplicates(
        ["date", "source", "init_time", "available_at"], keep="last"
    )
