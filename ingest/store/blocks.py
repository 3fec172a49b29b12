"""What a table's group records beside its columns: each block's range, and the marks of its writes."""

import secrets
from collections.abc import Iterator
from typing import Any, cast

import numpy as np
import pandas as pd
import zarr

from emos.core.arrays import Array
from ingest.store.columns import BLOCK_ROWS, BLOCKS_PER_READ

_REMEMBERED_WRITES = 100
EVERYTHING = (np.iinfo("int64").min, np.iinfo("int64").max)


def note_write(group: zarr.Group, *, only_added: bool) -> None:
    earlier = writes_of(group)[1 - _REMEMBERED_WRITES :] if only_added else []
    group.update_attributes({"writes": [*earlier, [secrets.token_hex(6), group.attrs["rows"]]]})


def writes_of(group: zarr.Group) -> list[Any]:
    """The marks, oldest first, since which rows have only been added."""
    return cast(list[Any], group.attrs.get("writes", []))


def _ranges(group: zarr.Group) -> list[list[int]]:
    return list(cast(list[list[int]], group.attrs["block_ranges"]))


def spans(group: zarr.Group, low: int, high: int) -> Iterator[slice]:
    """Stretches of rows, each small enough for memory, that may hold values from `low` to `high`."""
    blocks = np.array([block for block, (least, most) in enumerate(_ranges(group)) if least <= high and most >= low])
    breaks = np.flatnonzero((np.diff(blocks) > 1) | (blocks[1:] % BLOCKS_PER_READ == 0)) + 1
    for stretch in filter(len, np.split(blocks, breaks)):
        yield slice(int(stretch[0]) * BLOCK_ROWS, (int(stretch[-1]) + 1) * BLOCK_ROWS)


def extend_ranges(group: zarr.Group, appended: Array) -> None:
    ranges, rows = _ranges(group), cast(int, group.attrs["rows"])
    blocks = (rows + np.arange(len(appended))) // BLOCK_ROWS
    for block, (least, most) in pd.Series(appended).groupby(blocks).agg(["min", "max"]).iterrows():
        earlier = ranges.pop() if block < len(ranges) else [least, most]
        ranges.append([int(min(least, earlier[0])), int(max(most, earlier[1]))])
    group.update_attributes({"rows": rows + len(appended), "block_ranges": ranges})
