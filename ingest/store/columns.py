"""One column as one Zarr array: labels as codes, and times as CF integers that xarray decodes."""

from collections.abc import Collection
from typing import Any, cast

import numpy as np
import pandas as pd
import zarr
from zarr.codecs import BloscCodec, Crc32cCodec

from emos.core.arrays import Array
from emos.core.records import DATE, INSTANT, LABEL
from emos.core.timeline import in_utc, instants
from ingest.store.integrity import read_checked
from ingest.store.schema import TEXT
from ingest.store.variables import CF_TIME

# An append rewrites each column's last chunk, so chunks are kept small.
BLOCK_ROWS = 65_536
_TEXT_CHUNK_ROWS = 512
BLOCKS_PER_READ = 16

_STORED_AS = {LABEL: "int32", DATE: "int64", INSTANT: "int64", TEXT: "str"}


class Column:
    def __init__(self, group: zarr.Group, name: str, kind: str) -> None:
        self.array = cast("zarr.Array[Any]", group[name]).with_config({"write_empty_chunks": True})
        self.kind = kind
        self.labels = list(cast(list[str], self.array.attrs.get("labels", [])))

    @staticmethod
    def create(group: zarr.Group, name: str, kind: str) -> None:
        group.create_array(
            name,
            shape=(0,),
            chunks=(_TEXT_CHUNK_ROWS if kind == TEXT else BLOCK_ROWS,),
            dtype=_STORED_AS.get(kind, kind),
            compressors=(BloscCodec(cname="zstd", clevel=2), Crc32cCodec()),
            dimension_names=("row",),
            attributes=dict(CF_TIME) if kind in (DATE, INSTANT) else {},
        )

    def stored(self, rows: slice) -> Array:
        values = read_checked(self.array, (rows,))
        return values.astype(object) if self.kind == TEXT else values

    def at(self, positions: Array) -> Array:
        first, last = (int(positions.min()), int(positions.max())) if len(positions) else (0, -1)
        return np.asarray(self.stored(slice(first, last + 1))[positions - first])

    def is_among(self, rows: slice, labels: Collection[str]) -> Array:
        return np.asarray(np.isin(self.labels, list(labels))[self.stored(rows)])

    def encode(self, values: pd.Series) -> Array:
        """New labels get the next codes, which `write` then records."""
        if self.kind == LABEL:
            codes, names = pd.factorize(values)
            self.labels += sorted(set(names) - set(self.labels))
            return np.asarray(pd.Index(self.labels).get_indexer(names)[codes], "int32")
        if self.kind in (DATE, INSTANT):
            return instants(values).view("int64")
        return np.asarray(values.to_numpy(self.kind))

    def decode(self, stored: Array) -> Any:
        if self.kind == LABEL:
            return pd.Categorical.from_codes(stored, pd.Index(self.labels, dtype=str), validate=False)
        if self.kind == INSTANT:
            return in_utc(stored.view(DATE))
        if self.kind == TEXT:
            # Without a dtype pandas would copy it into Arrow, and every reader wants Python's strings.
            return pd.Series(stored, dtype=TEXT, copy=False)
        return stored.view(DATE) if self.kind == DATE else stored

    def write(self, changed_rows: Array, changed: Array, appended: Array) -> None:
        if self.labels != self.array.attrs.get("labels", []):
            self.array.attrs["labels"] = self.labels
        if len(changed):
            self.array.oindex[changed_rows] = changed
        if len(appended):
            self.array.append(appended)

    def close_up(self, kept: Array) -> None:
        """Keep only the rows marked, moving them up a few blocks at a time."""
        end = start = int(kept.argmin())
        for first in range(start, len(kept), BLOCKS_PER_READ * BLOCK_ROWS):
            rows = slice(first, first + BLOCKS_PER_READ * BLOCK_ROWS)
            values = self.stored(rows)[kept[rows]]
            self.array[end : end + len(values)] = values
            end += len(values)
        self.array.resize((end,))
