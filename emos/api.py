"""Fit, predict and score on your own table, with no store. See docs/python.md."""

import datetime as dt
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias, Union

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from emos.core.arrays import Array
from emos.core.errors import InputError
from emos.core.ladders import bin_label, is_whole
from emos.core.records import DATE, Records
from emos.core.stations import Station, Stations
from emos.core.timeline import DAY, Schedule, in_utc, instants
from emos.core.truths import METAR
from emos.core.units import Unit, is_impossible, to_celsius
from emos.distributions.forecast import between, edge_cdfs, forecast_crps, whole_degree_log_loss
from emos.features.recipes import Recipe, recipe_named
from emos.model.fit import Fit
from emos.model.training import Trainer
from emos.pipeline.forecaster import PROVISIONAL_DAYS, Forecaster

if TYPE_CHECKING:
    import xarray

Data: TypeAlias = Union[pd.DataFrame, "xarray.Dataset"]
Sources: TypeAlias = Mapping[str, Sequence[str]] | Sequence[str]

_KEY = ["station", "date"]
_NOON = Schedule(dt.time(12))
# The station of data that names none.
_ONLY_STATION = "site"
_PLACE_DIMENSION = re.compile(r"(station|site|location|city|cities|airport|icao|point|place|lat|lon)", re.IGNORECASE)
_UNIT_SPELLINGS = re.compile(r"(?:°|deg(?:rees?)?[ _]?)?(?:(?P<C>c|celsius)|(?P<F>f|fahrenheit))", re.IGNORECASE)


@dataclass(frozen=True)
class Model:
    """A fit, with the history that its biases are learned from."""

    fit: Fit
    sources: dict[str, list[str]]
    observed: str
    unit: Unit
    lead: int
    history: pd.DataFrame

    def predict(self, data: Data) -> pd.DataFrame:
        """A forecast for each row of `data`. A row with no source gets NaN.

        Observations in `data` update the biases of later rows once they would have been known.
        `in_sample` marks the dates that the parameters had seen, whose scores flatter.
        """
        fitted = set(self.history["station"])
        if not isinstance(data, pd.DataFrame) and fitted != {_ONLY_STATION} and _has_one_station(data):
            data = data.expand_dims("station")
        given = _summarise(data, self.sources, self.observed, self.unit)
        _require_stations_as_fitted(set(given["station"]), fitted)
        rows = given.reset_index(drop=True)
        known = pd.concat([self.history, rows], ignore_index=True)
        known["observed_c"] = known.groupby(_KEY)["observed_c"].ffill()
        known = known.drop_duplicates(_KEY, keep="last")
        predictors = _predictors(known, self.sources, self.fit.recipe, self.lead)
        forecasts = predictors.assign(**self.fit.apply(predictors))
        forecasts = rows[[*_KEY, "observed_c"]].merge(
            forecasts[[*_KEY, "mu_c", "sigma_c", "nu", "verified_days"]], "left"
        )
        forecasts["provisional"] = ~(forecasts.pop("verified_days") >= PROVISIONAL_DAYS)
        in_sample = forecasts["date"] <= pd.Timestamp(self.fit.last_date) + self.lead * DAY
        forecasts = forecasts.assign(family=self.fit.recipe.family, in_sample=in_sample, unit=self.unit)
        return forecasts.set_axis(given.index)

    def save(self, path: str | Path) -> None:
        history = self.history.assign(date=self.history["date"].astype(str)).replace(np.nan, None)
        content = vars(self) | {"fit": self.fit.model_dump(mode="json"), "history": history.to_dict("list")}
        Path(path).write_text(json.dumps(content), encoding="utf-8")


def load(path: str | Path) -> Model:
    content = json.loads(Path(path).read_bytes())
    history = pd.DataFrame(content["history"])
    history = history.astype(dict.fromkeys(history, float) | {"station": str, "date": DATE})
    return Model(**content | {"fit": Fit.model_validate(content["fit"]), "history": history})


def fit(
    data: Data,
    sources: Sources,
    *,
    observed: str = "observed",
    unit: str = "C",
    lead: int = 1,
    recipe: str | None = None,
    distribution: str = "t",
    debias: bool = True,
) -> Model:
    """Fit once on a table with a row per `date`, and per `station` if it has that column.

    `sources` lists the columns that hold forecasts, or maps each source to its members' columns.
    In a Dataset a source is one variable, and a dimension other than date and station holds its
    members. Forecasts are taken to be made at noon, `lead` days before their date.
    """
    unit = _unit(unit)
    if lead < 0:
        raise InputError("lead must be 0 or more days.")
    groups = sources if isinstance(sources, Mapping) else {name: name for name in _listed(sources)}
    members = {name.lower(): _listed(columns) for name, columns in groups.items()}
    if len(members) < len(groups):
        raise InputError("Two sources have names that differ only in letter case. Rename one.")
    if observed not in data or any(observed in columns for columns in members.values()):
        raise InputError(f"The observations must be in a column {observed!r}, which must not be a source.")
    history = _summarise(data, members, observed, unit).reset_index(drop=True)
    chosen = recipe_named(recipe, family=distribution, debias=debias)
    trainer = Trainer(_predictors(history, members, chosen, lead), chosen)
    with threadpool_limits(1):
        fitted = trainer.fit(instants(history["date"]).max() + 2 * DAY)
    return Model(fitted, members, observed, unit, lead, history)


def bin_probabilities(
    forecasts: pd.DataFrame, bins: Sequence[tuple[int | None, int | None]], *, unit: str | None = None
) -> pd.DataFrame:
    """A column for each `(low, high)` of a whole ladder. `None` is an open end.

    The bins are in `unit`, by default that of the model which made the forecasts.
    """
    _require_sound(forecasts)
    unit = _own_unit(forecasts) if unit is None else _unit(unit)
    ladder = pd.DataFrame(bins, columns=["low", "high"], dtype=float).fillna({"low": -np.inf, "high": np.inf})
    ladder = ladder.assign(unit=unit, event=0)
    if not (len(ladder) and is_whole(ladder.sort_values("low")).all()):
        raise InputError("The bins must cover every whole degree once, such as [(None, 19), (20, 21), (22, None)].")
    columns = {
        bin_label(low, high, unit): between(*edge_cdfs(forecasts.assign(low=low, high=high, unit=unit)))
        for low, high in zip(ladder["low"], ladder["high"], strict=True)
    }
    return pd.DataFrame(columns, forecasts.index)


def score(forecasts: pd.DataFrame, *, unit: str | None = None) -> pd.DataFrame:
    """Each forecast's CRPS in °C, and its log loss on the observed whole degree of `unit` or else the model's."""
    _require_sound(forecasts)
    unit = _own_unit(forecasts) if unit is None else _unit(unit)
    scores = {"crps": forecast_crps(forecasts), "log_loss": whole_degree_log_loss(forecasts.assign(unit=unit))}
    return pd.DataFrame(scores, forecasts.index)


def _unit(name: object) -> Unit:
    if not (found := _UNIT_SPELLINGS.fullmatch(str(name).strip())):
        raise InputError(f"unit must be 'C' or 'F', not {name!r}.")
    return "C" if found["C"] else "F"


def _own_unit(forecasts: pd.DataFrame) -> Unit:
    """Forecasts that no model made have only their columns in °C."""
    units = {_unit(name) for name in pd.unique(forecasts["unit"])} if "unit" in forecasts else set()
    if len(units) > 1:
        raise InputError("These forecasts come from models in °C and in °F. Say which is meant with unit=.")
    return units.pop() if units else "C"


def _require_unit(labels: Iterable[object], unit: Unit) -> None:
    """What the data says of its own unit, where it says anything known, must agree."""
    for label in labels:
        if _UNIT_SPELLINGS.fullmatch(str(label).strip()) and _unit(label) != unit:
            raise InputError(f"The data gives its unit as {label!r}, but the model's is {unit!r}. Fit with that unit.")


def _has_one_station(data: "xarray.Dataset") -> bool:
    """As after `data.sel(station=...)`, which leaves the name but not the dimension."""
    return "station" in data.coords and not data["station"].dims


def _require_stations_as_fitted(given: set[str], fitted: set[str]) -> None:
    """Biases are learned by station, and would be lost without a word under another name."""
    if given == {_ONLY_STATION} and _ONLY_STATION not in fitted:
        raise InputError("The model was fitted by `station`, so the data needs that column or dimension too.")
    if fitted == {_ONLY_STATION} and given != fitted:
        raise InputError("The model was fitted with no `station`, so the data must have none. Drop it, or fit with it.")
    spellings = {name.strip().lower(): name for name in fitted}
    for name in given - fitted:
        if known := spellings.get(name.strip().lower()):
            raise InputError(f"The station {name!r} was {known!r} when the model was fitted. Spell it that way.")


def _require_sound(forecasts: pd.DataFrame) -> None:
    if (forecasts["sigma_c"].le(0) | (forecasts["family"].eq("t") & forecasts["nu"].le(1))).any():
        raise InputError("A forecast needs a positive sigma_c and, for the t family, nu above 1.")


def _listed(names: Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _summarise(data: Data, sources: Mapping[str, list[str]], observed: str, unit: Unit) -> pd.DataFrame:
    """A row per station and date, with each source's mean and variance in °C."""
    if absent := [name for columns in sources.values() for name in columns if name not in data]:
        raise InputError(f"The data has no {', '.join(absent[:5])}.")
    if not isinstance(data, pd.DataFrame):
        data, sources = _flattened(data, sources, observed, unit)
    _require_unit(pd.unique(data["unit"]) if "unit" in data else [], unit)
    keys = data.reset_index([name for name in _KEY if name in data.index.names and name not in data])
    if "date" not in keys or not len(data) or not sources:
        raise InputError("The data needs a `date` column or index, a source, and at least one row.")
    try:
        dates = pd.to_datetime(keys["date"], format="ISO8601").dt.tz_localize(None).dt.normalize()
        numbers = {
            name: to_celsius(data.reindex(columns=columns).to_numpy(float, na_value=np.nan), unit)
            for name, columns in {"": [observed], **sources}.items()
        }
    except (ValueError, TypeError) as error:
        raise InputError(f"Dates must be dates, such as 2026-03-01, and temperatures numbers: {error}") from error
    if wrong := [name or observed for name, values in numbers.items() if is_impossible(values).any()]:
        raise InputError(f"{wrong[0]} holds an impossible temperature for °{unit}. Check the unit.")
    rows = {"station": keys["station"].astype(str).to_numpy() if "station" in keys else _ONLY_STATION}
    rows |= {"date": dates.to_numpy(DATE), "observed_c": numbers.pop("")[:, 0]}
    for name, values in numbers.items():
        members = pd.DataFrame(values)
        rows |= {f"mean:{name}": members.mean(axis=1).to_numpy(), f"variance:{name}": members.var(axis=1).to_numpy()}
    table = pd.DataFrame(rows, data.index)
    if table.duplicated(_KEY).any() or table[_KEY].isna().any(axis=None):
        raise InputError("Each station and date must be given, and only once. Several sites need a `station` column.")
    return table


def _flattened(
    data: "xarray.Dataset", sources: Mapping[str, list[str]], observed: str, unit: Unit
) -> tuple[pd.DataFrame, dict[str, list[str]]]:
    if "date" not in data.dims:
        raise InputError("The Dataset needs a `date` dimension.")
    dimensions = [name for name in _KEY if name in data.dims]
    _require_members_only(data, [name for names in sources.values() for name in names], observed)
    grid = pd.MultiIndex.from_product([data[name].to_numpy() for name in dimensions], names=dimensions)
    columns: dict[str, Array] = {}
    members = {}
    for name in {name for names in sources.values() for name in names} | ({observed} & set(data)):
        _require_unit([data[name].attrs.get("units")], unit)
        values = data[name].transpose(*dimensions, ...).to_numpy().reshape(len(grid), -1)
        members[name] = [name, *(f"{name}[{member}]" for member in range(1, values.shape[1]))]
        columns |= dict(zip(members[name], values.T, strict=True))
    flat = {source: [column for name in names for column in members[name]] for source, names in sources.items()}
    return pd.DataFrame(columns, grid), flat


def _require_members_only(data: "xarray.Dataset", variables: list[str], observed: str) -> None:
    """A further dimension holds members, unless the observations vary along it or it is named for places."""
    of_observed = data[observed].dims if observed in data else ()
    for dimension in {*of_observed, *(dimension for name in variables for dimension in data[name].dims)} - set(_KEY):
        if data.sizes[dimension] > 1 and (dimension in of_observed or _PLACE_DIMENSION.match(str(dimension))):
            raise InputError(
                f"The dimension {dimension!r} cannot hold an ensemble's members. If it holds stations, "
                f"rename it: data.rename({{{dimension!r}: 'station'}}). Otherwise select one value of it."
            )


def _predictors(rows: pd.DataFrame, sources: Mapping[str, list[str]], recipe: Recipe, lead: int) -> pd.DataFrame:
    decided_at = in_utc(_NOON.decisions(instants(rows["date"]), lead, "UTC"))
    never = in_utc(np.full(len(rows), np.datetime64("NaT", "us")))
    runs = rows[_KEY].assign(available_at=decided_at, init_time=never, members=1, whole_day=True)
    forecasts = pd.concat(
        runs.assign(source=name, tmax_c=rows[f"mean:{name}"], variance=rows[f"variance:{name}"]) for name in sources
    )
    observations = rows[_KEY].assign(basis=METAR.name, tmax_c=rows["observed_c"], available_at=never)
    stations = Stations(
        Station(icao=name, city="-", latitude=0, longitude=0, elevation_m=0, timezone="UTC")
        for name in rows["station"].unique()
    )
    records = Records(forecasts.dropna(subset="tmax_c"), observations)
    return Forecaster(records, stations, recipe, _NOON, [lead]).epoch_on(dt.date.max).predictors
