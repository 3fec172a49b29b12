"""The forecasts that were really issued, scored. Replayed ones are never mixed in."""

import datetime as dt
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from emos.core.records import Records
from emos.core.settlement.observed import with_observed
from emos.core.settlement.screening import NAMED_FOR
from emos.core.targets import TMAX
from emos.core.timeline import first_date_of, instant
from emos.evaluation.paper import Advice, settled
from emos.evaluation.resolved import VERDICT_LEAD, resolve
from emos.pipeline.outlook import NO_VENUE, Outlook
from emos.report.files import Report, of_what
from emos.report.health import health, settlements
from emos.report.ladders import describe_ladders
from flows.folder import DataFolder
from flows.stages.aftermath import with_kept_later_prices
from ingest.attribution import credits
from ingest.forecasts.sources import retired_sources
from ingest.store import Snapshot, issued, standing
from ingest.store.records import load_history


@dataclass(frozen=True)
class Standing:
    """One target's record at `now`. `coming` is each station's last issue, for its today and the days after."""

    workspace: DataFolder
    now: dt.datetime
    coming: Outlook
    advice: Advice
    records: Records

    @classmethod
    def at(cls, workspace: DataFolder, now: dt.datetime, target: str = TMAX.name) -> "Standing":
        stations = workspace.stations

        def read(snapshot: Snapshot) -> Standing:
            coming = standing.read_newest(snapshot, target, {icao: one.today(now) for icao, one in stations.items()})
            advice = issued.read_advice(snapshot, target, passes_from=first_date_of(now))
            return cls(
                workspace, now, coming, advice, load_history(snapshot, stations, instant(now) - NAMED_FOR, target)
            )

        return workspace.store.read(read)

    def ladders(self, codes: Collection[str], venues: Collection[str]) -> dict[str, Any]:
        """The `ladders` and the `portfolio`."""
        stations, policy = self.workspace.stations, self.workspace.settings.paper
        coming = self.coming.where(lambda rows: rows["station"].isin(codes)).at_venues(venues, stations)
        return describe_ladders(coming, self.advice, self.records, stations, policy, self.now)

    def report(self, shown: Collection[str] | None = None, venues: Collection[str] = ()) -> Report:
        store, stations, records, now = self.workspace.store, self.workspace.stations, self.records, self.now

        def read(snapshot: Snapshot) -> tuple[Outlook, list[str], list[str]]:
            judged = standing.read_judged(snapshot, store.cache, records.target, now)
            return judged, issued.last_run(snapshot)[1], credits(snapshot, now)

        outlook, problems, attribution = store.read(read)
        codes = list(stations) if shown is None else shown
        markets = pd.concat(one.bins[["venue", "station"]] for one in (outlook, self.coming)).drop_duplicates()
        watched = int((markets["venue"] != NO_VENUE).sum())
        outlook = outlook.where(lambda rows: rows["station"].isin(codes)).at_venues(venues, stations)
        observed = outlook.changed(lambda rows: with_observed(rows, records.observations, stations))
        resolved = resolve(observed, VERDICT_LEAD, records, stations, watched)
        trades = self.advice.trades
        trades = trades[trades["station"].isin(codes) & (trades["venue"].isin(venues) | (not venues))]
        return Report.of(
            *with_kept_later_prices(store, stations, resolved, settled(trades, records, stations), records.target),
            stations,
            self.workspace.settings.paper,
            records.target,
            title=f"Issued forecasts{of_what(records.target)}, as of {now:%Y-%m-%d %H:%M} UTC",
            simulated=False,
            issued=True,
            **self.ladders(codes, venues),
            health=health(records, settlements(records, stations), stations, now, codes, retired_sources(now)),
            problems=problems,
            attribution=attribution,
        )


def issued_reports(
    workspace: DataFolder, now: dt.datetime, targets: Sequence[str], shown: Collection[str], venues: Collection[str]
) -> tuple[list[Report], list[Report]]:
    """Those of the targets asked for, by default the high. Then the page also has any other that has been issued."""
    reports = [Standing.at(workspace, now, target).report(shown, venues) for target in targets or [TMAX.name]]
    others = [] if targets else [one for one in workspace.store.read(issued.issued_targets) if one != TMAX.name]
    return reports, [Standing.at(workspace, now, target).report(shown, venues) for target in others]
