"""A site is a station under one truth. Its records become a table of predictors."""

from collections.abc import Sequence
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
from emos.core.timeline import DAY, RESULT_DELAY, Schedule, day_range, in_utc
from emos.core.truths import TRUTH_OF_BASIS, Truth
from emos.core.units import whole_degrees
from emos.distributions.forecast import LEAST_CHANCE_OF_LESS
from emos.features.assembly import predictors
from emos.features.history import History, Runs
from emos.features.recipes import Recipe

_ENOUGH_DAYS = 20
# Closer than this, two temperatures are one whole degree in either unit.
_SAME_DEGREE = 0.3


@dataclass(frozen=True)
class Site:
    station: Station
    truth: Truth
    runs: Runs
    observations: pd.DataFrame
    reports: pd.DataFrame
    # What the markets that settle on this truth have paid.
    results: pd.DataFrame

    def predictors(self, rule: Rule, recipe: Recipe, schedule: Schedule, leads: Sequence[int]) -> pd.DataFrame:
        """A row for each day and lead that has a run, with the observation read under `rule`."""
        zone = self.station.timezone
        dates = day_range(self.runs.date.min(), self.runs.date.max() + DAY)
        observed_c, observed_at = observed_maxima(self.observations, dates, rule, zone)
        tables: list[dict[str, Array]] = []
        for lead in leads:
            decided_at = schedule.decisions(dates, lead, zone)
            floor_c = so_far_c = np.full(len(dates), np.nan)
            if lead == 0 and len(self.reports):
                floor_c, so_far_c = maxima_so_far(self.reports, dates, decided_at, rule, zone)
            history = History(self.runs, dates, decided_at, observed_c, observed_at, so_far_c, lead)
            columns = {"date": dates, "lead": np.full(len(dates), lead), "decided_at": decided_at, "floor_c": floor_c}
            columns |= {"observed_c": observed_c, "observed_at": observed_at} | predictors(history, recipe)
            columns["chance_of_less"] = self._chance_of_less(history, floor_c)
            has_run = columns["sources"] > 0
            tables.append({name: values[has_run] for name, values in columns.items()})
        joined = {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}
        times = {name: in_utc(joined[name]) for name in ("decided_at", "observed_at")}
        icao, truth = self.station.icao, self.truth.name
        labels = {"station": icao, "truth": truth, "site": f"{icao}/{truth}", "unit": rule.unit}
        return pd.DataFrame(labels | joined | times)

    def _chance_of_less(self, history: History, floor_c: Array) -> Array:
        """How often earlier days here ended below their highest report. NaN for a day with no report.

        It is the share of days whose observation was below the report at this hour, plus the share
        of results that lay below the observation. A share of under 20 days is taken as of 20.
        """
        if np.isnan(floor_c).all():
            return floor_c
        paid = self.results.drop_duplicates("date").set_index("date").reindex(history.dates)
        paid_at = self.truth.ends(history.dates, self.station.timezone) + RESULT_DELAY
        once_paid = replace(history, observed_at=np.fmax(history.observed_at, paid_at))
        over_the_bin = whole_degrees(history.observed_c, paid["unit"]) - paid["high"].to_numpy()
        chance = np.zeros(len(floor_c))
        for known, excess in ((history, floor_c - history.observed_c), (once_paid, over_the_bin)):
            days_less, days = known.verified_sum(np.where(np.isnan(excess), np.nan, excess > _SAME_DEGREE))
            chance += days_less / np.maximum(days, _ENOUGH_DAYS)
        return np.where(np.isnan(floor_c), np.nan, np.clip(chance, LEAST_CHANCE_OF_LESS, 0.5))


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
                Site(stations[icao], truth, runs, observations, reports, results.iloc[paid.get((icao, truth.name), [])])
                for truth in truths
            ]
    if not sites:
        sources = f" from {recipe.only_source}" if recipe.only_source else ""
        raise NotEnoughDataError(
            f"No station has both forecasts{sources} and observations. Fetch them with `emos run`, load them "
            "with `emos import`, or try `emos demo`."
        )
    return sorted(sites, key=lambda site: (site.station.icao, site.truth.name))
