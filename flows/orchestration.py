"""The Prefect flows. They are coarse, since the store is the only record of what was fetched."""

import os
from typing import Any
from urllib.parse import urlsplit

for _name, _value in {"DO_NOT_TRACK": "1", "PREFECT_SERVER_ANALYTICS_ENABLED": "false"}.items():
    os.environ.setdefault(_name, _value)

from prefect import flow, get_client, states  # noqa: E402
from prefect.client.schemas import State  # noqa: E402
from prefect.runtime import flow_run  # noqa: E402

from emos.core.errors import EmosError  # noqa: E402
from flows.commands.backfill import Backfill, backfill  # noqa: E402
from flows.commands.run import run_daily, utc_now  # noqa: E402
from flows.display.console import say  # noqa: E402
from flows.workspace import Workspace  # noqa: E402
from ingest.store import issued  # noqa: E402


@flow(name="emos-run")
def daily_flow(
    data: str, stations: list[str], venues: list[str], recipe: str | None = None, as_json: bool = False
) -> State[Any]:
    workspace = Workspace.at(data)
    # After a sleep, every missed time is due at once. The first run catches up for them all.
    last, _ = workspace.store.read(issued.last_run)
    # A last run in the future means that the clock was set back, which the run itself says.
    if last is not None and flow_run.scheduled_start_time <= last <= utc_now():
        message = f"The run of {last:%Y-%m-%d %H:%M} UTC has already caught up."
        say(message)
        return states.Completed(name="Skipped", message=message)
    try:
        run_daily(workspace, stations, venues, recipe, as_json)
    except EmosError as error:
        return states.Failed(message=str(error))
    return states.Completed()


@flow(name="emos-backfill", validate_parameters=False)
def backfill_flow(data: str, asked: Backfill, as_json: bool) -> State[Any]:
    try:
        backfill(Workspace.at(data), asked, as_json)
    except EmosError as error:
        return states.Failed(message=str(error))
    return states.Completed()


def require_server() -> None:
    with get_client(sync_client=True) as client:
        if error := client.api_healthcheck():
            host = urlsplit(str(client.api_url)).netloc.rpartition("@")[2]
            raise EmosError(
                f"The Prefect server at {host} is down or cannot be reached ({type(error).__name__}). "
                "Start it, or unset PREFECT_API_URL to work without it."
            )


def require_success(state: State[Any]) -> None:
    if not state.is_completed():
        raise EmosError(state.message or "The flow run failed.")
