"""One column as one Zarr array: labels as codes, and times as CF integers that xarray decodes."""

from collections.abc import Collection
from typing import Any, cast

import numpy as np
import pandas as pd
import zarr
from zarr.codecs import BloscCodec

from emos.arrays import Array
from emos.records import DATE, INSTANT, LABEL
from emos.timeline import in_utc, instants
from ingest.store.schema import TEXT

# An append rewrites each column's last chunk, so chunks are kept small.
BLOCK_ROWS = 65_536
_TEXT_CHUNK_ROWS = 512

_STORED_AS = {LABEL: "int32", DATE: "int64", INSTANT: "int64", TEXT: "str"}
_CF_TIME = {"units": "microseconds since 1970-01-01", "calendar": "proleptic_gregorian"}


class Column:
    def __init__(self, group: zarr.Group, name: str, kind: str) -> None:
        self.array = cast("zarr.Array[Any]", group[name])
        self.kind = kind
        self.labels = list(cast(list[str], self.array.attrs.get("labels", [])))

    @staticmethod
    def create(group: zarr.Group, name: str, kind: str) -> None:
        group.create_array(
            name,
            shape=(0,),
            chunks=(_TEXT_CHUNK_ROWS if kind == TEXT else BLOCK_ROWS,),
            dtype=_STORED_AS.get(kind, kind),
            compressors=BloscCodec(cname="zstd", clevel=2),
            dimension_names=("row",),
            attributes=dict(_CF_TIME) if kind in (DATE, INSTANT) else {},
        )

    def stored(self, rows: slice) -> Array:
        values = np.asarray(self.array[rows])
        return values.astype(object) if self.kind == TEXT else values

    def is_among(self, rows: slice, labels: Collection[str]) -> Array:
        return np.asarray(np.isin(self.labels, list(labels))[self.stored(rows)])

    def encode(self, values: pd.Series) -> Array:
        """New labels get the next codes, which `append` and `overwrite` then record."""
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
