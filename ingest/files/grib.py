"""A user's own model from GRIB files, as each run's maximum for each station's local days."""

import datetime as dt
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from emos.core.arrays import Array
from emos.core.errors import InputError
from emos.core.stations import Station, Stations
from emos.core.targets import TMAX
from emos.core.timeline import DAY, HOUR, at_local_time, day_starts, instant, instants, local_dates
from ingest.files.account import Account
from ingest.files.future import CLOCK_ERROR
from ingest.files.given import one_station
from ingest.files.messages import ENSEMBLE_MEAN, read_samples
from ingest.files.tables import Parsed
from ingest.store.daily import daily_maxima

_LONGEST_STEP_HOURS = 6
# Maxima over intervals stand for a local day if they span this long and these hours of it,
# and reach no further than this into the days around it, whose own peaks they would catch.
_SHORTEST_DAYTIME = 12 * HOUR
_PEAK_HOURS = (dt.time(10), dt.time(16))
_LONGEST_OVERHANG = 6 * HOUR

_Days = dict[np.datetime64, Array]


def parse_grib(
    paths: list[Path], source: str, stations: Stations, delay: dt.timedelta, now: dt.datetime, station: str | None
) -> Parsed:
    """The maxima of whole local days, at `station` or else at each one inside the grid. A run may span files."""
    source = source.strip().lower()
    if not source or not source.isprintable():
        raise InputError("--source needs a name for the model.")
    wanted = list(stations.values()) if station is None else [one_station(station, stations)]
    samples, accounts = read_samples(paths, wanted)
    if samples.empty:
        raise InputError(_nothing_found(accounts))
    if instants(samples["init_time"]).max() > instant(now) + CLOCK_ERROR:
        raise InputError(f"The files hold a run of {samples['init_time'].max():%Y-%m-%d %H:%MZ}, in the future.")
    samples = samples.drop_duplicates()
    if samples.duplicated(["station", "init_time", "start", "end", "member"]).any():
        raise InputError(
            "The files give two values for one run, step and member. Import each model under its own name."
        )
    rows = [
        (icao, date, init_time, *member)
        for (icao, init_time), run in samples.groupby(["station", "init_time"])
        for date, maxima in _days(stations[icao], run)
        for member in maxima.items()
    ]
    if not rows:
        raise InputError(
            f"{paths[0]} covers no station's whole local day. It needs steps at most {_LONGEST_STEP_HOURS} hours "
            "apart from one local midnight to the next, or a maximum over that day's daytime. Give all of a run's "
            "files at once."
        )
    table = pd.DataFrame(rows, columns=["station", "date", "init_time", "member", "value_c"])
    table = table.assign(source=source, available_at=table["init_time"] + delay, file=str(paths[0]), row=1)
    return Parsed("forecasts", table.assign(target=TMAX.name), accounts)


def _nothing_found(accounts: list[Account]) -> str:
    first = next((account for account in accounts if account.not_read), accounts[0])
    if not (first.read or first.not_read):
        return f"{first.file} cannot be read as GRIB: it has no GRIB message."
    return " ".join([f"{first.file} holds no 2 m temperature (2t, TMP or TMAX) at any station.", *first.sentences()])


def _days(station: Station, run: pd.DataFrame) -> Iterator[tuple[np.datetime64, dict[str, float]]]:
    """Each day with its members' maxima. An ensemble's mean serves only where its members are absent."""
    members = run[run["member"] != ENSEMBLE_MEAN]
    run = members if len(members) else run.assign(member="0")
    table = run.pivot(index=["start", "end"], columns="member", values="celsius")
    starts, ends = (instants(table.index.get_level_values(name)) for name in ("start", "end"))
    celsius, long, instantaneous = table.to_numpy(), ends - starts >= _SHORTEST_DAYTIME, starts == ends
    short = ~long & ~instantaneous
    # The later wins: the day's own maximum, then the steps, as for every fetched source, then short maxima.
    days = (
        _from_intervals(station, starts[short], ends[short], celsius[short])
        | _from_steps(station, ends[instantaneous], celsius[instantaneous])
        | _from_intervals(station, starts[long], ends[long], celsius[long])
    )
    for date, maxima in sorted(days.items()):
        yield date, dict(zip(table.columns, maxima, strict=True))


def _from_steps(station: Station, times: Array, celsius: Array) -> _Days:
    days = {}
    # Steps lengthen with lead, so each stretch without a long gap stands on its own.
    for part in np.split(np.arange(len(times)), np.flatnonzero(np.diff(times) > _LONGEST_STEP_HOURS * HOUR) + 1):
        if len(part) > 1:
            step_hours = float(np.diff(times[part]).min() / HOUR)
            for date, maxima, whole in daily_maxima(station, times[part], celsius[part], step_hours):
                if whole and not np.isnan(maxima).any():
                    days[date] = maxima
    return days


def _from_intervals(station: Station, starts: Array, ends: Array, celsius: Array) -> _Days:
    """An interval belongs to the local day of its middle. `starts` ascend."""
    dates, zone = local_dates(starts + (ends - starts) / 2, station.timezone), station.timezone
    within = (starts >= day_starts(dates, zone) - _LONGEST_OVERHANG) & (
        ends <= day_starts(dates + DAY, zone) + _LONGEST_OVERHANG
    )
    days = {}
    for date in np.unique(dates[within]):
        part = within & (dates == date)
        begun, reached = starts[part], np.maximum.accumulate(ends[part])
        morning, afternoon = (at_local_time(np.array([date]), clock, zone)[0] for clock in _PEAK_HOURS)
        unbroken = (begun[1:] <= reached[:-1]).all() and not np.isnan(celsius[part]).any()
        if unbroken and begun[0] <= morning and reached[-1] >= max(afternoon, begun[0] + _SHORTEST_DAYTIME):
            days[date] = celsius[part].max(axis=0)
    return days
