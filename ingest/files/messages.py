"""The 2 m temperatures that GRIB files give at the stations, read message by message with cfgrib."""

import datetime as dt
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cfgrib
import eccodes
import numpy as np
import pandas as pd

from emos.core.errors import InputError
from emos.core.stations import Station
from emos.core.targets import TMAX, TMIN
from emos.core.units import KELVIN_AT_0C, is_impossible
from ingest.files.account import Account
from ingest.files.grids import Grids, NoCoordinatesError, parameter, values
from ingest.files.packing import is_packed, unpacked
from ingest.forecasts.grib import TEMPERATURE

ENSEMBLE_MEAN = "mean"
INSTANT = "instant"
# `kind` is INSTANT, where `start` equals `end`, or else the target whose extreme between them `celsius` is.
COLUMNS = ["station", "init_time", "member", "kind", "start", "end", "celsius"]

# The numbers are those of WMO's tables for GRIB 2.
_EXTREMES = {(0, 0, 4): TMAX.name, (0, 0, 5): TMIN.name}
_STEP_TYPES = {"max": TMAX.name, "min": TMIN.name}
_GROUND = 1
_SINGLE_TEMPLATES, _DERIVED_TEMPLATES = (0, 1, 8, 11), (2, 12)
_MEANS = (0, 1)
_ERROR_PROCESSES = (6, 7)
# In GRIB 1 each centre has its own numbers, so ecCodes' names stand for them.
_EDITION_1_EXTREMES = {
    **dict.fromkeys(("mx2t", "mx2t3", "mx2t6", "mx2t24", "tmax"), TMAX.name),
    **dict.fromkeys(("mn2t", "mn2t3", "mn2t6", "mn2t24", "tmin"), TMIN.name),
}


def read_samples(paths: Sequence[Path], stations: Sequence[Station]) -> tuple[pd.DataFrame, list[Account]]:
    grids, files = Grids(stations), {}
    # A file that comes before its grid's coordinates is read in the second round.
    for last_round in (False, True):
        for path in (path for path in paths if path not in files):
            try:
                files[path] = _read(path, grids)
            except NoCoordinatesError:
                if last_round:
                    raise InputError(
                        f"{path} is on an icosahedral grid, which holds no coordinates. Give that grid's CLAT and "
                        "CLON files with it, or regrid it to latitudes and longitudes."
                    ) from None
    samples = pd.DataFrame([row for rows, _ in files.values() for row in rows], columns=COLUMNS)
    return samples, [account for _, account in files.values()]


def _read(path: Path, grids: Grids) -> tuple[list[tuple[Any, ...]], Account]:
    rows, read, not_read = [], 0, Counter[str]()
    try:
        with _plain(path) as plain:
            for message in _messages(plain):
                if grids.learn(message):
                    read += 1
                elif (kind := _kind(message)) not in (INSTANT, *_STEP_TYPES.values()):
                    not_read[kind] += 1
                elif found := _at_stations(message, kind, grids):
                    rows += found
                    read += 1
                else:
                    not_read["with no value at any station"] += 1
    except InputError:
        raise
    except (OSError, EOFError, zlib.error, ValueError, KeyError, eccodes.GribInternalError) as error:
        cause = getattr(error, "strerror", None) or str(error)[:200]
        raise InputError(f"{path} cannot be read as GRIB: {cause}.") from error
    if is_impossible(np.array([row[-1] for row in rows])).any():
        raise InputError(f"{path} holds an impossible temperature. GRIB temperatures must be in kelvin.")
    return rows, Account(str(path), read, dict(not_read), [], "GRIB messages")


@contextmanager
def _plain(path: Path) -> Iterator[Path]:
    """ecCodes reads only real files."""
    if not is_packed(path):
        yield path
        return
    with TemporaryDirectory(prefix="emos-grib-") as folder:
        with (copy := Path(folder) / "unpacked").open("wb") as file:
            file.writelines(unpacked(path))
        yield copy


def _messages(path: Path) -> Iterator[Any]:
    try:
        yield from (message for _, message in cfgrib.FileStream(str(path), errors="raise").items())
    except EOFError:
        # This is cfgrib's word for a file with no message. One that is cut short raises ecCodes' own error.
        return


def _kind(message: Any) -> str:
    """INSTANT, a target's name, or else the reason to pass the message over."""
    at_2_m = message.get("typeOfLevel") == "heightAboveGround" and message["level"] == 2
    if message["edition"] == 1:
        name, template = message["shortName"], 0
        at_instant, named = name == "2t" or (name == "t" and at_2_m), _EDITION_1_EXTREMES.get(name)
    else:
        template = message["productDefinitionTemplateNumber"]
        # The NDFD has filed its extremes under the ground's level, as well as under 2 m.
        near_ground = at_2_m or message.get("typeOfFirstFixedSurface:int") == _GROUND
        at_instant = parameter(message) == TEMPERATURE and at_2_m
        named = _EXTREMES.get(parameter(message)) if near_ground else None
    if not (at_instant or named):
        return "with no 2 m temperature"
    plain = template in _SINGLE_TEMPLATES or (template in _DERIVED_TEMPLATES and message["derivedForecast"] in _MEANS)
    if not plain or message.get("dataType") == "es" or message.get("typeOfGeneratingProcess") in _ERROR_PROCESSES:
        return "with a spread, an error, a percentile or a probability"
    start, end = _minutes(message)
    if at_instant and message["stepType"] == "instant":
        return INSTANT
    if message["edition"] == 1:
        # GRIB 1 has one mark for any extreme, so only the parameter tells which.
        extreme = None if message["stepType"] == "avg" else named
    else:
        extreme = _STEP_TYPES.get(message["stepType"])
    return extreme if extreme and named in (None, extreme) and start < end else "with a mean or the like over time"


def _minutes(message: Any) -> tuple[int, int]:
    message["stepUnits"] = "m"
    return message["startStep:int"], message["endStep:int"]


def _at_stations(message: Any, kind: str, grids: Grids) -> list[tuple[Any, ...]]:
    cells = grids.cells(message)
    run = dt.datetime.strptime(f"{message['dataDate']:08d}{message['dataTime']:04d}Z", "%Y%m%d%H%M%z")
    start, end = (run + dt.timedelta(minutes=minutes) for minutes in _minutes(message))
    is_mean = message.get("derivedForecast") is not None or message.get("dataType") == "em"
    member = ENSEMBLE_MEAN if is_mean else str(message.get("number:int", 0))
    celsius = values(message)[cells.positions] - KELVIN_AT_0C
    return [
        (icao, run, member, kind, start, end, value)
        for icao, value in zip(cells.stations, celsius, strict=True)
        if not np.isnan(value)
    ]
