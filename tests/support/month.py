"""Hourly runs against the local servers, with both venues, restarts, outages and a server that takes alerts."""

import contextlib
import datetime as dt
import io
import shutil
from dataclasses import dataclass, field
from unittest import mock

from emos.core.errors import EmosError
from flows.commands import run
from tests.support.feeds.server import Answer, feed
from tests.support.fetching import daily

STATIONS = ("EGLC", "KNYC")
HOUR, DAY = dt.timedelta(hours=1), dt.timedelta(days=1)
START = dt.datetime(2026, 12, 1, tzinfo=dt.UTC)
TOKEN = "t0ken-of-mine"


@feed("alerts")
def inbox(servers, request):
    """Apprise's `json://` posts its `title` and `message` to the address's path."""
    servers.state.setdefault("inbox", []).append((request.path, request.body["message"]))
    return Answer({})


def alert_address(servers, path=TOKEN):
    return servers.url(f"alerts/{path}").replace("http://", "json://")


def messages(servers, path=TOKEN):
    return [text for to, text in servers.state.get("inbox", []) if to == path]


class Killed(BaseException):
    pass


@dataclass
class Trouble:
    """`down` is a text of the requests that fail, and `killed_before` a function of the run that is never reached."""

    down: str | None = None
    killed_before: str | None = None
    loses_cache: bool = False


@dataclass
class Lived:
    said: str = ""
    failures: list = field(default_factory=list)
    # For each run that ended by itself, its time and the requests that it made.
    requests: dict = field(default_factory=dict)


def whole_month():
    """Every hour for 30 days, but for a night and a weekend on which the machine is off."""
    hours = {hour: Trouble() for hour in range(30 * 24) if not (140 <= hour < 150 or 470 <= hour < 520)}
    outages = {
        "/kalshi/": (62, 72),
        "/alerts/": (110, 118),
        "/clob/": (200, 204),
        "dwd_icon": (250, 310),
        "/": (400, 409),
    }
    hours |= {hour: Trouble(down=text) for text, (first, end) in outages.items() for hour in range(first, end)}
    hours |= {hour: Trouble(killed_before="issue") for hour in (39, 96, 342, 615)}
    hours |= {hour: Trouble(killed_before="alert") for hour in (24, 183, 567)}
    return hours | {hour: Trouble(loses_cache=True) for hour in (77, 600)}


def live_through(servers, data, hours):
    """`hours` gives the trouble at each hour from `START`. Each run starts from the data folder alone."""
    lived = Lived()
    for hour, trouble in sorted(hours.items()):
        servers.fixed_now = START + hour * HOUR
        servers.faults.clear()
        servers.log.clear()
        if trouble.down:
            servers.fail(trouble.down, Answer(b"down", 500))
        if trouble.loses_cache:
            shutil.rmtree(data / "cache")
        with contextlib.ExitStack() as stack:
            stack.enter_context(contextlib.redirect_stdout(io.StringIO()))
            errors = stack.enter_context(contextlib.redirect_stderr(io.StringIO()))
            stack.enter_context(contextlib.suppress(Killed))
            if trouble.killed_before:
                stack.enter_context(mock.patch.object(run, trouble.killed_before, side_effect=Killed))
            try:
                daily(servers, data, STATIONS)
            except EmosError as error:
                lived.failures.append((hour, str(error)))
            lived.requests[hour] = list(servers.log)
        lived.said += errors.getvalue()
    return lived
