"""A user's DataFrame or Dataset as a row per station and date."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd
import xarray as xr

from emos.api import arguments
from emos.api.arguments import UNIT_SPELLINGS, Label, refusal, unit_named
from emos.api.labels import Data, Labels, OnGrid, OnIndex
from emos.core.arrays import Array, ratio
from emos.core.errors import InputError
from emos.core.units import Unit, is_impossible, to_celsius
from emos.model.equations import TIMES

Sources: TypeAlias = Mapping[str, Sequence[str]] | Sequence[str]

KEY = ["station", "date"]
# The station of data that names none.
ONLY_STATION = "site"
_PLACE_DIMENSION = re.compile(r"(station|site|location|city|cities|airport|icao|point|place|lat|lon)", re.IGNORECASE)
_LONGEST_LEAD_DAYS = 366
_LARGEST_PREDICTOR = 1e19


@dataclass(frozen=True, eq=False)
class Columns:
    """What a user's columns hold. `sources` gives each source's members."""

    sources: dict[str, list[Label]]
    observed: Label
    unit: Unit
    lead: int
    predictors: list[Label]

    @staticmethod
    def checked(sources: object, observed: object, unit: object, lead: object, predictors: object) -> "Columns":
        if not isinstance(sources, Mapping):
            sources = {name: [name] for name in arguments.labels("sources", sources)}
        members = {
            str(arguments.label("sources", name)).lower(): arguments.labels("sources", columns)
            for name, columns in sources.items()
        }
        if len(members) < len(sources):
            raise InputError("Two sources have names that differ only in letter case. Rename one.")
        if not members or not all(members.values()):
            raise InputError("sources must name at least one source, and at least one column for each.")
        observed, predictors = arguments.label("observed", observed), arguments.labels("predictors", predictors)
        if any(observed in columns for columns in members.values()):
            raise InputError(f"observed is {observed!r}, which must not be one of the sources.")
        if observed in predictors:
            raise InputError(f"predictors: {observed!r} is not known beforehand, and cannot be a predictor.")
        days = arguments.whole_number("lead", lead, 0, _LONGEST_LEAD_DAYS)
        return Columns(members, observed, unit_named(unit), days, predictors)

    def read(self, data: Data, *, to_fit: bool, by_station: bool = False) -> tuple[pd.DataFrame, Labels]:
        """A row per station and date, with each source's mean and variance in °C, and each predictor.

        `by_station` keeps the name that `data.sel(station=...)` leaves without a dimension.
        """
        if not isinstance(data, pd.DataFrame | xr.Dataset):
            raise refusal("data", "a pandas DataFrame or an xarray Dataset", data)
        members = [name for names in self.sources.values() for name in names]
        wanted = {"observed": [self.observed] * to_fit, "sources": members, "predictors": self.predictors}
        for argument, names in wanted.items():
            if absent := [str(name) for name in names if name not in data]:
                raise InputError(f"The data has no {', '.join(absent[:5])}, named in {argument}.")
        temperatures = members + [self.observed] * (self.observed in data)
        given = _Table(data) if isinstance(data, pd.DataFrame) else _Grid(data, self, temperatures, by_station)
        _require_unit(given.stated_units, self.unit)

        rows = _keys(given.keys)
        observed_c = self._celsius(given, [self.observed])[:, 0] if self.observed in data else np.nan
        rows["observed_c"] = np.broadcast_to(observed_c, len(given.keys))
        for source, names in self.sources.items():
            rows[f"mean:{source}"], rows[f"variance:{source}"] = _mean_and_variance(self._celsius(given, names))
        for name in self.predictors:
            values = given.values([name])
            if values.shape[1] > 1 or (np.abs(values) > _LARGEST_PREDICTOR).any():
                raise InputError(f"In data, the predictor {name!r} must be one finite value a row, or be empty.")
            rows[f"predictor:{name}"] = values[:, 0]
        table = pd.DataFrame(rows)
        if table.duplicated(KEY).any():
            raise InputError("In data, each station and date must come only once. Several sites need a `station`.")
        return table, given.labels

    def _celsius(self, given: "_Table | _Grid", names: list[Label]) -> Array:
        celsius = to_celsius(given.values(names), self.unit)
        if is_impossible(celsius).any():
            name = next(name for name in names if is_impossible(to_celsius(given.values([name]), self.unit)).any())
            raise InputError(f"In data, {name} holds an impossible temperature for °{self.unit}. Check the unit.")
        return celsius


class _Table:
    def __init__(self, data: pd.DataFrame) -> None:
        if data.columns.nlevels > 1 or data.columns.has_duplicates:
            raise InputError("The columns of data must each have one name, and no two the same.")
        self._data, self.labels = data, OnIndex(data.index)
        self.stated_units = data["unit"].astype(str).unique() if "unit" in data else []
        self.keys = pd.DataFrame(
            {
                name: (data[name] if name in data else data.index.get_level_values(name)).array
                for name in KEY
                if name in data or data.index.names.count(name) == 1
            }
        )

    def values(self, names: list[Label]) -> Array:
        """[row, member]."""
        columns = self._data[names]
        if all(kind.kind == "f" for kind in columns.dtypes):
            return np.asarray(columns.to_numpy(float, na_value=np.nan))
        return np.column_stack([_numbers(name, values) for name, values in columns.items()])


class _Grid:
    def __init__(self, data: xr.Dataset, columns: Columns, temperatures: list[Label], by_station: bool) -> None:
        if "date" not in data.coords or {*data["date"].dims} - {"date"}:
            raise InputError("data needs a `date` dimension, with the dates as its coordinate.")
        first = data[temperatures[0]]
        dimensions = [name for name in first.dims if name in KEY]
        for name in temperatures:
            if lacking := {*KEY} & {*data.dims} - {*data[name].dims}:
                raise InputError(f"In data, {name} lacks the dimension {min(lacking)!r}.")
            _require_members_only(data, name, name == columns.observed)
        coordinates = {name: one for name, one in data.coords.items() if {*one.dims} <= {*dimensions}}
        grid = xr.DataArray(np.zeros([data.sizes[name] for name in dimensions]), coordinates, dimensions)
        self._data, self.labels = data, OnGrid(grid)
        self.stated_units = [data[name].attrs.get("units") for name in temperatures]
        has_station = "station" in data.dims or (by_station and "station" in grid.coords)
        self.keys = pd.DataFrame({name: self.labels.by_row("data", data[name]) for name in KEY[not has_station :]})

    def values(self, names: list[Label]) -> Array:
        """[row, member]."""
        return np.hstack([_numbers(name, self.labels.spread(self._data[name])) for name in names])


def _numbers(name: Label, values: Array | pd.Series) -> Array:
    """A predictor may be a yes or no."""
    array = np.asarray(values)
    return arguments.numbers(f"In data, {name}", array.astype(float) if array.dtype == bool else array)


def _keys(keys: pd.DataFrame) -> dict[str, object]:
    if "date" not in keys or not len(keys):
        raise InputError("data needs a `date` column or index, and at least one row.")
    station = ONLY_STATION
    if "station" in keys:
        station = keys["station"].astype(str)
        if any(pd.isna(name) or TIMES in name for name in station.unique()):
            raise InputError(f"In data, each station must be given, by a name without {TIMES!r}.")
    return {"station": station, "date": arguments.dates("data", keys["date"])}


def _mean_and_variance(members: Array) -> tuple[Array, Array]:
    """Of each row's members that are present."""
    present = ~np.isnan(members)
    count = present.sum(axis=1)
    mean = ratio(members.sum(axis=1, where=present), count)
    return mean, ratio(((members - mean[:, None]) ** 2).sum(axis=1, where=present), count - 1)


def _require_unit(labels: Iterable[object], unit: Unit) -> None:
    """What the data says of its own unit, where it says anything known, must agree."""
    for label in labels:
        if isinstance(label, str) and UNIT_SPELLINGS.fullmatch(label.strip()) and unit_named(label) != unit:
            raise InputError(f"The data gives its unit as {label!r}, but the model's is {unit!r}. Fit with that unit.")


def _require_members_only(data: xr.Dataset, name: Label, is_observed: bool) -> None:
    """A further dimension holds members, unless the observations vary along it or it is named for places."""
    for dimension in {*data[name].dims} - {*KEY}:
        size = data.sizes[dimension]
        if not size or (size > 1 and (is_observed or _PLACE_DIMENSION.match(str(dimension)))):
            raise InputError(
                f"In data, the dimension {dimension!r} cannot hold an ensemble's members. If it holds stations, "
                f"rename it: data.rename({{{dimension!r}: 'station'}}). Otherwise select one value of it."
            )
