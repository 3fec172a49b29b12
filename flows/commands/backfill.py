"""`emos backfill`."""

import datetime as dt
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from rich.filesize import decimal

from emos.core.clock import utc_now
from emos.core.errors import EmosError, InputError
from flows.display.console import show, show_json, table
from flows.display.messages import user_agrees
from flows.display.progress import Progress, describe, report_problems, total_cost
from flows.folder import DataFolder
from flows.stages.conductor import DIRECT, Conductor
from flows.stages.fetch import quotas_of, settle_stations
from ingest.planning.fetcher import Fetcher, source_names
from ingest.transport.jobs import Job, Wanted

log = logging.getLogger(__name__)

ASK_ABOVE_BYTES = 2_000_000_000
# The rest of each quota is kept for the daily run.
_QUOTA_SHARE = 0.9


@dataclass(frozen=True)
class Backfill:
    first: dt.date
    last: dt.date
    stations: Sequence[str] = ()
    venues: Sequence[str] = ()
    sources: Sequence[str] = ()
    dry_run: bool = False
    yes: bool = False
    dask: str | None = None


@dataclass
class _Asking(Progress):
    yes: bool = False

    def approve(self, jobs: Sequence[Job], fallback: bool) -> bool:
        cost = total_cost(jobs)
        if cost.bytes > ASK_ABOVE_BYTES and not self.yes:
            question = f"{'What is missing needs' if fallback else 'This needs'} {describe(cost)}"
            if not user_agrees(question):
                raise EmosError(f"{question}, which was not fetched. Add --yes to allow it, or ask for less.")
        return super().approve(jobs, fallback)


def backfill(
    workspace: DataFolder,
    asked: Backfill,
    as_json: bool,
    clock: Callable[[], dt.datetime] = utc_now,
    conductor: Conductor = DIRECT,
) -> None:
    now, settings = clock(), workspace.settings
    if asked.first > min(asked.last, now.date()):
        raise InputError(f"--from {asked.first} must be no later than --to and than today.")
    stations = workspace.fetched_stations(asked.stations, asked.venues, since=asked.first)
    wanted = Wanted(stations, asked.first, asked.last, now, settings)
    sources = source_names(asked.sources, settings.sources, asked.venues)
    if not asked.dry_run:
        settle_stations(workspace.store, list(wanted.stations), now)
    fetcher = Fetcher(
        workspace.store, workspace.stations, wanted, sources, clock, quotas_of(workspace, clock, _QUOTA_SHARE)
    )
    jobs = fetcher.plan()
    plan = [
        {
            "source": source,
            "route": route,
            **vars(total_cost([j for j in jobs if (j.source, j.route) == (source, route)])),
        }
        for source, route in dict.fromkeys((job.source, job.route) for job in jobs)
    ]
    if not as_json:
        rows = [[row["source"], row["route"], f"{row['requests']:,}", decimal(row["bytes"])] for row in plan]
        rows.append(["all", "", f"{total_cost(jobs).requests:,}", decimal(total_cost(jobs).bytes)])
        show(table("To fetch, estimated", ["Source", "Route", "Requests", "Size"], rows, text_columns=2))
    if not asked.dry_run:
        try:
            conductor.fetch(fetcher, _Asking(yes=asked.yes), asked.dask)
        finally:
            report_problems(fetcher.problems)
    if as_json:
        show_json({"plan": plan, "problems": fetcher.problems})
    if fetcher.out_of_quota:
        raise EmosError("A quota is used up. What came is stored: run the same command later to resume.")
    if fetcher.problems and (left := fetcher.plan()):
        raise EmosError(f"{len(left)} parts are still missing. What came is stored: run the same command to retry.")
    if not asked.dry_run:
        log.info("Done. `emos status` shows what the store holds.")
