"""Results in the form that the input had: pandas on its index, or xarray on its coordinates."""

import math
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import xarray as xr

from emos.core.arrays import Array
from emos.core.errors import InputError

Data: TypeAlias = pd.DataFrame | xr.Dataset


@dataclass(frozen=True)
class OnIndex:
    index: pd.Index

    def table(self, columns: pd.DataFrame) -> pd.DataFrame:
        return columns.set_axis(self.index)

    def column(self, name: str, values: Array) -> pd.Series:
        return pd.Series(values, self.index, name=name)

    def columns(self, name: str, values: Array, along: pd.Index) -> pd.DataFrame:
        """From [column, row] values."""
        return pd.DataFrame(values.T, self.index, along, copy=False)

    def by_row(self, argument: str, values: Any) -> Array:
        if not (isinstance(values, pd.Series) and values.index.equals(self.index)):
            raise InputError(f"{argument} has labels, so it must be a Series on the forecasts' index. Or give a list.")
        return np.asarray(values)


@dataclass(frozen=True)
class OnGrid:
    """Rows are the cells of `grid`, with its last dimension varying fastest."""

    grid: xr.DataArray

    def table(self, columns: pd.DataFrame) -> xr.Dataset:
        """`station` and `date` are coordinates already."""
        columns = columns.drop(columns=["station", "date"], errors="ignore")
        variables = {name: self._shaped(values.to_numpy()) for name, values in columns.items()}
        for name, variable in variables.items():
            if name.endswith("_c") or name == "crps":
                variable.attrs["units"] = "degC"
        return xr.Dataset(variables, self.grid.drop_vars(variables, errors="ignore").coords)

    def column(self, name: str, values: Array) -> xr.DataArray:
        return xr.DataArray(self._shaped(values), self.grid.coords, name=name)

    def columns(self, name: str, values: Array, along: pd.Index) -> xr.DataArray:
        """From [column, row] values."""
        if along.name in self.grid.dims or along.name in self.grid.coords:
            raise InputError(f"forecasts has a coordinate {along.name!r}, which the result needs. Rename or drop it.")
        cells = values.T.reshape(*self.grid.shape, len(along))
        found = xr.DataArray(cells, self.grid.coords, (*self.grid.dims, along.name), name)
        return found.assign_coords({along.name: along.to_numpy()})

    def by_row(self, argument: str, values: Any) -> Array:
        """A value that lacks a dimension holds all along it."""
        if not isinstance(values, xr.DataArray) or set(values.dims) - set(self.grid.dims):
            raise InputError(f"{argument} must be a DataArray over no more than {self.grid.dims}.")
        try:
            xr.align(values, self.grid, join="exact", copy=False)
        except ValueError as error:
            raise InputError(f"{argument} must have the forecasts' own coordinates.") from error
        return self.spread(values).ravel()

    def spread(self, values: xr.DataArray) -> Array:
        """[row, cell of its further dimensions]."""
        sizes = {**self.grid.sizes, **values.sizes}
        cells: Array = values.variable.set_dims(sizes).to_numpy()  # type: ignore[no-untyped-call]
        return cells.reshape(self.grid.size, math.prod(cells.shape[self.grid.ndim :]))

    def _shaped(self, values: Array) -> xr.Variable:
        return xr.Variable(self.grid.dims, values.reshape(self.grid.shape))


Labels: TypeAlias = OnIndex | OnGrid
