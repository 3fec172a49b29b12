"""What is stored, as xarray datasets."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
import pandas as pd
import xarray
from xarray.backends import BackendArray
from xarray.core import indexing

from emos.core.arrays import Array
from emos.core.records import DATE, INSTANT, LABEL
from emos.core.targets import TARGETS
from emos.core.timeline import instants
from ingest.store.cubes import Cube
from ingest.store.runs import RunGroup
from ingest.store.schema import Table
from ingest.store.variables import AXES, NEVER, VARIABLES, WEATHER

_Guard = Callable[[], AbstractContextManager[None]]


def of_table(table: Table, rows: pd.DataFrame) -> xarray.Dataset:
    """Each target's values are under its own name too."""

    def values(name: str, kind: str) -> Array:
        if kind in (DATE, INSTANT):
            return instants(rows[name]).astype("datetime64[ns]")
        return np.array(rows[name].to_numpy(), dtype=str if kind == LABEL else None)

    data = xarray.Dataset({name: ("row", values(name, kind)) for name, kind in table.columns.items()})
    if "value_c" not in data:
        return data
    return data.assign({f"{name}_c": data["value_c"].where(data["target"] == name) for name in TARGETS})


def of_runs(group: RunGroup, guard: _Guard) -> xarray.Dataset:
    """The weather is read only when it is used, and then inside `guard`."""
    available_at = group.cubes["available_at"].read()
    # The last name stands for the code −1, where there is no run.
    routes = np.array([*group.routes, ""])[group.cubes["route"].read()]
    weather = {
        name: xarray.Variable(
            WEATHER[name].axes,
            indexing.LazilyIndexedArray(_LazyCube(group.cubes[name], guard)),
            WEATHER[name].attributes,
        )
        for name in group.weather
    }
    coordinates = {
        "station": np.array(group.labels["station"]),
        "init_time": group.init_times.astype("datetime64[ns]"),
        "step": np.array(group.labels["step"], "timedelta64[h]").astype("timedelta64[ns]"),
        "member": np.array(group.labels["member"]),
        "available_at": available_at.view(DATE).astype("datetime64[ns]"),
        "route": routes,
    }
    data = xarray.Dataset(weather, {name: (VARIABLES[name].axes, values) for name, values in coordinates.items()})
    has_run = available_at != NEVER
    stored = data.isel(station=has_run.any(axis=1), init_time=has_run.any(axis=0))
    return stored.isel({axis: np.argsort(stored[axis].to_numpy()) for axis in AXES})


class _LazyCube(BackendArray):
    """xarray's own reader would give a lost chunk as NaN."""

    def __init__(self, cube: Cube, guard: _Guard) -> None:
        self._cube, self._guard = cube, guard
        self.shape, self.dtype = cube.shape, np.dtype("float32")

    def __deepcopy__(self, memo: dict[int, Any]) -> "_LazyCube":
        return self

    def __getitem__(self, key: indexing.ExplicitIndexer) -> Any:
        return indexing.explicit_indexing_adapter(key, self.shape, indexing.IndexingSupport.BASIC, self._read)

    def _read(self, key: tuple[int | slice, ...]) -> Array:
        region = tuple(index if isinstance(index, slice) else slice(index, index + 1) for index in key)
        dropped = tuple(axis for axis, index in enumerate(key) if not isinstance(index, slice))
        with self._guard():
            return self._cube.read(region).squeeze(dropped)
