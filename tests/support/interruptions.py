"""Stopping the installed command at a random moment, and comparing the store with an undisturbed one."""

import os
import shutil
import subprocess
import time

import pandas as pd

from emos.simulation import Simulation
from ingest.store import Store, schema
from tests.support.fetching import EMOS, stored
from tests.support.length import LONG
from tests.support.simulated import write_stations

# These hold the moment of the run itself, which a rerun cannot share.
_STAMPED = {name: ["time"] for name in ("cells", "positions", "prices", "books")} | {"imports": ["time", "files"]}
_ISSUED = ("issued", "issued_bins", "trades", "passes", "fits", "layers", "daily_runs", "looks", "alerts")
_SETTLED = pd.Timestamp.now("UTC") - pd.Timedelta(hours=13)
_RUN_TIMES = {"forecasts": "init_time", "series": "init_time", "fetched": "time"}
_RUN_TIMES |= {"predictors": "available_at", "rises": "available_at"}


def prepare(servers, folder):
    """A data folder with something already committed, and the three commands to interrupt in it."""
    simulation = Simulation(stations=2, days=200, price_every_hours=2)
    write_stations(simulation, folder)
    tables = simulation.tables()
    bought = {"side": "yes", "shares": 10, "price": 0.3, "time": tables["results"]["date"].dt.tz_localize("UTC")}
    for name, table in (tables | {"fills": tables["results"].assign(**bought)}).items():
        table.to_parquet(folder / f"{name}.parquet")
    servers.configure(folder, sources=["gfs", "gefs"])
    servers.state |= {
        "listed": ["EGLC"],
        "daily_quota": float("inf"),
        "lows": ["EGLC"] if LONG else [],
    }
    finish(folder, ["import", folder / "observations.parquet"])
    return {
        "import": ["import", *(folder / f"{name}.parquet" for name in ("forecasts", "prices", "results", "fills"))],
        "backfill": ["backfill", "--from", "2026-06-01", "--to", "2026-06-12", "--station", "EGLC"],
        "run": ["run", "--station", "EGLC"],
    }


def start(data, arguments):
    command = [EMOS, "--data", data, *arguments]
    return subprocess.Popen(
        list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, stdin=subprocess.DEVNULL
    )


def finish(data, arguments):
    started, process = time.monotonic(), start(data, arguments)
    errors = process.communicate(timeout=300)[1]
    assert process.returncode == 0, errors
    return time.monotonic() - started


def contents(data):
    tables = {name: stored(data, table) for name, table in schema.TABLES.items() if name not in _ISSUED}
    tables = {
        name: rows.drop(columns=_STAMPED.get(name, [])).drop_duplicates(ignore_index=True)
        for name, rows in tables.items()
    }
    # A report may come out between two runs, and with it today's forecast changes.
    reports, issued = tables["reports"], stored(data, schema.ISSUED).query("lead > 0")
    tables["reports"] = reports[reports["time"] < reports["time"].max().floor("D")] if len(reports) else reports
    # So may a weather run, and one that is fetched before its usual time is stamped with the clock.
    newest = tables["forecasts"].loc[tables["forecasts"]["init_time"] > _SETTLED, ["source", "init_time"]]
    for name, column in _RUN_TIMES.items():
        tables[name] = tables[name][~(tables[name][column] > _SETTLED)].reset_index(drop=True)
    return tables | {
        "newest runs": newest.drop_duplicates(ignore_index=True),
        "issued": issued.drop_duplicates(["target", "date"], keep="last")[
            ["target", "date", "mu_c", "sigma_c"]
        ].reset_index(drop=True),
    }


def assert_same(one, other):
    same_runs = "newest runs" not in one or one["newest runs"].equals(other["newest runs"])
    for name in one.keys() - ({"newest runs"} if same_runs else {"newest runs", "issued"}):
        pd.testing.assert_frame_equal(one[name], other[name], obj=name)


def interrupt(template, folder, arguments, seconds, signal, undisturbed):
    """Returns whether the command was still running when the signal came."""
    shutil.copytree(template, folder)
    before, process = stored(folder, schema.OBSERVATIONS), start(folder, arguments)
    time.sleep(seconds)
    running = process.poll() is None
    if running:
        os.kill(process.pid, signal)
    errors = process.communicate(timeout=30)[1]
    assert "Traceback" not in errors, errors
    assert len(before.merge(stored(folder, schema.OBSERVATIONS))) == len(before)
    if arguments[0] == "import":
        counts = Store(folder / "store").read(
            lambda snapshot: [snapshot.count(one) for one in (schema.MEMBERS, schema.PRICES, schema.FILLS)]
        )
        assert all(counts) or not any(counts)
    finish(folder, arguments)
    assert_same(contents(folder), undisturbed)
    shutil.rmtree(folder)
    return running
