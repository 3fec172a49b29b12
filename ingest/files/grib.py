"""A user's own model from a GRIB file, on any grid, through xarray and cfgrib."""

import datetime as dt
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from emos.arrays import Array
from emos.errors import InputError
from emos.stations import Stations
from emos.timeline import HOUR, in_utc
from emos.units import KELVIN_AT_0C, is_impossible
from ingest.files.tables import Parsed
from ingest.forecasts.geometry import distances_km, nearest_points
from ingest.forecasts.samples import daily_maxima

_LONGEST_STEP_HOURS = 6


def parse_grib(paths: list[Path], source: str, stations: Stations, delay: dt.timedelta) -> Parsed:
    """The maxima of whole local days, at each station inside the grid. A run may span several files."""
    source = source.strip().lower()
    if not source or not source.isprintable():
        raise InputError("--source needs a name for the model.")
    samples = pd.concat(_samples(path, stations) for path in paths).drop_duplicates()
    if samples.duplicated(["station", "init_time", "valid_time", "member"]).any():
        raise InputError(
            "The files give two values for one run, step and member. Import each model under its own name."
        )
    rows = []
    for (icao, init_time), run in samples.groupby(["station", "init_time"]):
        series = run.pivot(index="valid_time", columns="member", values="celsius")
        times = series.index.to_numpy("datetime64[us]")
        # Steps lengthen with lead, so each stretch without a long gap stands on its own.
        for part in np.split(np.arange(len(times)), np.flatnonzero(np.diff(times) > _LONGEST_STEP_HOURS * HOUR) + 1):
            if len(part) > 1:
                step_hours = float(np.diff(times[part]).min() / HOUR)
                for date, maxima, whole in daily_maxima(
                    stations[icao], times[part], series.to_numpy()[part], step_hours
                ):
                    members = zip(series.columns.astype(str), maxima, strict=True)
                    rows += [
                        (icao, date, init_time, *member) for member in members if whole and not np.isnan(maxima).any()
                    ]
    if not rows:
        raise InputError(
            f"{paths[0]} covers no station's whole local day. It needs a station inside its grid, and steps at "
            f"most {_LONGEST_STEP_HOURS} hours apart from one local midnight to the next. Give all of a run's "
            "files at once."
        )
    table = pd.DataFrame(rows, columns=["station", "date", "init_time", "member", "tmax_c"])
    table["init_time"] = in_utc(table["init_time"])
    return Parsed(
        "forecasts", table.assign(source=source, available_at=table["init_time"] + delay, file=str(paths[0]), row=1)
    )


def _samples(path: Path, stations: Stations) -> pd.DataFrame:
    import eccodes

    try:
        # A control and its members are different kinds of message, which cfgrib opens apart.
        fields = [field for kind in (0, 1) if (field := _two_metre_temperature(path, kind)) is not None]
        tables = [_at_stations(field, stations) for field in fields]
    except (OSError, EOFError, ValueError, KeyError, eccodes.GribInternalError) as error:
        raise InputError(f"{path} cannot be read as GRIB: {str(error)[:200]}") from error
    if not tables:
        raise InputError(f"{path} holds no 2 m temperature at an instant (2t or TMP).")
    samples = pd.concat(tables)
    if is_impossible(samples["celsius"].to_numpy()).any():
        raise InputError(f"{path} holds an impossible temperature. GRIB temperatures must be in kelvin.")
    return samples


def _two_metre_temperature(path: Path, template: int) -> Any:
    import xarray

    keys = {"cfVarName": "t2m", "productDefinitionTemplateNumber": template}
    options = {
        "indexpath": "",
        "filter_by_keys": keys,
        "squeeze": False,
        "ignore_keys": ["dataType"],
        "errors": "raise",
    }
    return xarray.open_dataset(path, engine="cfgrib", decode_timedelta=True, cache=False, backend_kwargs=options).get(
        "t2m"
    )


def _at_stations(field: Any, stations: Stations) -> pd.DataFrame:
    import xarray

    latitudes, longitudes = (
        grid.to_numpy().ravel() for grid in xarray.broadcast(field["latitude"], field["longitude"])
    )
    points = [(station.latitude, station.longitude) for station in stations.values()]
    nearest = nearest_points(latitudes, longitudes, points)
    away = distances_km(latitudes[nearest], longitudes[nearest], tuple(np.array(points).T))
    inside = away <= np.array([_reach_km(latitudes, longitudes, cell) for cell in nearest])
    codes, cells = np.array(list(stations))[inside], nearest[inside]

    field = field if "number" in field.dims else field.expand_dims(number=[0])
    tables = []
    for number, time, step in np.ndindex(*(field.sizes[name] for name in ("number", "time", "step"))):
        one = field.isel(number=number, time=time, step=step)
        init_time, celsius = one["time"].to_numpy()[()], one.to_numpy().ravel()[cells].astype(float) - KELVIN_AT_0C
        when = {
            "init_time": init_time,
            "valid_time": init_time + one["step"].to_numpy()[()],
            "member": int(one["number"]),
        }
        tables.append(pd.DataFrame({"station": codes, "celsius": celsius} | when))
    return pd.concat(tables).dropna()


def _reach_km(latitudes: Array, longitudes: Array, cell: int) -> float:
    """About one grid spacing. A station further than this from its nearest cell is outside the grid."""
    near = slice(max(0, cell - 5000), cell + 5000)
    distances = np.sort(distances_km(latitudes[near], longitudes[near], (latitudes[cell], longitudes[cell])))
    return 0.75 * float(distances[min(4, len(distances) - 1)])
