"""The Prefect flows: the run, which may be only a look, and the backfill."""

import logging
import os
from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import urlsplit

from prefect import Flow, flow, get_client, states
from prefect.client.schemas import State
from prefect.runtime import flow_run

from emos.core.clock import utc_now
from emos.core.errors import EmosError
from flows.commands.backfill import Backfill, backfill
from flows.commands.run import run_daily
from flows.display.messages import show_messages
from flows.folder import DataFolder
from flows.orchestration.artifacts import keep_forecasts, keep_sources
from flows.orchestration.logs import logging_to_prefect
from flows.orchestration.tasks import TaskConductor, failed
from ingest.planning.outcomes import Outcome, Tally
from ingest.store import issued

log = logging.getLogger(__name__)

# The work was done, but without a source. It is a kind of Failed because Prefect colours and alerts by kind.
_DEGRADED = "Degraded"


@flow(name="emos-run", persist_result=False, retries=0, log_prints=False)
def daily_flow(
    data: str,
    stations: list[str],
    venues: list[str],
    recipe: str | None = None,
    as_json: bool = False,
    verbose: bool = False,
    targets: list[str] | None = None,
) -> State[Any]:
    # A scheduled run is a process of its own, which the command line has not set up.
    show_messages(verbose=verbose)

    def work(conductor: TaskConductor) -> State[Any]:
        workspace = DataFolder.at(data)
        # After a sleep, every missed time is due at once. The first run catches up for them all.
        last, _ = workspace.store.read(issued.last_run)
        # A last run in the future means that the clock was set back, which the run itself says.
        if last is not None and flow_run.scheduled_start_time <= last <= utc_now():
            message = f"The run of {last:%Y-%m-%d %H:%M} UTC has already caught up."
            log.info(message)
            return states.Completed(name="Skipped", message=message)
        new = run_daily(workspace, stations, venues, recipe, as_json, conductor=conductor, targets=targets or ())
        if new.ladders:
            keep_forecasts(new)
        return state_after(conductor.tallies)

    return _conduct(work)


@flow(name="emos-backfill", validate_parameters=False, persist_result=False, retries=0, log_prints=False)
def backfill_flow(data: str, asked: Backfill, as_json: bool) -> State[Any]:
    def work(conductor: TaskConductor) -> State[Any]:
        backfill(DataFolder.at(data), asked, as_json, conductor=conductor)
        return state_after(conductor.tallies)

    return _conduct(work)


def _conduct(work: Callable[[TaskConductor], State[Any]]) -> State[Any]:
    conductor = TaskConductor()
    with logging_to_prefect(conductor.source_tasks):
        try:
            return work(conductor)
        except Exception as error:
            if not isinstance(error, EmosError):
                log.log(logging.ERROR if os.environ.get("EMOS_DEBUG") else logging.DEBUG, "Where:", exc_info=True)
            return failed(error)
        finally:
            if conductor.tallies:
                keep_sources(conductor.tallies)


def state_after(tallies: Mapping[str, Tally]) -> State[Any]:
    """Of a run that did its work."""

    def sources(*outcomes: Outcome) -> str:
        return ", ".join(source for source, tally in tallies.items() if tally.outcome in outcomes)

    if lost := sources(Outcome.FAILED, Outcome.SKIPPED):
        return states.Failed(name=_DEGRADED, message=f"Done, but nothing came from {lost}.")
    if partial := sources(Outcome.PARTIAL):
        return states.Completed(name=Outcome.PARTIAL.value, message=f"Done, with problems in {partial}.")
    return states.Completed()


def run_now(chosen: Flow[..., Any], *arguments: object) -> None:
    """It raises when the same command would with no server."""
    require_server()
    state: State[Any] = chosen(*arguments, return_state=True)
    if not state.is_completed() and state.name != _DEGRADED:
        raise EmosError(state.message or "The flow run failed.")


def require_server() -> None:
    with get_client(sync_client=True) as client:
        if error := client.api_healthcheck():
            host = urlsplit(str(client.api_url)).netloc.rpartition("@")[2]
            raise EmosError(
                f"The Prefect server at {host} is down or cannot be reached ({type(error).__name__}). "
                "Start it, or unset PREFECT_API_URL to work without it."
            )
