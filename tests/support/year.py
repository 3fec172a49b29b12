"""Daily runs against the local servers, through everything that a year brings."""

import contextlib
import datetime as dt
import io
import json

import pandas as pd

from emos.core.errors import EmosError
from emos.core.units import whole_degrees
from ingest.store import schema
from tests.support.feeds import world
from tests.support.feeds.markets import day_bounds
from tests.support.feeds.server import Answer
from tests.support.fetching import daily, stored

STATIONS = ("EGLC", "KLGA")
DAY = dt.timedelta(days=1)
# Both clock changes and the rule change fall between these, in London and in New York.
UPGRADE, RETIREMENT = dt.datetime(2026, 10, 21, tzinfo=dt.UTC), dt.datetime(2026, 10, 24, tzinfo=dt.UTC)


def live_through(servers, data, days):
    """Returns every ladder shown, and the days on which nothing could be issued."""
    servers.configure(data, sources=["gfs", "aifs", "gefs", "icon", "jma"], retries=1)
    servers.state |= {"listed": STATIONS, "upgrades": {("gfs", UPGRADE): 4.0}, "retired": {"jma_gsm": RETIREMENT}}
    servers.state["daily_quota"] = float("inf")
    ladders, failures = [], []
    for number, day in enumerate(days):
        servers.fixed_now = dt.datetime.combine(day, dt.time(9), dt.UTC)
        servers.faults.clear()
        servers.log.clear()
        servers.state["late"] = {("aifs-single", servers.now().replace(hour=0))} if number % 5 == 1 else set()
        if number:
            servers.fail("/ecmwf-", Answer(b"", 404))
            servers.fail("fs.2", Answer(b"", 404))
        if outage := {2: "dynamical", 4: "/awc/", 6: "/gamma/", 8: "/"}.get(number % 11):
            servers.fail(outage, Answer(b"down", 503))
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            try:
                daily(servers, data, STATIONS)
            except EmosError as error:
                failures.append((day, str(error)))
                continue
        ladders += json.loads((data / "reports/issued/report.json").read_bytes())["ladders"]
    return pd.DataFrame(ladders), failures


def check_year(ladders, data):
    """No forecast is silently wrong, and every stored high and low is right."""
    for row in stored(data, schema.OBSERVATIONS).itertuples():
        unit = "F" if row.station[0] == "K" else "C"
        assert whole_degrees(row.value_c, unit) == (world.high if row.target == "tmax" else world.low)(
            row.station, *day_bounds(row.station, row.date.date()), unit
        )
    for ladder in ladders.itertuples():
        high = world.high(ladder.station, *day_bounds(ladder.station, dt.date.fromisoformat(ladder.date)), ladder.unit)
        (won,) = (
            one
            for one in ladder.bins
            if (one["low"] is None or one["low"] <= high) and (one["high"] is None or high <= one["high"])
        )
        assert abs(sum(one["p_model"] for one in ladder.bins) - 1) < 1e-9
        assert won["p_model"] > 1e-3 or ladder.flags, ladder
    flags = " ".join(flag for row in ladders["flags"] for flag in row)
    assert "of the usual 5 sources" in flags
    assert all("jma" not in ages for ages in ladders.loc[ladders["date"] > str(RETIREMENT + 6 * DAY), "run_age_hours"])
