"""Asking any of Open-Meteo's services for hourly series."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from emos.core.arrays import Array
from emos.core.stations import Station
from ingest.transport.answers import Contract, ContractError
from ingest.transport.http import Service
from ingest.transport.jobs import Feeds, chunks

SERVICE = Service(
    "Open-Meteo",
    concurrency=1,
    # At this much a day, no month reaches its 300,000.
    windows=((550, 60), (4_800, 3_600), (9_600, 86_400)),
    one_quota=True,
    quota_texts=(b"hourly", b"daily", b"monthly"),
    # From a call weight of 10 the answer is streamed, so its status is 200 before anything can go wrong.
    broken_text=b"Unexpected error while streaming data",
    absent_texts=(b"modelRunUnavailable", b"model run is not available"),
)
_PAID = replace(SERVICE, concurrency=2, windows=(), one_quota=False)

VARIABLE = "temperature_2m"
LOCATIONS_PER_REQUEST = 50


@dataclass(frozen=True)
class Model:
    """An id, the domain that holds its `meta.json`, and the first day on which it is the one to ask for."""

    id: str
    domain: str
    since: dt.date = dt.date.min


class _Place(Contract):
    hourly: dict[str, list[float | None]]


def hourly_series(
    feeds: Feeds,
    root: str,
    model: Model,
    stations: Sequence[Station],
    variables: list[str],
    query: dict[str, Any],
    calls: float = 1,
) -> list[dict[str, Array]]:
    """One model a request, since the keys of a mixed answer do not say whose they are."""
    service = SERVICE
    query = query | {"hourly": ",".join(variables), "models": model.id, "timeformat": "unixtime", "timezone": "GMT"}
    if key := feeds.settings.open_meteo_key:
        query["apikey"], service = key.get_secret_value(), _PAID
        if root.endswith(".open-meteo.com") and "://customer-" not in root:
            root = root.replace("://", "://customer-")
    series = []
    for part in chunks(stations, LOCATIONS_PER_REQUEST):
        fields = {"latitude": "latitude", "longitude": "longitude", "elevation": "elevation_m"}
        where = {name: ",".join(str(getattr(one, field)) for one in part) for name, field in fields.items()}
        answer = feeds.http.json(
            service, f"{root}/v1/forecast", query | where | {"cell_selection": "land"}, calls=calls * len(part)
        )
        places = _Place.each_of(answer if isinstance(answer, list) else [answer])
        if len(places) != len(part):
            raise ContractError(f"{len(places)} places for {len(part)} stations")
        series += [_columns(place, model, variables) for place in places]
    return series


def hours_from(hourly: dict[str, Array], variable: str, start: dt.datetime, count: int) -> Array:
    wanted = start.timestamp() + 3600 * np.arange(count)
    position = np.searchsorted(hourly["time"], wanted).clip(max=len(hourly["time"]) - 1)
    return np.where(hourly["time"][position] == wanted, hourly[variable][position], np.nan)[:, None]


def _columns(place: _Place, model: Model, variables: list[str]) -> dict[str, Array]:
    columns = {name.removesuffix(f"_{model.id}"): np.array(values, float) for name, values in place.hourly.items()}
    lengths = {len(columns.get(name, ())) for name in ("time", *variables)}
    if len(lengths) > 1 or 0 in lengths:
        raise ContractError(f"hourly lacks time and {', '.join(variables)} of one length")
    return columns
