"""`emos serve`: `emos run` on a Prefect schedule."""

import logging
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, chdir, contextmanager
from pathlib import Path

import requests

from emos.core.errors import EmosError, InputError
from flows.display.text import without_passwords
from flows.folder import DataFolder
from ingest.transport.notifier import notifiers

log = logging.getLogger(__name__)

_START_SECONDS = 120


def serve(
    workspace: DataFolder,
    stations: list[str],
    venues: list[str],
    recipe: str | None,
    cron: str,
    port: int,
    verbose: bool,
) -> None:
    # A mistake should show now, and not in an hour.
    _ = notifiers(workspace.settings), workspace.fetched_stations(stations, venues)
    own_server = not os.environ.get("PREFECT_API_URL")
    if own_server:
        # Prefect reads these once, as it is imported.
        os.environ["PREFECT_API_URL"] = f"http://127.0.0.1:{port}/api"
        os.environ.setdefault("PREFECT_HOME", str(workspace.folder / "prefect"))
    if home := os.environ.get("PREFECT_HOME"):
        os.environ["PREFECT_HOME"] = str(Path(home).expanduser().resolve())
    from flows.orchestration.runs import daily_flow, require_server  # isort: skip
    from prefect.schedules import Cron
    from prefect.types.entrypoint import EntrypointType

    try:
        schedule = Cron(cron, timezone="UTC")
    except ValueError as error:
        raise InputError(f"--cron {cron!r} is not a schedule. '0 * * * *' is every hour.") from error
    # Prefect's subprocesses import from their working folder first, where a user's `flows` would hide ours.
    empty_folder = workspace.folder / "prefect-workdir"
    empty_folder.mkdir(parents=True, exist_ok=True)
    with chdir(empty_folder), ExitStack() as stack:
        if own_server:
            stack.enter_context(_prefect_server(port, workspace.folder / "prefect-server.log"))
        else:
            require_server()
        address = without_passwords(os.environ["PREFECT_API_URL"])
        log.info(f"Running on the schedule '{cron}' (UTC), through {address}. Ctrl-C stops it.")
        daily_flow.serve(
            name="daily",
            schedule=schedule,
            parameters={
                "data": workspace.address,
                "stations": stations,
                "venues": venues,
                "recipe": recipe,
                "verbose": verbose,
            },
            limit=1,
            pause_on_shutdown=False,
            print_starting_message=False,
            entrypoint_type=EntrypointType.MODULE_PATH,
        )


@contextmanager
def _prefect_server(port: int, log_file: Path) -> Iterator[None]:
    with socket.socket() as probe:
        if probe.connect_ex(("127.0.0.1", port)) == 0:
            raise EmosError(
                f"Port {port} is in use. Choose another with --port, or set PREFECT_API_URL to your server."
            )
    command = [sys.executable, "-m", "prefect", "server", "start", "--host", "127.0.0.1", "--port", str(port)]
    with (
        log_file.open("w") as output,
        subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output) as server,
    ):
        try:
            deadline = time.monotonic() + _START_SECONDS
            while not _is_healthy(port):
                if server.poll() is not None or time.monotonic() > deadline:
                    raise EmosError(f"The Prefect server did not start. See {log_file}.")
                time.sleep(0.5)
            yield
        finally:
            server.terminate()


def _is_healthy(port: int) -> bool:
    try:
        return requests.get(f"http://127.0.0.1:{port}/api/health", timeout=2).ok
    except requests.RequestException:
        return False
