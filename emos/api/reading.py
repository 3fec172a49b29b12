"""A user's DataFrame or Dataset as a row per station and date."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, TypeAlias, Union

import numpy as np
import pandas as pd

from emos.core.arrays import Array
from emos.core.errors import InputError
from emos.core.records import DATE
from emos.core.units import Unit, is_impossible, to_celsius

if TYPE_CHECKING:
    import xarray

Data: TypeAlias = Union[pd.DataFrame, "xarray.Dataset"]

KEY = ["station", "date"]
# The station of data that names none.
ONLY_STATION = "site"
_PLACE_DIMENSION = re.compile(r"(station|site|location|city|cities|airport|icao|point|place|lat|lon)", re.IGNORECASE)
_UNIT_SPELLINGS = re.compile(r"(?:°|deg(?:rees?)?[ _]?)?(?:(?P<C>c|celsius)|(?P<F>f|fahrenheit))", re.IGNORECASE)


def unit_named(name: object) -> Unit:
    if not (found := _UNIT_SPELLINGS.fullmatch(str(name).strip())):
        raise InputError(f"unit must be 'C' or 'F', not {name!r}.")
    return "C" if found["C"] else "F"


def _require_unit(labels: Iterable[object], unit: Unit) -> None:
    """What the data says of its own unit, where it says anything known, must agree."""
    for label in labels:
        if _UNIT_SPELLINGS.fullmatch(str(label).strip()) and unit_named(label) != unit:
            raise InputError(f"The data gives its unit as {label!r}, but the model's is {unit!r}. Fit with that unit.")


def summarise(
    data: Data, sources: Mapping[str, list[str]], observed: str, unit: Unit, predictors: Sequence[str]
) -> pd.DataFrame:
    """A row per station and date, with each source's mean and variance in °C, and each predictor."""
    if absent := [name for columns in (*sources.values(), predictors) for name in columns if name not in data]:
        raise InputError(f"The data has no {', '.join(absent[:5])}.")
    if not isinstance(data, pd.DataFrame):
        data, sources = _flattened(data, sources, observed, unit, predictors)
    _require_unit(pd.unique(data["unit"]) if "unit" in data else [], unit)
    keys = data.reset_index([name for name in KEY if name in data.index.names and name not in data])
    if "date" not in keys or not len(data) or not sources:
        raise InputError("The data needs a `date` column or index, a source, and at least one row.")
    try:
        dates = pd.to_datetime(keys["date"], format="ISO8601").dt.tz_localize(None).dt.normalize()
        numbers = {
            name: to_celsius(data.reindex(columns=columns).to_numpy(float, na_value=np.nan), unit)
            for name, columns in {"": [observed], **sources}.items()
        }
        given = {f"predictor:{name}": data[name].to_numpy(float, na_value=np.nan) for name in predictors}
    except (ValueError, TypeError) as error:
        raise InputError(f"Dates must be dates, such as 2026-03-01, and values numbers: {error}") from error
    if wrong := [name or observed for name, values in numbers.items() if is_impossible(values).any()]:
        raise InputError(f"{wrong[0]} holds an impossible temperature for °{unit}. Check the unit.")
    rows = {"station": keys["station"].astype(str).to_numpy() if "station" in keys else ONLY_STATION}
    rows |= {"date": dates.to_numpy(DATE), "observed_c": numbers.pop("")[:, 0]}
    for name, values in numbers.items():
        members = pd.DataFrame(values)
        rows |= {f"mean:{name}": members.mean(axis=1).to_numpy(), f"variance:{name}": members.var(axis=1).to_numpy()}
    table = pd.DataFrame(rows | given, data.index)
    if np.isinf(table[list(given)]).any(axis=None):
        raise InputError("A predictor holds an infinite value. Leave such cells empty.")
    if table.duplicated(KEY).any() or table[KEY].isna().any(axis=None):
        raise InputError("Each station and date must be given, and only once. Several sites need a `station` column.")
    return table


def _flattened(
    data: "xarray.Dataset", sources: Mapping[str, list[str]], observed: str, unit: Unit, predictors: Sequence[str]
) -> tuple[pd.DataFrame, dict[str, list[str]]]:
    if "date" not in data.dims:
        raise InputError("The Dataset needs a `date` dimension.")
    dimensions = [name for name in KEY if name in data.dims]
    _require_members_only(data, [name for names in sources.values() for name in names], observed)
    grid = pd.MultiIndex.from_product([data[name].to_numpy() for name in dimensions], names=dimensions)
    columns: dict[str, Array] = {}
    members = {}
    for name in {name for names in sources.values() for name in names} | ({observed} & set(data)):
        _require_unit([data[name].attrs.get("units")], unit)
        values = data[name].transpose(*dimensions, ...).to_numpy().reshape(len(grid), -1)
        members[name] = [name, *(f"{name}[{member}]" for member in range(1, values.shape[1]))]
        columns |= dict(zip(members[name], values.T, strict=True))
    for name in predictors:
        if set(data[name].dims) - set(dimensions):
            raise InputError(f"The predictor {name!r} must have one value for each date and station.")
        columns[name] = data[name].broadcast_like(data[dimensions]).transpose(*dimensions).to_numpy().ravel()
    flat = {source: [column for name in names for column in members[name]] for source, names in sources.items()}
    return pd.DataFrame(columns, grid), flat


def _require_members_only(data: "xarray.Dataset", variables: list[str], observed: str) -> None:
    """A further dimension holds members, unless the observations vary along it or it is named for places."""
    of_observed = data[observed].dims if observed in data else ()
    for dimension in {*of_observed, *(dimension for name in variables for dimension in data[name].dims)} - set(KEY):
        if data.sizes[dimension] > 1 and (dimension in of_observed or _PLACE_DIMENSION.match(str(dimension))):
            raise InputError(
                f"The dimension {dimension!r} cannot hold an ensemble's members. If it holds stations, "
                f"rename it: data.rename({{{dimension!r}: 'station'}}). Otherwise select one value of it."
            )
