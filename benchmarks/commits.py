"""A daily run for the default stations after 10 daily commits, and after 1,000.

The feeds are local, and share the machine. Only the last 90 days have runs and observations.
"""

import contextlib
import datetime as dt
import io
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.measure import measured
from ingest.store import Store, Transaction, schema
from tests.support.feeds import Servers
from tests.support.fetching import daily

_ISSUED = (
    schema.ISSUED,
    schema.ISSUED_BINS,
    schema.BOOKS,
    schema.PRICES,
    schema.DAILY_RUNS,
    schema.FITS,
    schema.LAYERS,
)


def run() -> None:
    print("| Daily commits | `run` | `report` | `status` | `forecast` | `verify` | Store |\n" + "|---" * 7 + "|")
    for commits in (10, 1000):
        with TemporaryDirectory() as folder, contextlib.closing(Servers()) as servers:
            data = Path(folder)
            grow(servers, data, commits)
            usages = [measured(data, [command]) for command in ("run", "report", "status", "forecast", "verify")]
            size = sum(file.stat().st_size for file in (data / "store").rglob("*"))
            print(
                f"| {commits:,} | " + " | ".join(f"{one.seconds:.1f} s" for one in usages) + f" | {size / 1e6:.0f} MB |"
            )


def grow(servers: Servers, data: Path, commits: int) -> None:
    """One real run yesterday, and then what it issued committed again for each earlier day."""
    servers.configure(data)
    servers.fixed_now = dt.datetime.now(dt.UTC) - dt.timedelta(days=1)
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        daily(servers, data, stations=())
    servers.fixed_now = None
    store = Store(data / "store")
    day = store.read(lambda snapshot: [snapshot.read(table) for table in _ISSUED])
    for back in range(commits, 0, -1):

        def commit(transaction: Transaction, back: int = back) -> None:
            for table, rows in zip(_ISSUED, day, strict=True):
                times = rows.select_dtypes(["datetime", "datetimetz"]) - pd.Timedelta(days=back)
                names = {name: rows[name] + f"-{back}" for name in ("id", "fit", "layers") if name in rows}
                transaction.upsert(table, rows.assign(**times, **names))

        store.write("A simulated day", commit)
