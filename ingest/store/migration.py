"""From store format 1, which had no checksums, kept runs as rows, and knew neither targets nor imports."""

from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd
import zarr

from emos.core.arrays import Array
from emos.core.stations import Stations, load_stations
from emos.core.targets import TMAX, TMIN
from emos.core.truths import CLIMATE_REPORT
from ingest.store import day_parts, schema
from ingest.store.blocks import note_write
from ingest.store.columns import BLOCK_ROWS, BLOCKS_PER_READ, Column
from ingest.store.daily import daily_values
from ingest.store.extremes import derive_extremes
from ingest.store.integrity import DamageError, decoding
from ingest.store.old_series import move_series
from ingest.store.runs import source_of
from ingest.store.transaction import Transaction

# In format 1 the best forecast from prices alone was the sharpened market.
_OLD_NAMES = {"value_c": "tmax_c", "p_fair": "p_sharpened"}
# In format 1 a day that the ledger has under these was fetched without its low.
_FETCHED_WITHOUT_LOWS = (CLIMATE_REPORT.name, "nbm/days")


def migrate(old: zarr.Group, new: zarr.Group, stations_file: Path) -> None:
    """Write each column of `old` anew into `new`, check that it reads back the same, and derive what is new."""
    for table in schema.TABLES.values():
        if table == schema.SERIES or (before := cast(zarr.Group | None, old.get(table.name))) is None:
            continue
        after = new.create_group(table.name, attributes=dict(before.attrs), overwrite=True)
        rows = cast(int, before.attrs["rows"])
        for name, kind in table.columns.items():
            Column.create(after, name, kind)
            column, source = (
                Column(after, name, kind),
                cast("zarr.Array[Any] | None", before.get(_OLD_NAMES.get(name, name))),
            )
            if source is not None:
                column.labels = list(cast(list[str], source.attrs.get("labels", [])))
            for first in range(0, rows, BLOCKS_PER_READ * BLOCK_ROWS):
                span = slice(first, min(rows, first + BLOCKS_PER_READ * BLOCK_ROWS))
                with decoding(column.array.path):
                    values = _filler(column, name, span.stop - first) if source is None else source[span]
                column.write(np.zeros(0, int), np.zeros(0), np.asarray(values))
                if not _same(column.stored(span), np.asarray(values)):
                    raise DamageError(f"{column.array.path} changed as it was migrated")
        note_write(after, only_added=False)
    if (series := cast(zarr.Group | None, old.get(schema.SERIES.name))) is not None:
        move_series(series, Transaction(new))
        del new[schema.SERIES.name]
    stations = load_stations(stations_file)
    _derive_from_runs(Transaction(new), stations)
    _derive_from_reports(Transaction(new), stations)
    _ask_again_for_lows(Transaction(new))
    new.attrs["emos_format"] = schema.FORMAT_VERSION


def _derive_from_runs(transaction: Transaction, stations: Stations) -> None:
    """The highs of the clock's day stay as they were, for forecasts were issued from them."""
    for name in transaction.run_groups():
        values, rises = [], []
        for part in transaction.run_group(name).parts():
            if runs := [run for run in part if run.station in stations]:
                rows = daily_values(source_of(name), runs, stations)
                values.append(rows[(rows["target"] != TMAX.name) | rows["standard_time"]])
                rises += [day_parts.rises(runs, stations)] if name == day_parts.DETAILED_SOURCE else []
        for table, parts in ((schema.FORECASTS, values), (schema.RISES, rises)):
            if filled := [rows for rows in parts if len(rows)]:
                transaction.upsert(table, pd.concat(filled))


def _derive_from_reports(transaction: Transaction, stations: Stations) -> None:
    reports = transaction.read(schema.REPORTS, ["station", "time", "available_at"], stations=list(stations))
    if len(reports):
        derive_extremes(transaction, reports, stations, reports["available_at"].max(), [TMIN])


def _ask_again_for_lows(transaction: Transaction) -> None:
    marks = transaction.read(schema.FETCHED, reduce=lambda rows: rows[rows["source"].isin(_FETCHED_WITHOUT_LOWS)])
    transaction.upsert(schema.FETCHED, marks.assign(complete=False))


def _filler(column: Column, name: str, rows: int) -> Array:
    return column.encode(pd.Series([TMAX.name if name == "target" else schema.DEFAULTS[name]])).repeat(rows)


def _same(one: Array, other: Array) -> bool:
    return np.array_equal(one, other.astype(one.dtype), equal_nan=one.dtype.kind == "f")
