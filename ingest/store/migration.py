"""From store format 1, which had no checksums, kept runs as rows, and knew neither targets nor imports."""

from typing import Any, cast

import numpy as np
import pandas as pd
import zarr

from emos.core.arrays import Array
from emos.core.targets import TMAX
from ingest.store import schema
from ingest.store.columns import BLOCK_ROWS, BLOCKS_PER_READ, Column
from ingest.store.integrity import DamageError, decoding
from ingest.store.old_series import move_series
from ingest.store.tables import Transaction, note_write

# In format 1 the best forecast from prices alone was the sharpened market.
_OLD_NAMES = {"value_c": "tmax_c", "p_fair": "p_sharpened"}


def migrate(old: zarr.Group, new: zarr.Group) -> None:
    """Write each column of `old` anew into `new`, and check that it reads back the same."""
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
    new.attrs["emos_format"] = schema.FORMAT_VERSION


def _filler(column: Column, name: str, rows: int) -> Array:
    return column.encode(pd.Series([TMAX.name if name == "target" else schema.DEFAULTS[name]])).repeat(rows)


def _same(one: Array, other: Array) -> bool:
    return np.array_equal(one, other.astype(one.dtype), equal_nan=one.dtype.kind == "f")
