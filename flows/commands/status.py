"""`emos status`."""

import datetime as dt
from collections.abc import Sequence
from typing import Any

from emos.core.errors import EmosError
from emos.core.records import COLUMNS
from emos.core.stations import Stations
from emos.core.targets import TARGETS, TMAX
from emos.report.formats import NOTHING, number, set_aside_lines
from emos.report.health import flooring_failures, health, settlements
from flows.display.console import show, show_json, table
from flows.folder import DataFolder
from ingest.forecasts.sources import retired_sources
from ingest.store import Snapshot, issued, schema
from ingest.store.records import IMPORTED_SUFFIX, load_history, read_reports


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
        _show(content)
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
    from flows.stages.fetch import quotas_of, utc_now
    from ingest.planning.checks import check_feeds
    from ingest.planning.fetcher import source_names
    from ingest.transport.http import Http
    from ingest.transport.jobs import Feeds

    settings = workspace.settings
    http = Http(settings, quotas=quotas_of(workspace, utc_now))
    return check_feeds(Feeds(settings, http, utc_now), workspace.stations, source_names((), settings.sources))


def _show_records(content: dict[str, Any], target: str) -> None:
    def span(row: dict[str, Any]) -> list[str]:
        return [row["first"] or NOTHING, row["last"] or NOTHING, number(row["missing_days"], ",.0f")]

    sources = [
        [
            row["source"],
            row["stations"],
            *span(row),
            f"{row['age_hours']:,.0f} h",
            "retired" if row["retired"] else "stale" * row["stale"],
        ]
        for row in content["sources"]
        if row["target"] == target
    ]
    stations = [
        [
            f"{row['station']} {row['city']}",
            *span(row),
            row["results"],
            number(row["in_paying_bin"], ".1%"),
            "stale" * row["stale"],
        ]
        for row in content["stations"]
        if row["target"] == target
    ]
    word = TARGETS[target].word
    if sources or stations:
        show(
            table(
                f"Forecasts of the {word}",
                ["Source", "Stations", "First", "Last", "Days\nmissing", "Newest\nrun", ""],
                sources,
            ),
            table(
                f"Observations of the {word}",
                ["Station", "First", "Last", "Days\nmissing", "Results", "In the bin\nthat paid", ""],
                stations,
            ),
        )


def _show(content: dict[str, Any]) -> None:
    show(f"Store: {content['store']}", "")
    for target in TARGETS:
        _show_records(content, target)
    show(*content["flooring_failures"])
    if apart := sorted({row["source"] for row in content["sources"] if row["source"].endswith(IMPORTED_SUFFIX)}):
        show(f"Imported under a feed's name, and kept apart from that feed: {', '.join(apart)}.")
    if days := content["days_resting_on_an_inferred_speci"]:
        show(f"On {days} archived days the highest report is off schedule and unlabelled, and was taken for a SPECI.")
    show(*set_aside_lines(content))
    if content["last_run"]:
        show(f"Last daily run: {content['last_run']:%Y-%m-%d %H:%M} UTC.", *(f"  {one}" for one in content["problems"]))
    if "feeds" in content:
        rows = [[name, problem or "holds"] for name, problem in content["feeds"].items()]
        show(table("Feeds", ["Route", "Contract"], rows, text_columns=2))
