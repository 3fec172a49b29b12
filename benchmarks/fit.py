"""The fit against the plain way, which is scipy.stats with numerical gradients, and against the first release."""

import datetime as dt
import io
import subprocess
import sys
import tarfile
import timeit
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy import optimize, special, stats
from threadpoolctl import threadpool_limits

from emos.core.arrays import Array
from emos.core.timeline import Schedule
from emos.features.recipes import recipe_named
from emos.model.equations import MIN_SIGMA_C, nu_of
from emos.model.layout import objective_for
from emos.model.optimise import minimise
from emos.pipeline.forecaster import Forecaster
from emos.simulation import Simulation
from ingest.store.records import load_records
from tests.support.simulated import install

_ROOT = Path(__file__).parents[1]
_RELEASE = "732e08e"
_MAGDEBURG = _ROOT.parent / "shared/data/reference/ensar_ecmwf_t2m.parquet"
_ROUNDS = 5
# Run in a checkout, it imports that checkout's emos, and prints the least CPU time of each fit.
_TIMING = """
import sys, time, timeit
import pandas as pd
import emos
members = [f"m{number}" for number in range(1, 51)]
table = pd.read_parquet(sys.argv[1]).query("station == 'Magdeburg' and lead_h == 24")
table = table.assign(date=pd.to_datetime(table["date"]))[["date", "obs", *members]].dropna().query("date < '2011'")
for debias in (False, True):
    fit = lambda: emos.fit(table, {"ecmwf": members}, observed="obs", debias=debias)
    print(min(timeit.repeat(fit, timer=time.thread_time, number=1, repeat=10)))
"""


def run() -> None:
    print("| Simulated rows | emos | Plain | Ratio | Gap between the optima, mean CRPS |\n|---|---|---|---|---|")
    for stations, days in ((4, 90), (14, 365)):
        with threadpool_limits(1):
            print(_compare(Simulation(stations=stations, days=days, seed=stations, max_members=5)))
    if _MAGDEBURG.exists():
        _against_the_release()


def _against_the_release() -> None:
    """The two take turns, so that a busy machine slows both."""
    with TemporaryDirectory() as folder:
        archive = subprocess.run(["git", "archive", _RELEASE, "emos"], cwd=_ROOT, check=True, capture_output=True)
        with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
            files.extractall(folder, filter="data")
        command = [sys.executable, "-c", _TIMING, _MAGDEBURG]
        # [round, checkout, fit]
        seconds = [
            [subprocess.check_output(command, cwd=cwd).split() for cwd in (_ROOT, folder)] for _ in range(_ROUNDS)
        ]
    print(f"\n| `emos.fit` on Magdeburg | Now | {_RELEASE} | Ratio of the times |\n|---|---|---|---|")
    for name, (now, then) in zip(("`debias=False`", "Default"), np.array(seconds, float).min(axis=0).T, strict=True):
        print(f"| {name} | {now * 1e3:.1f} ms | {then * 1e3:.1f} ms | {now / then:.2f} |")


def _compare(simulation: Simulation) -> str:
    recipe, schedule, stations = recipe_named("classic"), Schedule(dt.time(12)), simulation.station_table()
    with TemporaryDirectory() as folder:
        records = install(simulation, Path(folder)).read(
            lambda snapshot: load_records(snapshot, stations, schedule, [1])
        )
    features = Forecaster(records, stations, recipe, schedule).epoch_on(simulation.last).features
    rows = features.rows(features.days.dropna(subset="observed_c").index)

    objective = objective_for(rows, recipe, set())
    ours, our_seconds = _best_of_three(lambda: minimise(objective_for(rows, recipe, set())).point)

    forecasts = rows.corrected_c.to_numpy()
    present, forecasts = ~np.isnan(forecasts), np.nan_to_num(forecasts)
    spreads = np.column_stack([np.ones(len(rows)), rows.days["between_variance"], rows.days["within_variance"]])
    observed, floor = rows.days["observed_c"].to_numpy(), rows.days["absence_variance"].to_numpy() + MIN_SIGMA_C**2

    def plain(point: Array) -> float:
        weights = np.exp(point[1:-4]) * present
        mu = point[0] + (weights * forecasts).sum(axis=1) / weights.sum(axis=1)
        sigma, nu = np.sqrt(spreads @ np.exp(point[-4:-1]) + floor), nu_of(point[-1])
        z = (observed - mu) / sigma
        constant = 2 * np.sqrt(nu) * special.beta(0.5, nu - 0.5) / ((nu - 1) * special.beta(0.5, nu / 2) ** 2)
        scores = z * (2 * stats.t.cdf(z, nu) - 1) + 2 * stats.t.pdf(z, nu) * (nu + z**2) / (nu - 1) - constant
        return float(sigma @ scores + 0.5 * objective.ridge @ (point - objective.centre) ** 2)

    theirs, their_seconds = _best_of_three(lambda: optimize.minimize(plain, objective.centre, method="L-BFGS-B").x)
    gap = (plain(ours) - plain(theirs)) / len(rows)
    speedup = their_seconds / our_seconds
    return f"| {len(rows):,} | {our_seconds:.3f} s | {their_seconds:.2f} s | {speedup:.0f}× | {gap:+.0e} |"


def _best_of_three(fit: Callable[[], Array]) -> tuple[Array, float]:
    return fit(), min(timeit.repeat(fit, number=1, repeat=3))
