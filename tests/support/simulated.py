"""Simulated tables, taken through real files and a real store."""

import datetime as dt
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from emos.features.recipes import recipe_named
from emos.trading.policy import Policy
from flows.commands.backtest import Replay, replay_report
from ingest.files.importing import import_tables
from ingest.files.tables import parse_table
from ingest.store import Store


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
