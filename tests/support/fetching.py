import datetime as dt
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

from flows.commands.backfill import Backfill, backfill
from flows.commands.run import run_daily
from flows.display.messages import show_messages
from flows.workspace import Workspace
from ingest.store import Store

EMOS = str(Path(sys.executable).with_name("emos"))


def fetch(servers, data, first, last=None, stations=("EGLC",), sources=(), **options):
    first = dt.date.fromisoformat(first)
    asked = Backfill(first, dt.date.fromisoformat(last) if last else first, stations, (), sources, **options)
    show_messages()
    backfill(Workspace.at(str(data)), asked, False, servers.now)


def daily(servers, data, stations=("EGLC",), venues=()):
    show_messages()
    run_daily(Workspace.at(str(data)), list(stations), list(venues), clock=servers.now)


def stored(data, table):
    rows = Store(data / "store").read(lambda snapshot: snapshot.read(table))
    return rows.sort_values(list(table.key), ignore_index=True)


def installed(*arguments, timeout=300, **environment):
    command = [EMOS, *map(str, arguments)]
    return subprocess.run(
        command, capture_output=True, text=True, timeout=timeout, env=os.environ | environment, stdin=subprocess.DEVNULL
    )


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.2)
