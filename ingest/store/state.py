"""Saving the fitted state, and telling whether the store still agrees with it.

A state holds only what was public at its cutoff. So it stands while the tables have only grown, by later facts.
"""

import logging
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from pydantic import BaseModel

from emos.core.arrays import Array
from emos.core.records import Records
from emos.core.stations import Stations
from emos.core.timeline import DAY, OBSERVATION_DELAY, RESULT_DELAY, instants, is_public
from emos.core.truths import METAR
from emos.features.recipes import Recipe
from emos.pipeline.state import State
from ingest.store import schema
from ingest.store.cache import Cache
from ingest.store.naming import NAMED, names_of
from ingest.store.positions import moved
from ingest.store.records import Recent
from ingest.store.snapshot import Mark, Snapshot

log = logging.getLogger(__name__)

# The column that tells when each table's rows can first have counted.
_DATED_BY = {
    "forecasts": "available_at",
    "predictors": "available_at",
    "rises": "available_at",
    "prices": "time",
    "reports": "time",
    "observations": "date",
    "results": "date",
}
# Reports teach nothing until their day has been observed.
_DELAYS = {"reports": OBSERVATION_DELAY, "observations": OBSERVATION_DELAY, "results": RESULT_DELAY}
# A run is judged complete against those of the week before it was public, and looks up to 16 days ahead.
_RUNS_REACH = (7 + 16) * DAY


class _Basis(BaseModel):
    """What the store held. `series` are the sources' and predictors' names, each with whether it was imported."""

    marks: dict[str, Mark]
    series: set[tuple[str, bool]]


@dataclass(frozen=True)
class Saved:
    state: State
    kept: Array
    recent: Recent


@dataclass(frozen=True)
class Slot:
    """The place in the cache of the state of one recipe and target, at one cutoff."""

    cache: Cache
    snapshot: Snapshot
    stations: Stations
    recipe: Recipe
    target: str
    cutoff: np.datetime64

    def read(self) -> Saved | None:
        if (parts := self.cache.read(self._key)) is None:
            return None
        basis = _Basis.model_validate_json(parts["basis"])
        if changed := next((name for name in _DATED_BY if not self._is_as_it_was(name, basis)), None):
            log.debug(f"The saved state is void, since the past of the {changed} has changed.")
            return None
        state = State.model_validate_json(parts["state"])
        recent = Recent(
            runs_from=state.first - _RUNS_REACH,
            reports_from=self.cutoff - (self.recipe.constants.reports_reach_days + 2) * DAY,
            last=self.cutoff + _RUNS_REACH,
            forecast_ranges=np.frombuffer(parts["forecast_ranges"]).reshape(-1, 4),
            fetched_names=names_of(basis.series, imported=False),
        )
        return Saved(state, np.frombuffer(parts["kept"]), recent)

    def write(self, state: State, kept: Array, records: Records) -> None:
        basis = _Basis(
            marks={name: self.snapshot.mark(schema.TABLES[name]) for name in _DATED_BY},
            series={one for named in NAMED.values() for one in named.stored_series(self.snapshot)},
        )
        parts = {"basis": basis.model_dump_json(), "state": state.model_dump_json()}
        self.cache.write(
            self._key, parts | {"kept": kept.tobytes(), "forecast_ranges": records.forecast_ranges.tobytes()}
        )

    @cached_property
    def _key(self) -> str:
        stations = [station.model_dump_json() for station in self.stations.values()]
        return repr((self.cutoff, self.target, self.recipe, stations, moved(self.snapshot, self.stations.values())))

    def _is_as_it_was(self, name: str, basis: _Basis) -> bool:
        table, named = schema.TABLES[name], NAMED.get(name)
        named_by = (named.name, named.imported) if named else ()
        columns = [column for column in ("station", "target", _DATED_BY[name], *named_by) if column in table.columns]
        if (added := self.snapshot.added_since(table, basis.marks[name], columns)) is None:
            return False
        if "target" in added:
            added = added[added["target"] == self.target]
        if set(added["station"].unique()) - set(self.stations) or (named and named.series_in(added) - basis.series):
            return False
        return not is_public(self._counted_from(name, added), self.cutoff).any()

    def _counted_from(self, name: str, rows: pd.DataFrame) -> Array:
        """At the earliest. No truth's day ends before the clock's."""
        times = instants(rows[_DATED_BY[name]]).copy()
        if _DATED_BY[name] == "date":
            for icao, own in rows.groupby("station").indices.items():
                times[own] = METAR.ends(times[own], self.stations[icao].timezone)
        return np.asarray(times + _DELAYS.get(name, 0 * DAY))
