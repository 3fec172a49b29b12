"""The forecasts that were really issued, scored. Replayed ones are never mixed in."""

import datetime as dt
from collections.abc import Collection

import pandas as pd

from emos.core.records import Records
from emos.core.settlement.observed import with_observed
from emos.core.settlement.screening import NAMED_FOR
from emos.core.timeline import instant
from emos.evaluation.paper import Advice, settled
from emos.evaluation.resolved import VERDICT_LEAD, resolve
from emos.pipeline.outlook import NO_VENUE, Outlook
from emos.report.files import Report
from emos.report.health import health, settlements
from emos.report.ladders import describe_ladders
from flows.stages.aftermath import with_later_prices
from flows.workspace import Workspace
from ingest.attribution import credits
from ingest.store import Snapshot, issued
from ingest.store.records import load_history


def issued_report(
    workspace: Workspace, now: dt.datetime, shown: Collection[str] | None = None, venues: Collection[str] = ()
) -> Report:
    stations, policy = workspace.stations, workspace.settings.paper

    def read(snapshot: Snapshot) -> tuple[Outlook, Advice, Records, list[str], list[str]]:
        history, problems = load_history(snapshot, stations, instant(now) - NAMED_FOR), issued.last_run(snapshot)[1]
        return issued.read_issued(snapshot), issued.read_advice(snapshot), history, problems, credits(snapshot, now)

    outlook, advice, records, problems, attribution = workspace.store.read(read)
    watched = len(outlook.bins.loc[outlook.bins["venue"] != NO_VENUE, ["venue", "station"]].drop_duplicates())
    codes = list(stations) if shown is None else shown
    outlook = outlook.where(lambda rows: rows["station"].isin(codes)).at_venues(venues, stations)

    newest = outlook.forecasts.groupby(["station", "truth"], as_index=False)["decided_at"].max()
    today = pd.Series({icao: pd.Timestamp(one.today(now)) for icao, one in stations.items()})

    def is_coming(rows: pd.DataFrame) -> pd.Series:
        is_newest = pd.MultiIndex.from_frame(rows[list(newest)]).isin(pd.MultiIndex.from_frame(newest))
        return is_newest & (rows["date"] >= today[rows["station"]].to_numpy())

    coming = outlook.where(is_coming)
    observed = outlook.changed(lambda rows: with_observed(rows, records.observations, stations))
    trades = advice.trades[advice.trades["station"].isin(codes) & (advice.trades["venue"].isin(venues) | (not venues))]
    resolved = resolve(observed, VERDICT_LEAD, records, stations, watched)
    return Report.of(
        *with_later_prices(workspace.store, stations, resolved, settled(trades, records, stations)),
        stations,
        policy,
        title=f"Issued forecasts, as of {now:%Y-%m-%d %H:%M} UTC",
        simulated=False,
        issued=True,
        **describe_ladders(coming, advice, records, stations, policy, now),
        health=health(records, settlements(records, stations), stations, now, codes),
        problems=problems,
        attribution=attribution,
    )
