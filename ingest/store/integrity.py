"""Telling a damaged store from a whole one. Icechunk itself checks nothing.

Each chunk carries a CRC, and every chunk is written, so that one which is missing cannot read as empty.
Each commit carries a digest of the metadata two levels deep: the tables, their columns, and the
sources' groups. Each of those groups carries the digest of its own arrays, checked only when it is used.
"""

import asyncio
import hashlib
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import product
from typing import Any

import icechunk
import numpy as np
import zarr
from zarr.abc.store import Store as ZarrStore
from zarr.core.buffer import default_buffer_prototype
from zarr.core.sync import sync

from emos.core.arrays import Array

_SEAL, _SEALED_NODES = "emos_metadata_sha256", "emos_nodes"


class DamageError(Exception):
    """What was read is not what was written."""


def seal(session: icechunk.Session) -> dict[str, str]:
    """The metadata to commit this session with. It names the nodes, for listing them is most of the cost."""
    nodes = sync(_top_nodes(session.store))
    return {_SEAL: digest_of(session.store, nodes), _SEALED_NODES: ",".join(nodes)}


def require_sealed(repository: icechunk.Repository, session: icechunk.Session) -> None:
    sealed = repository.lookup_snapshot(session.snapshot_id).metadata
    if _SEAL in sealed and sealed[_SEAL] != digest_of(session.store, sealed.get(_SEALED_NODES, "").split(",")):
        raise DamageError("its list of tables fails its checksum")


def read_checked(array: "zarr.Array[Any]", region: tuple[slice, ...]) -> Array:
    """Values that have passed their checksums, from chunks that are all there."""
    keys = [f"{array.path}/c/{'/'.join(map(str, chunk))}" for chunk in chunks_in(array, region)]

    async def all_exist() -> bool:
        return all(await asyncio.gather(*map(array.store.exists, keys)))

    with decoding(array.path):
        values = np.asarray(array[region or ...])
        # A lost chunk reads as the fill value, so a single chunk that gave anything else is there.
        if (len(keys) > 1 or _is_all(values, array.fill_value)) and not sync(all_exist()):
            raise DamageError(f"a chunk of {array.path} is missing")
    return values


def chunks_in(array: "zarr.Array[Any]", region: tuple[slice, ...] = ()) -> Iterator[tuple[int, ...]]:
    """The position of each chunk that a region touches. Axes that it leaves out are whole."""
    along_axes = []
    spans = region + (slice(None),) * (array.ndim - len(region))
    for length, size, span in zip(array.shape, array.chunks, spans, strict=True):
        start, stop, _ = span.indices(length)
        along_axes.append(range(start // size, math.ceil(stop / size)))
    return product(*along_axes)


@contextmanager
def decoding(what: str) -> Iterator[None]:
    """Codecs report bad bytes in many ways, and Icechunk's may be a panic, which is no `Exception`."""
    try:
        yield
    except (KeyboardInterrupt, SystemExit, MemoryError, OSError, DamageError):
        raise
    except BaseException as error:
        raise DamageError(f"{what} cannot be decoded ({first_words(error)})") from error


def first_words(error: BaseException) -> str:
    return " ".join(str(error).split("context:")[0].split())[:200]


def digest_of(store: ZarrStore, nodes: Sequence[str]) -> str:
    """Of these groups' and arrays' metadata. Each path ends in a slash, but for the root's."""
    keys = [(f"{node}zarr.json", None) for node in nodes]
    digest = hashlib.sha256()
    for node, document in zip(nodes, sync(store.get_partial_values(default_buffer_prototype(), keys)), strict=True):
        digest.update(node.encode() + (document.to_bytes() if document else b""))
    return digest.hexdigest()


async def children(store: ZarrStore, group: str) -> list[str]:
    return sorted({name async for name in store.list_dir(group)} - {"zarr.json"})


def _is_all(values: Array, fill: Any) -> bool:
    return bool(np.all(np.isnan(values) if values.dtype.kind == "f" and np.isnan(fill) else values == fill))


async def _top_nodes(store: ZarrStore) -> list[str]:
    groups = await children(store, "")
    nodes = [""]
    for group, names in zip(groups, await asyncio.gather(*(children(store, group) for group in groups)), strict=True):
        nodes += [f"{group}/", *(f"{group}/{name}/" for name in names)]
    return nodes
