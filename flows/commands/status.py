"""`emos status`."""

import datetime as dt
from collections.abc import Sequence
from typing import Any

from emos.core.errors import EmosError
from emos.core.records import COLUMNS
from emos.core.stations import Stations
from emos.core.targets import TARGETS, TMAX
from emos.report.health import flooring_failures, health, settlements
from flows.display.console import show_json
from flows.display.status import show_status
from flows.folder import DataFolder
from ingest.forecasts.sources import retired_sources
from ingest.store import Snapshot, issued, schema
from ingest.store.records import load_history, read_reports


def status(
    workspace: DataFolder, shown: list[str], now: dt.datetime, check: bool, as_json: bool, targets: Sequence[str] = ()
) -> None:
    stations = workspace.stations

    def read(snapshot: Snapshot) -> dict[str, Any]:
        last_run, problems = issued.last_run(snapshot)
        by_target = {name: _health(snapshot, stations, now, shown, name) for name in targets or [TMAX.name]}
        fetched = set(snapshot.read(schema.FETCHED, ["source"])["source"].unique())
        stale = [
            name + f" ({TARGETS[target].word}s)" * (target != TMAX.name)
            for target, found in by_target.items()
            for name in _stale(found, fetched, workspace)
        ]
        content = {
            part: [row | {"target": target} for target, found in by_target.items() for row in found[part]]
            for part in ("sources", "stations", "set_aside", "coverage")
        }
        return content | {
            "flooring_failures": _flooring_failures(snapshot, stations, shown),
            "store": workspace.store_location,
            "rows": {name: snapshot.count(stored) for name, stored in schema.TABLES.items()},
            "last_run": last_run,
            "problems": problems,
            "days_resting_on_an_inferred_speci": _inferred_days(snapshot),
            "stale": stale,
        }

    content = workspace.store.read(read)
    if check:
        content["feeds"] = _check(workspace)
    if as_json:
        show_json(content)
    else:
        show_status(content)
    if broken := [name for name, problem in content.get("feeds", {}).items() if problem]:
        raise EmosError(f"These contracts no longer hold: {', '.join(broken)}.")
    if content["stale"]:
        raise EmosError(f"The data is stale: {', '.join(content['stale'])}. `emos run` fetches what is new.")


def _health(snapshot: Snapshot, stations: Stations, now: dt.datetime, shown: list[str], target: str) -> dict[str, Any]:
    records = load_history(snapshot, stations, target=target)
    return health(records, settlements(records, stations), stations, now, shown, retired_sources(now))


def _flooring_failures(snapshot: Snapshot, stations: Stations, shown: list[str]) -> list[str]:
    """Of both targets, whichever was asked for: the ticket trades both."""
    observations, results = (
        snapshot.read(table, list(COLUMNS[table.name]), stations=shown)
        for table in (schema.OBSERVATIONS, schema.RESULTS)
    )
    return flooring_failures(observations, results, stations)


def _stale(content: dict[str, Any], fetched: set[str], workspace: DataFolder) -> list[str]:
    """Once anything is fetched, only what the daily run is meant to keep fresh counts."""
    if not content["sources"]:
        return ["the store holds no forecasts"]
    retired = {row["source"] for row in content["sources"] if row["retired"]}
    watched = set(workspace.settings.sources or fetched) if fetched else {row["source"] for row in content["sources"]}
    kept_up = {row["station"] for row in content["coverage"] if not row["stale"] and row["source"] not in retired}
    if kept_up:
        # A regional model is not fetched while none of its stations is.
        watched &= {row["source"] for row in content["coverage"] if row["station"] in kept_up}
    return [row["source"] for row in content["sources"] if row["stale"] and row["source"] in watched] + [
        f"observations at {row['station']}" for row in content["stations"] if row["stale"] and row["station"] in kept_up
    ]


def _inferred_days(snapshot: Snapshot) -> int:
    """Days whose maximum differs by whether an unlabelled, off-schedule report counts."""
    reports = read_reports(snapshot)
    days = [reports["station"], reports["time"].dt.floor("D")]
    inferred = reports["temperature_c"].where(~reports["labelled"] & ~reports["routine"]).groupby(days).max()
    return int((inferred > reports["temperature_c"].where(reports["routine"]).groupby(days).max()).sum())


def _check(workspace: DataFolder) -> dict[str, str | None]:
    from emos.core.clock import utc_now
    from flows.stages.fetch import quotas_of
    from ingest.planning.checks import check_feeds
    from ingest.planning.fetcher import source_names
    from ingest.transport.http import Http
    from ingest.transport.jobs import Feeds

    settings = workspace.settings
    http = Http(settings, quotas=quotas_of(workspace, utc_now))
    return check_feeds(Feeds(settings, http, utc_now), workspace.stations, source_names((), settings.sources))
