"""One variable as one Zarr array that grows along any axis. Every chunk is written, so a lost one shows."""

import math
from collections.abc import Mapping
from typing import Any, cast

import zarr
from zarr.codecs import BloscCodec, Crc32cCodec

from emos.core.arrays import Array
from ingest.store.integrity import chunks_in, read_checked
from ingest.store.variables import VARIABLES, WEATHER

# A new run rewrites one chunk for each so many stations. Smaller chunks would lengthen the manifest,
# which is rewritten too.
_CHUNK_STATIONS = 16
_CHUNK_VALUES = 2**18
_MOST_RUNS_IN_A_CHUNK = 256
_CHUNK_OF_RUN_FACTS = (64, 512)
_CHUNK_OF_LABELS = (2048,)

Region = tuple[slice, ...]


class Cube:
    def __init__(self, array: "zarr.Array[Any]") -> None:
        self._array = array.with_config({"write_empty_chunks": True})

    @classmethod
    def open(cls, group: zarr.Group, name: str) -> "Cube":
        return cls(cast("zarr.Array[Any]", group[name]))

    @classmethod
    def create(cls, group: zarr.Group, name: str, lengths: Mapping[str, int]) -> "Cube":
        """An empty array, whose chunks suit axes of these lengths."""
        variable = VARIABLES[name]
        array = group.create_array(
            name,
            shape=(0,) * len(variable.axes),
            chunks=_chunk_shape(name, lengths),
            dtype=variable.dtype,
            fill_value=variable.missing,
            compressors=(BloscCodec(cname="zstd", clevel=2, shuffle="shuffle"), Crc32cCodec()),
            dimension_names=variable.axes,
            attributes=dict(variable.attributes),
        )
        return cls(array)

    @property
    def shape(self) -> tuple[int, ...]:
        return self._array.shape

    @property
    def chunks(self) -> tuple[int, ...]:
        return self._array.chunks

    def read(self, region: Region = ()) -> Array:
        return read_checked(self._array, region)

    def write(self, region: Region, values: Array) -> None:
        self._array[region] = values

    def grow(self, shape: tuple[int, ...]) -> None:
        if shape == self.shape:
            return
        written = set(chunks_in(self._array))
        self._array.resize(shape)
        for chunk in set(chunks_in(self._array)) - written:
            self._array.blocks[chunk] = self._array.fill_value


def _chunk_shape(name: str, lengths: Mapping[str, int]) -> tuple[int, ...]:
    axes = VARIABLES[name].axes
    if name not in WEATHER:
        return _CHUNK_OF_LABELS if len(axes) == 1 else _CHUNK_OF_RUN_FACTS
    one_run = [lengths[axis] for axis in axes[2:]]
    runs = _CHUNK_VALUES // (_CHUNK_STATIONS * math.prod(one_run))
    return (_CHUNK_STATIONS, min(max(runs, 1), _MOST_RUNS_IN_A_CHUNK), *one_run)
