"""The memory of `emos backfill` by GRIB, for a short range of dates and a longer one."""

import contextlib
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measure import measured
from tests.support.feeds import Servers


def run() -> None:
    print("| Days of `ifs_ens` | `emos backfill` |\n|---|---|")
    with contextlib.closing(Servers(latency=0.05)) as servers:
        servers.state["rough"] = True
        for days in (1, 4):
            with TemporaryDirectory() as folder:
                servers.configure(Path(folder), prefer_grib=True)
                asked = f"backfill --from 2026-04-01 --to 2026-04-{days:02} --source ifs_ens --yes".split()
                print(f"| {days} | {measured(Path(folder), asked)} |", flush=True)
