"""`emos report`: the forecasts that were really issued, scored. Replayed ones are never mixed in."""

import datetime as dt
from collections.abc import Collection
from pathlib import Path

import pandas as pd

from emos.forecasting.outlook import Outlook
from emos.records import Records
from emos.report.files import Report
from emos.report.health import health
from emos.report.summary import describe_ladders, summarise
from emos.scoring.resolved import VERDICT_LEAD, resolve
from emos.settlement.observed import with_observed
from flows.display.ladders import show_ladders
from flows.display.publish import publish
from flows.workspace import Workspace
from ingest.store import Snapshot, issued
from ingest.store.records import load_history


def publish_issued(
    workspace: Workspace,
    shown: Collection[str] | None,
    now: dt.datetime,
    out: Path | None,
    as_json: bool,
    just_issued: Outlook | None = None,
) -> None:
    stations = workspace.stations

    def read(snapshot: Snapshot) -> tuple[Outlook, Records, list[str]]:
        return issued.read_issued(snapshot), load_history(snapshot, stations), issued.last_run(snapshot)[1]

    outlook, records, problems = workspace.store.read(read)
    shown = list(stations) if shown is None else shown
    outlook = outlook.where(lambda rows: rows["station"].isin(shown))
    newest = outlook.forecasts.groupby("station")["decided_at"].max()
    coming = just_issued or outlook.where(
        lambda rows: (
            (rows["decided_at"].to_numpy() == newest.reindex(rows["station"]).to_numpy())
            & (rows["date"] >= pd.Timestamp(now.date() - dt.timedelta(days=1)))
        )
    )
    observed = outlook.changed(lambda rows: with_observed(rows, records.observations, stations))
    resolved = resolve(observed.where(lambda rows: rows["lead"] == VERDICT_LEAD), records.results, stations)
    content = {"title": f"Issued forecasts, as of {now:%Y-%m-%d %H:%M} UTC", "simulated": False}
    content |= summarise(resolved, stations) | {"ladders": describe_ladders(coming, stations), "problems": problems}
    content["health"] = health(records, stations, now, shown)
    if just_issued and not as_json:
        show_ladders(describe_ladders(just_issued, stations))
    publish(Report(content, resolved), out or workspace.reports / "issued", as_json)
