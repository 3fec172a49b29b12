"""A site is a station under one truth. Its records become a table of features."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from emos.core.arrays import Array
from emos.core.errors import NotEnoughDataError
from emos.core.quotes import listed_events
from emos.core.records import Records
from emos.core.settlement.metar import maxima_so_far
from emos.core.settlement.observed import observed_maxima
from emos.core.stations import Rule, Station, Stations
from emos.core.timeline import DAY, RESULT_DELAY, Schedule, day_range
from emos.core.truths import TRUTH_OF_BASIS, Truth
from emos.core.units import whole_degrees
from emos.features.assembly import features_of
from emos.features.history import History, Runs
from emos.features.recipes import Recipe
from emos.features.same_day import chance_of_less, share_of_days_that_fell
from emos.features.table import Features


@dataclass(frozen=True)
class Site:
    station: Station
    truth: Truth
    target: str
    runs: Runs
    observations: pd.DataFrame
    reports: pd.DataFrame
    # What the markets that settle on this truth have paid.
    results: pd.DataFrame

    def features(self, rule: Rule, recipe: Recipe, schedule: Schedule, lead: int) -> Features:
        """A row for each day that has a run, with the observation read under `rule`."""
        zone, icao = self.station.timezone, self.station.icao
        dates = day_range(self.runs.date.min(), self.runs.date.max() + DAY)
        observed_c, observed_at = observed_maxima(self.observations, dates, rule, zone)
        decided_at = schedule.decisions(dates, lead, zone)
        floor_c = so_far_c = np.full(len(dates), np.nan)
        if lead == 0 and len(self.reports):
            floor_c, so_far_c = maxima_so_far(self.reports, dates, decided_at, rule, zone)
        history = History(self.runs, dates, decided_at, observed_c, observed_at, so_far_c, lead, recipe.constants)
        names = {"station": icao, "truth": self.truth.name, "target": self.target, "site": f"{icao}/{self.truth.name}"}
        today = {"floor_c": floor_c, "chance_of_less": self._chance_of_less(history, floor_c)}
        return features_of(history, recipe, names | {"unit": rule.unit} | today)

    def _chance_of_less(self, history: History, floor_c: Array) -> Array:
        if np.isnan(floor_c).all():
            return floor_c
        paid = self.results.drop_duplicates("date").set_index("date").reindex(history.dates)
        paid_at = self.truth.ends(history.dates, self.station.timezone) + RESULT_DELAY
        once_paid = replace(history, observed_at=np.fmax(history.observed_at, paid_at))
        over_the_bin = whole_degrees(history.observed_c, paid["unit"]) - paid["high"].to_numpy()
        corrected = share_of_days_that_fell(history, floor_c - history.observed_c)
        return chance_of_less(floor_c, corrected, share_of_days_that_fell(once_paid, over_the_bin))


def sites_of(records: Records, stations: Stations, recipe: Recipe) -> list[Site]:
    forecasts = records.forecasts
    used = [source for source in forecasts["source"].unique() if recipe.uses(source)]
    observed, reported = (rows.groupby("station").indices for rows in (records.observations, records.reports))
    results = records.results.merge(listed_events(records.results, stations))
    paid = results.groupby(["station", "truth"]).indices
    sites = []
    for icao, rows in forecasts[forecasts["source"].isin(used)].groupby("station"):
        if icao in observed:
            runs, observations = Runs.of(rows), records.observations.iloc[observed[icao]]
            reports = records.reports.iloc[reported.get(icao, [])]
            truths = {TRUTH_OF_BASIS[basis] for basis in observations["basis"].unique()}
            sites += [
                Site(
                    stations[icao],
                    truth,
                    records.target,
                    runs,
                    observations,
                    reports,
                    results.iloc[paid.get((icao, truth.name), [])],
                )
                for truth in truths
            ]
    if not sites:
        sources = f" from {recipe.only_source}" if recipe.only_source else ""
        raise NotEnoughDataError(
            f"No station has both forecasts{sources} and observations. Fetch them with `emos run`, load them "
            "with `emos import`, or try `emos demo`."
        )
    return sorted(sites, key=lambda site: (site.station.icao, site.truth.name))
