"""Files that come packed with gzip or bzip2."""

import bz2
import gzip
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from emos.core.errors import InputError

MAX_BYTES = 500_000_000
_PART_BYTES = 1 << 24
_OPENER_BY_FIRST_BYTES: dict[bytes, Callable[..., Any]] = {b"\x1f\x8b\x08": gzip.open, b"BZh": bz2.open}


def is_packed(path: Path) -> bool:
    return _first_bytes(path) in _OPENER_BY_FIRST_BYTES


def unpacked(path: Path) -> Iterator[bytes]:
    """The content in parts, so that a small file that unpacks without end is stopped at the limit."""
    require_within(path, path.stat().st_size, MAX_BYTES, "bytes")
    opener = _OPENER_BY_FIRST_BYTES.get(_first_bytes(path), open)
    total = 0
    with opener(path, "rb") as file:
        while part := file.read(_PART_BYTES):
            total += len(part)
            require_within(path, total, MAX_BYTES, "bytes")
            yield part


def require_within(path: Path | str, amount: int, limit: int, what: str) -> None:
    if amount > limit:
        raise InputError(f"{path} is past the limit of {limit:,} {what}. Split it, or remove what is not needed.")


def _first_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(3)
