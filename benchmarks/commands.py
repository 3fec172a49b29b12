"""Every command and the Python API, on simulated data of the usual size and of ten times that."""

import datetime as dt
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import emos
from benchmarks.measure import Usage, measured
from emos.simulation import Simulation
from tests.support.simulated import hourly_reports, write_stations

_STATIONS_PER_IMPORT = 7
_LIBRARIES = "import icechunk, pandas, pydantic_settings, rich.table, scipy.optimize, typer, yaml, zarr"


def run() -> None:
    columns = []
    for stations in (14, 140):
        simulation = Simulation(
            stations, 1095, dt.date(2023, 1, 1), seed=stations, max_members=5, price_every_hours=1, runs_per_day=4
        )
        with TemporaryDirectory() as folder:
            columns.append(_measure(simulation, Path(folder)))
    print("| | 14 stations | 140 stations |\n|---|---|---|")
    for name in columns[0]:
        print(f"| {name} | " + " | ".join(str(column[name]) for column in columns) + " |")


def imported(simulation: Simulation, data: Path) -> tuple[Usage, int]:
    write_stations(simulation, data)
    usages, rows = [], 0
    for first in range(0, simulation.stations, _STATIONS_PER_IMPORT):
        parts = [simulation.station_tables(number) for number in range(first, first + _STATIONS_PER_IMPORT)]
        tables = {name: pd.concat([part[name] for part in parts], ignore_index=True) for name in parts[0]}
        tables["reports"] = hourly_reports(tables["observations"], simulation.station_table())
        for name, table in tables.items():
            table.to_parquet(data / f"{name}.parquet")
        rows += sum(map(len, tables.values()))
        usages.append(measured(data, ["import", *data.glob("*.parquet")]))
    return Usage(sum(one.seconds for one in usages), max(one.megabytes for one in usages)), rows


def _measure(simulation: Simulation, data: Path) -> dict[str, object]:
    usage, rows = imported(simulation, data)
    return {"Rows imported": f"{rows / 1e6:.0f} million", "`import`": usage} | on_a_store(simulation, data)


def on_a_store(simulation: Simulation, data: Path) -> dict[str, object]:
    size = sum(file.stat().st_size for file in (data / "store").rglob("*"))
    random = np.random.default_rng(0)
    calls = random.random(10_000 * simulation.stations)
    pd.DataFrame({"predicted_prob": calls, "outcome": random.random(len(calls)) < calls}).to_csv(data / "calls.csv")
    return {
        "Store": f"{size / 1e6:.0f} MB",
        "`--help`": measured(data, ["--help"]),
        "`stations`": measured(data, ["stations"]),
        "`status`": measured(data, ["status"], code=1),
        **desk(data),
        "`backtest`, 90 days": measured(data, ["backtest", "--from", "2025-10-01", "--to", "2025-12-29"]),
        "`verify` of that": measured(data, ["verify", data / "reports" / "backtest"]),
        "`audit`, 10,000 rows a station": measured(data, ["audit", data / "calls.csv"]),
        "`demo`": measured(data, ["demo"]),
        "`emos.fit` and `predict`": _api(simulation),
    }


def desk(data: Path) -> dict[str, object]:
    """The last two are of later hours than any before, with new runs, reports and observations."""
    first, every_hour = (measured(data, ["forecast", "--as-of", f"2025-12-20T{at}Z"]) for at in ("09:10", "12:10"))
    rows: dict[str, object] = {"`forecast`, the day's first": first, "`forecast`, learning every hour": every_hour}
    for command in ("forecast", "trades"):
        rounds = [
            (measured(data, [command, "--as-of", f"2025-12-20T{hour}:20Z"]), _imports()) for hour in range(15, 20)
        ]
        usage = sorted((usage for usage, _ in rounds), key=lambda one: one.seconds)[len(rounds) // 2]
        plain, hasty = np.median([seconds for _, seconds in rounds], axis=0)
        rows[f"`{command}`, from saved state"] = usage
        rows[f"`{command}` ÷ importing its libraries"] = f"{usage.seconds / plain:.2f} ({usage.seconds / hasty:.2f})"
    return rows


def _imports() -> list[float]:
    """In seconds: as Python does it, and with garbage collected as seldom as emos does."""
    seconds = []
    for code in (_LIBRARIES, f"import gc; gc.disable(); {_LIBRARIES}; gc.freeze()"):
        started = time.perf_counter()
        subprocess.run([sys.executable, "-c", code], check=True)
        seconds.append(time.perf_counter() - started)
    return seconds


def _api(simulation: Simulation) -> str:
    random, sources = np.random.default_rng(0), list("abcdefg")
    index = pd.MultiIndex.from_product([range(simulation.stations), pd.date_range(simulation.first, simulation.last)])
    table = index.to_frame(index=False, name=["station", "date"]).assign(observed=random.normal(15, 5, len(index)))
    table[sources] = table[["observed"]].to_numpy() + random.normal(1, 2, (len(table), len(sources)))
    fit = emos.fit
    started = time.perf_counter()
    fit(table, sources).predict(table)
    return f"{time.perf_counter() - started:.1f} s"
