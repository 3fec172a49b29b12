"""Work that is kept so as not to be done again. Any of it may be lost, and is then made anew from the store."""

import hashlib
import logging
import secrets
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import scipy

log = logging.getLogger(__name__)

_KEPT_FILES = 12


@dataclass(frozen=True)
class Cache:
    """Each entry is a few named parts. `key` says all that they depend on, but for the store and the code."""

    folder: Path

    def read(self, key: str) -> dict[str, bytes] | None:
        try:
            with zipfile.ZipFile(self._path(key)) as archive:
                return {name: archive.read(name) for name in archive.namelist()}
        except Exception as error:  # A damaged archive raises many kinds, and every one means the same here.
            log.debug(f"Nothing saved can be used ({type(error).__name__}).")
            return None

    def write(self, key: str, parts: Mapping[str, bytes | str]) -> None:
        draft = self.folder / f"{secrets.token_hex(8)}.draft"
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with zipfile.ZipFile(draft, "w") as archive:
                for name, part in parts.items():
                    archive.writestr(name, part)
            draft.replace(self._path(key))
            ours = [path for suffix in (".saved", ".draft") for path in self.folder.glob(f"{'[0-9a-f]' * 16}{suffix}")]
            for path in sorted(ours, key=lambda path: path.stat().st_mtime)[:-_KEPT_FILES]:
                path.unlink()
        except OSError as error:
            log.debug(f"The work could not be saved, and will be done again: {error}.")

    def _path(self, key: str) -> Path:
        return self.folder / f"{hashlib.sha256(_code() + key.encode()).hexdigest()[:16]}.saved"


@cache
def _code() -> bytes:
    """It changes with any upgrade, even from one commit to the next."""
    top = Path(__file__).parents[2]
    digest = hashlib.sha256(f"{np.__version__} {pd.__version__} {scipy.__version__}".encode())
    for path in sorted(path for package in ("emos", "ingest", "flows") for path in (top / package).rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.digest()
