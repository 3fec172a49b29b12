"""Runs as the rows of `series`, one for each temperature."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from emos.core.timeline import in_utc
from ingest.store.runs import Run
from ingest.store.variables import TEMPERATURE


def as_rows(source: str, runs: Sequence[Run]) -> pd.DataFrame:
    celsius = [run.values[TEMPERATURE] for run in runs]
    sizes = [values.size for values in celsius]
    valid_times = [run.valid_times.repeat(values.shape[1]) for run, values in zip(runs, celsius, strict=True)]
    columns = {
        "station": pd.Categorical([run.station for run in runs]).repeat(sizes),
        "source": pd.Categorical([source]).repeat(sum(sizes)),
        "init_time": in_utc(np.repeat([run.init_time for run in runs], sizes)),
        "valid_time": in_utc(np.concatenate(valid_times)),
        "member": np.concatenate([np.indices(values.shape, "int16")[1].ravel() for values in celsius]),
        "route": pd.Categorical([run.route for run in runs]).repeat(sizes),
        "temperature_c": np.concatenate([values.ravel() for values in celsius]),
    }
    return pd.DataFrame(columns)
