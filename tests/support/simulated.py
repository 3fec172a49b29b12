"""Simulated tables, taken through real files and a real store."""

import datetime as dt
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import yaml

from emos.core.timeline import HOUR, at_local_time, in_utc, instants
from emos.core.units import to_celsius
from emos.features.recipes import recipe_named
from emos.trading.policy import Policy
from flows.commands.backtest import Replay, replay_report
from ingest.files.importing import import_tables
from ingest.store import Store
from tests.support.files import parse_table


def stored(tables, stations, folder):
    folder.mkdir(exist_ok=True)
    for name, table in tables.items():
        table.to_parquet(folder / f"{name}.parquet")
    store = Store(folder / "store")
    import_tables(store, [parse_table(folder / f"{name}.parquet", stations) for name in tables], stations)
    return store


def write_stations(simulation, folder):
    stations = simulation.station_table()
    entries = {icao: one.model_dump(mode="json", by_alias=True, exclude={"icao"}) for icao, one in stations.items()}
    folder.mkdir(exist_ok=True)
    (folder / "stations.yaml").write_text(yaml.safe_dump(entries))


def install(simulation, folder, tables=None):
    """Make `folder` a data folder that holds the simulation."""
    write_stations(simulation, folder)
    return stored(tables or simulation.tables(), simulation.station_table(), folder)


def replayed(tables, stations, first, last, recipe=None, lead=1, at=dt.time(12), **options):
    with TemporaryDirectory() as folder:
        replay = Replay(first, last, lead, at, recipe_named(recipe, **options))
        return replay_report(stored(tables, stations, Path(folder)), stations, replay, Policy(), simulated=True)


def hourly_reports(observations, stations, seed=0):
    """METARs that climb to each day's observed high at 14:00 local time."""
    random, hours, tables = np.random.default_rng(seed), np.arange(24), []
    for icao, days in observations.groupby("station"):
        times = at_local_time(instants(days["date"]), dt.time(0), stations[icao].timezone)[:, None] + hours * HOUR
        high_c = to_celsius(days["tmax"], days["unit"])[:, None]
        tenths = (
            np.round(10 * (high_c - random.uniform(0.2, 0.9, high_c.shape) * np.abs(hours - 14))).astype(int).ravel()
        )
        time, remarks = in_utc(times.ravel()), [f"T{int(one < 0)}{abs(one):03d}0000" for one in tenths.tolist()]
        raw = f"{icao} " + time.strftime("%d%H%MZ 00000KT 9999 Q1013 RMK ") + remarks
        tables.append(pd.DataFrame({"station": icao, "time": time, "raw": raw}))
    return pd.concat(tables).drop_duplicates(["station", "time"], ignore_index=True)
