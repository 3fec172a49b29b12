"""A user's own model from GRIB files, as each run's high and low for each station's local days."""

import datetime as dt
from pathlib import Path

import pandas as pd

from emos.core.errors import InputError
from emos.core.stations import Stations
from emos.core.targets import TARGETS
from emos.core.timeline import instant, instants
from ingest.files.account import Account
from ingest.files.future import CLOCK_ERROR
from ingest.files.given import one_station
from ingest.files.grib_days import LONGEST_STEP_HOURS, days_of
from ingest.files.messages import read_samples
from ingest.files.tables import Parsed


def parse_grib(
    paths: list[Path], source: str, stations: Stations, delay: dt.timedelta, now: dt.datetime, station: str | None
) -> Parsed:
    """Highs and lows of whole local days, at `station` or else at each one inside the grid. A run may span files."""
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
    if samples.duplicated(["station", "init_time", "kind", "start", "end", "member"]).any():
        raise InputError(
            "The files give two values for one run, step and member. Import each model under its own name."
        )
    rows = [
        (icao, target.name, date, init_time, *member)
        for (icao, init_time), run in samples.groupby(["station", "init_time"])
        for target in TARGETS.values()
        for date, extremes in days_of(stations[icao], run, target)
        for member in extremes.items()
    ]
    if not rows:
        raise InputError(
            f"{paths[0]} covers no station's whole local day. It needs steps at most {LONGEST_STEP_HOURS} hours "
            "apart from one local midnight to the next, a maximum over that day's daytime or a minimum over its "
            "night. Give all of a run's files at once."
        )
    table = pd.DataFrame(rows, columns=["station", "target", "date", "init_time", "member", "value_c"])
    table = table.assign(source=source, available_at=table["init_time"] + delay, file=str(paths[0]), row=1)
    return Parsed("forecasts", table, accounts)


def _nothing_found(accounts: list[Account]) -> str:
    first = next((account for account in accounts if account.not_read), accounts[0])
    if not (first.read or first.not_read):
        return f"{first.file} cannot be read as GRIB: it has no GRIB message."
    return " ".join(
        [f"{first.file} holds no 2 m temperature (2t, TMP, TMAX or TMIN) at any station.", *first.sentences()]
    )
