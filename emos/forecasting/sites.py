"""A site is a station under one truth. Its records become a table of predictors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from emos.arrays import Array
from emos.errors import NotEnoughDataError
from emos.model.history import History, Runs
from emos.model.predictors import predictors
from emos.model.recipes import Recipe
from emos.records import Records
from emos.settlement.metar import maxima_so_far
from emos.settlement.observed import observed_maxima
from emos.settlement.truths import TRUTH_COUNTED, TRUTHS, Truth
from emos.stations import Rule, Station, Stations
from emos.timeline import DAY, Schedule, day_range, in_utc

_TRUTH_OF_BASIS: dict[str, Truth] = {**TRUTHS, **{str(name): truth for name, truth in TRUTH_COUNTED.items()}}


@dataclass(frozen=True)
class Site:
    station: Station
    truth: Truth
    runs: Runs
    observations: pd.DataFrame
    reports: pd.DataFrame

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
            has_run = columns["sources"] > 0
            tables.append({name: values[has_run] for name, values in columns.items()})
        joined = {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}
        times = {name: in_utc(joined[name]) for name in ("decided_at", "observed_at")}
        icao, truth = self.station.icao, self.truth.name
        labels = {"station": icao, "truth": truth, "site": f"{icao}/{truth}", "unit": rule.unit}
        return pd.DataFrame(labels | joined | times)


def sites_of(records: Records, stations: Stations, recipe: Recipe) -> list[Site]:
    forecasts = records.forecasts
    used = [source for source in forecasts["source"].unique() if recipe.uses(source)]
    observed, reported = (rows.groupby("station").indices for rows in (records.observations, records.reports))
    sites = []
    for icao, rows in forecasts[forecasts["source"].isin(used)].groupby("station"):
        if icao in observed:
            runs, observations = Runs.of(rows), records.observations.iloc[observed[icao]]
            reports = records.reports.iloc[reported.get(icao, [])]
            truths = {_TRUTH_OF_BASIS[basis] for basis in observations["basis"].unique()}
            sites += [Site(stations[icao], truth, runs, observations, reports) for truth in truths]
    if not sites:
        sources = f" from {recipe.only_source}" if recipe.only_source else ""
        raise NotEnoughDataError(
            f"No station has both forecasts{sources} and observations. Fetch them with `emos run`, load them "
            "with `emos import`, or try `emos demo`."
        )
    return sorted(sites, key=lambda site: (site.station.icao, site.truth.name))
