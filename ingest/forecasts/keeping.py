"""Handing complete runs to the store."""

import datetime as dt
from collections.abc import Sequence

import numpy as np
import pandas as pd

from emos.core.arrays import Array
from emos.core.targets import TMAX
from emos.core.timeline import in_utc, instant
from ingest.forecasts.sampled import Samples
from ingest.store import schema
from ingest.store.daily import daily_maxima
from ingest.transport.jobs import Batch


def keep(batch: Batch, source: str, route: str, runs: Sequence[tuple[Samples, dt.datetime]]) -> None:
    """Add complete runs, each with the time at which it became public, and their daily maxima."""
    if not runs:
        return
    maxima = [
        (run.station.icao, date, run.init_time, available_at, members.mean(), _variance(members), len(members), whole)
        for run, available_at in runs
        for date, members, whole in daily_maxima(run.station, run.valid_times, run.celsius, run.step_hours)
    ]
    columns = ["station", "date", "init_time", "available_at", "value_c", "variance", "members", "whole_day"]
    batch.add(
        schema.FORECASTS, pd.DataFrame(maxima, columns=columns).assign(source=source, target=TMAX.name, imported=False)
    )

    sizes = [run.celsius.size for run, _ in runs]
    series = {
        "station": pd.Categorical([run.station.icao for run, _ in runs]).repeat(sizes),
        "init_time": in_utc(np.repeat([instant(run.init_time) for run, _ in runs], sizes)),
        "valid_time": in_utc(np.concatenate([run.valid_times.repeat(run.celsius.shape[1]) for run, _ in runs])),
        "member": np.concatenate([np.indices(run.celsius.shape, "int16")[1].ravel() for run, _ in runs]),
        "temperature_c": np.concatenate([run.celsius.ravel() for run, _ in runs], dtype="float32"),
    }
    batch.add(schema.SERIES, pd.DataFrame(series).assign(source=source, route=route))


def _variance(members: Array) -> float:
    return float(members.var(ddof=1)) if len(members) > 1 else np.nan
