"""A site is a station under one truth. Its records become a table of features."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from emos.core.arrays import Array
from emos.core.errors import NotEnoughDataError
from emos.core.quotes import listed_events
from emos.core.records import Records
from emos.core.settlement.observed import observed_maxima
from emos.core.settlement.reports import Reports
from emos.core.stations import Rule, Station, Stations
from emos.core.timeline import DAY, NOON, RESULT_DELAY, Schedule, day_range
from emos.core.truths import METAR, TRUTH_OF_BASIS, Truth
from emos.core.units import whole_degrees
from emos.features.assembly import features_of
from emos.features.history import History, Rows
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
    target: str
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

    @cached_property
    def dates(self) -> Array:
        return day_range(self.runs.date.min(), self.runs.date.max() + DAY)

    def features(self, rule: Rule, recipe: Recipe, leads: Sequence[int], asked: Sequence[Asked]) -> Features:
        """The teaching rows and then those asked for, with the observations read under `rule`."""
        zone, every_day = self.station.timezone, np.arange(len(self.dates))
        rows = [Rows.of(every_day, lead, self._teaching_moments(lead)) for lead in leads]
        today = [pd.DataFrame(index=range(len(every_day) * len(leads)))]
        for one in asked:
            day = every_day[self.dates >= one.first]
            for lead in leads:
                decided_at = one.schedule.decisions(self.dates, lead, zone)
                if lead == 0 and len(self.reports.time):
                    so_far = self.day_so_far(rule, recipe, decided_at)
                    rows.append(
                        Rows.of(day, lead, decided_at[day], np.where(so_far.covered, so_far.floor_c, np.nan)[day])
                    )
                    today.append(
                        pd.DataFrame(
                            {"floor_c": so_far.floor_c, "chance_of_less": so_far.chance_of_less} | so_far.signs
                        ).iloc[day]
                    )
                elif one.schedule != NOON:
                    rows.append(Rows.of(day, lead, decided_at[day]))
                    today.append(pd.DataFrame(index=day))

        observed_c, observed_at = observed_maxima(self.observations, self.dates, rule, zone)
        days = (self.dates, self.truth.ends(self.dates, zone), observed_c, observed_at)
        history = History(self.runs, self.predictors, *days, tuple(leads), Rows.joined(rows), recipe.constants)
        signs = {str(name): column.to_numpy() for name, column in pd.concat(today).items()}
        site = {"station": self.station.icao, "truth": self.truth.name, "target": self.target, "site": self.name}
        floor = {name: signs.pop(name, np.nan) for name in ("floor_c", "chance_of_less")}
        return features_of(
            history, recipe, site | {"unit": rule.unit} | floor, signs if "same_day" in recipe.parts else {}
        )

    def _teaching_moments(self, lead: int) -> Array:
        """Local noon of that lead or, for a date whose first run comes later that day, the moment it came."""
        zone, whole = self.station.timezone, self.runs.whole_day
        first_run_at = np.full(len(self.dates), np.datetime64("NaT", "us"))
        np.fmin.at(first_run_at, (self.runs.date[whole] - self.dates[0]) // DAY, self.runs.available_at[whole])
        noon, midnight = NOON.decisions(self.dates, lead, zone), METAR.ends(self.dates - lead * DAY, zone)
        return np.where((first_run_at > noon) & (first_run_at < midnight), first_run_at, noon)

    def day_so_far(self, rule: Rule, recipe: Recipe, decided_at: Array) -> DaySoFar:
        """For a decision on each of `dates`."""
        zone = self.station.timezone
        observed_c, observed_at = observed_maxima(self.observations, self.dates, rule, zone)
        paid = self.results.drop_duplicates("date").set_index("date").reindex(self.dates)
        over_the_bin = whole_degrees(observed_c, paid["unit"]) - paid["high"].to_numpy()
        paid_at = np.fmax(observed_at, self.truth.ends(self.dates, zone) + RESULT_DELAY)
        outcomes = Outcomes(observed_c, observed_at, over_the_bin, paid_at)
        starts = self.truth.starts(self.dates, zone)
        return day_so_far(self.reports, self.rises, self.dates, starts, decided_at, rule, outcomes, recipe.constants)


def sites_of(records: Records, stations: Stations, recipe: Recipe) -> list[Site]:
    forecasts = records.forecasts
    used = [source for source in forecasts["source"].unique() if recipe.uses(source)]
    predictors = records.predictors[~records.predictors["predictor"].isin(recipe.dropped)]
    results = records.results.merge(listed_events(records.results, stations))
    observed, reported, predicted, rising = (
        rows.groupby("station").indices for rows in (records.observations, records.reports, predictors, records.rises)
    )
    paid = results.groupby(["station", "truth"]).indices
    sites = []
    for icao, rows in forecasts[forecasts["source"].isin(used)].groupby("station"):
        if icao not in observed:
            continue
        station, observations = stations[icao], records.observations.iloc[observed[icao]]
        runs, own_predictors = Runs.of(rows), Runs.of_predictors(predictors.iloc[predicted.get(icao, [])])
        rises = Runs.of_rises(records.rises.iloc[rising.get(icao, [])])
        for truth in {TRUTH_OF_BASIS[basis] for basis in observations["basis"].unique()}:
            reports = Reports.of(
                records.reports.iloc[reported.get(icao, [])], station.timezone, standard_time=truth.standard_time
            )
            own_results = results.iloc[paid.get((icao, truth.name), [])]
            sites.append(
                Site(station, truth, records.target, runs, own_predictors, rises, observations, reports, own_results)
            )
    if not sites:
        sources = f" from {recipe.only_source}" if recipe.only_source else ""
        raise NotEnoughDataError(
            f"No station has both forecasts{sources} and observations. Fetch them with `emos run`, load them "
            "with `emos import`, or try `emos demo`."
        )
    return sorted(sites, key=lambda site: site.name)
