"""The forecasts that a user hands back, as a checked table."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import xarray as xr

from emos.api import arguments
from emos.api.arguments import refusal, unit_named
from emos.api.labels import Labels, OnGrid, OnIndex
from emos.core.errors import InputError
from emos.core.units import Unit, is_impossible
from emos.distributions.forecast import Forecast
from emos.distributions.kernels import FAMILIES

Forecasts: TypeAlias = pd.DataFrame | pd.Series | xr.Dataset

_NEEDED = ("mu_c", "sigma_c", "nu", "family")
_NUMBERS = ("mu_c", "sigma_c", "nu", "observed_c", "floor_c", "chance_of_less")
_READ = (*_NUMBERS, "family", "unit", "target", "station", "date", "in_sample")
_WANTED = "what Model.predict or emos.backtest returns"
# Far beyond any forecast, and far below an overflow.
_LARGEST_C = 1e3


@dataclass(frozen=True)
class Given:
    """`table` is numbered from 0, and all of it has the one `unit` that results are in."""

    table: pd.DataFrame
    unit: Unit
    labels: Labels

    @classmethod
    def of(cls, forecasts: Forecasts, unit: object, *, observed: bool = False) -> "Given":
        """A Series is one row. `observed` says that the observations are needed."""
        if isinstance(forecasts, pd.Series) and "mu_c" in forecasts.index:
            forecasts = pd.DataFrame([forecasts.to_dict()], pd.Index([forecasts.name]))
        if not isinstance(forecasts, pd.DataFrame | xr.Dataset):
            raise refusal("forecasts", _WANTED, forecasts)
        if absent := [name for name in (*_NEEDED, *["observed_c"] * observed) if name not in forecasts]:
            raise InputError(f"forecasts must be {_WANTED}, but has no {', '.join(absent)}.")
        columns, labels = _columns(forecasts)
        columns |= {
            name: arguments.numbers(f"In forecasts, {name}", columns[name]) for name in columns.keys() & _NUMBERS
        }
        # A row without a forecast may have lost its labels too, as after `where` or `reindex`.
        made = ~np.isnan(columns["mu_c"])
        table = pd.DataFrame(columns)
        table["family"] = table["family"].astype(str).where(made, "normal")
        _require_sound(table[made])
        unit = _own_unit(table[made]) if unit is None else unit_named(unit)
        return cls(table.assign(unit=unit), unit, labels)

    @cached_property
    def forecast(self) -> Forecast:
        return Forecast.of(self.table)


def _columns(forecasts: pd.DataFrame | xr.Dataset) -> tuple[dict[str, Any], Labels]:
    names = [name for name in _READ if name in forecasts]
    if isinstance(forecasts, xr.Dataset):
        grid = OnGrid(forecasts["mu_c"])
        return {name: grid.by_row(f"In forecasts, {name}", forecasts[name]) for name in names}, grid
    if any(forecasts[name].ndim > 1 for name in names):
        raise InputError("The columns of forecasts must each have one name, and no two the same.")
    return {name: forecasts[name].array for name in names}, OnIndex(forecasts.index)


def _own_unit(table: pd.DataFrame) -> Unit:
    """Forecasts that no model made have only their columns in °C."""
    names = table["unit"].astype(str).unique() if "unit" in table else []
    units = {unit_named(name, "The unit of forecasts") for name in names}
    if len(units) > 1:
        raise InputError("These forecasts come from models in °C and in °F. Say which is meant with unit=.")
    return units.pop() if units else "C"


def _require_sound(table: pd.DataFrame) -> None:
    if not table["family"].isin(FAMILIES).all():
        raise InputError(f"In forecasts, family must be one of {', '.join(FAMILIES)}.")
    has_nu = table["family"].ne("t") | table["nu"].between(1, np.inf, inclusive="neither")
    if not (table["sigma_c"].between(1 / _LARGEST_C**3, _LARGEST_C) & has_nu).all():
        raise InputError("Each of forecasts needs a positive sigma_c and, for the t family, a finite nu above 1.")
    if (table["mu_c"].abs() > _LARGEST_C).any() or is_impossible(np.asarray(table.get("observed_c", 0.0))).any():
        raise InputError("In forecasts, mu_c or observed_c holds an impossible temperature. They are in °C.")
