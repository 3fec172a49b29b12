"""Files that come packed with gzip or bzip2."""

import bz2
import gzip
import re
from collections.abc import Iterator
from pathlib import Path

from emos.core.errors import InputError

MAX_BYTES = 500_000_000
_PART_BYTES = 1 << 24
_GZIP, _BZIP2 = rb"\x1f\x8b", rb"BZh[1-9]"


def is_packed(path: Path) -> bool:
    return _begins_with(path, _GZIP) or _begins_with(path, _BZIP2)


def unpacked(path: Path) -> Iterator[bytes]:
    """The content in parts, so that a small file that unpacks without end is stopped at the limit."""
    require_within(path, path.stat().st_size, MAX_BYTES, "bytes")
    opener = gzip.open if _begins_with(path, _GZIP) else bz2.open if _begins_with(path, _BZIP2) else open
    total = 0
    with opener(path, "rb") as file:
        while part := file.read(_PART_BYTES):
            total += len(part)
            require_within(path, total, MAX_BYTES, "bytes")
            yield part


def require_within(path: Path, amount: int, limit: int, what: str) -> None:
    if amount > limit:
        raise InputError(f"{path} is past the limit of {limit:,} {what}. Split it, or remove what is not needed.")


def _begins_with(path: Path, magic: bytes) -> bool:
    with path.open("rb") as file:
        return bool(re.match(magic, file.read(4)))
