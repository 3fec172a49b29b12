"""A full run and a look for the default stations, after 10 days of hourly looks and after 1,000.

The feeds are local, and share the machine. Both stores have three years of runs and observations.
"""

import contextlib
import datetime as dt
import io
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.measure import Usage, measured
from emos.core.ladders import EVENT_KEY
from ingest.store import Store, Transaction, schema
from tests.support.feeds import Servers
from tests.support.fetching import daily

_HOUR, _DAY = dt.timedelta(hours=1), dt.timedelta(days=1)
_DAYS_PER_COMMIT = 20
_DAYS_OF_WEATHER, _COPIES_OF_WEATHER = 88, 12
_TIMES_A_DAY = {
    **dict.fromkeys(("prices", "daily_runs"), 24),
    **dict.fromkeys(("issued", "issued_bins", "passes", "layers"), 12),
    **dict.fromkeys(("fits", "trades", "books", "results"), 1),
}
_OTHERS = ("report", "status", "forecast")


def run() -> None:
    print("| Days | Full `run` | A look with nothing new | `report` | `status` | `forecast` | Store |")
    print("|---" * 7 + "|")
    for days in (10, 1000):
        with TemporaryDirectory() as folder, contextlib.closing(Servers()) as servers:
            data = Path(folder)
            grow(servers, data, days)
            usages = [measured(data, ["run"]), quiet_look(data), *(measured(data, [name]) for name in _OTHERS)]
            size = sum(file.stat().st_size for file in (data / "store").rglob("*"))
            print(f"| {days:,} | " + " | ".join(f"{one.seconds:.1f} s" for one in usages) + f" | {size / 1e6:.0f} MB |")


def quiet_look(data: Path) -> Usage:
    """The clock is real, so a run may arrive just then."""
    while True:
        before, usage = _count_issued(data), measured(data, ["run"])
        if _count_issued(data) == before:
            return usage


def grow(servers: Servers, data: Path, days: int) -> None:
    """A real run on each of the last two days. The first is copied to each earlier day, with outcomes to score."""
    servers.configure(data)
    _run_at(servers, data, dt.datetime.now(dt.UTC) - 2 * _DAY)
    store = Store(data / "store")
    day = store.read(lambda snapshot: {name: snapshot.read(schema.TABLES[name]) for name in _TIMES_A_DAY})
    tomorrow = day["issued_bins"].merge(day["issued"].query("lead == 1")[["station", "date"]])
    day["results"] = tomorrow.sort_values("p_market").groupby(EVENT_KEY).tail(1).assign(settled_value=float("nan"))
    store.write("Simulated years", lengthen)
    for oldest in range(days, 2, -_DAYS_PER_COMMIT):
        backs = range(oldest, max(oldest - _DAYS_PER_COMMIT, 2), -1)
        store.write("Simulated days", partial(_copy_back, day, backs))
    _run_at(servers, data, dt.datetime.now(dt.UTC) - _DAY)


def lengthen(transaction: Transaction) -> None:
    """Copies of the first run's weather, with its runs in every cycle."""
    first = transaction.read(schema.OBSERVATIONS, ["date"])["date"].max() - _DAYS_OF_WEATHER * _DAY
    for table in (schema.FORECASTS, schema.OBSERVATIONS):
        rows = transaction.read(table)
        rows = rows[rows["date"].between(first, first + _DAYS_OF_WEATHER * _DAY, inclusive="right")]
        if table == schema.FORECASTS:
            rows = rows.assign(day=rows["init_time"].dt.floor("D"))
            rows = rows.drop_duplicates(["station", "target", "date", "source", "day"], keep="last")
            times = [
                {name: rows[name] - hours * _HOUR for name in ("init_time", "available_at")} for hours in (0, 6, 12, 18)
            ]
            rows = pd.concat(rows.assign(**cycle) for cycle in times)
        for copy in range(1, _COPIES_OF_WEATHER + 1):
            transaction.upsert(table, _earlier(rows, copy * _DAYS_OF_WEATHER, 0))


def _copy_back(day: dict[str, pd.DataFrame], backs: range, transaction: Transaction) -> None:
    for name, rows in day.items():
        times = _TIMES_A_DAY[name]
        copies = [_earlier(rows, back, hours) for back in backs for hours in range(24 - 24 // times, -1, -24 // times)]
        transaction.upsert(schema.TABLES[name], pd.concat([rows[:0], *copies], ignore_index=True))


def _earlier(rows: pd.DataFrame, days: int, hours: int) -> pd.DataFrame:
    dates = rows.select_dtypes("datetime") - days * _DAY
    times = rows.select_dtypes("datetimetz") - days * _DAY - hours * _HOUR
    ids = {name: rows[name] + f"-{days}-{hours}" for name in ("id", "layers") if name in rows}
    fits = {"fit": rows["fit"] + f"-{days}-0"} if "fit" in rows else {}
    return rows.assign(**dates, **times, **ids, **fits)


def _run_at(servers: Servers, data: Path, moment: dt.datetime) -> None:
    servers.fixed_now = moment
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        daily(servers, data, stations=())
    servers.fixed_now = None


def _count_issued(data: Path) -> int:
    return Store(data / "store").read(lambda snapshot: snapshot.count(schema.ISSUED))
