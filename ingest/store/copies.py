"""Whole copies of a store: a backup, and going back to the last whole version after damage."""

import datetime as dt
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import icechunk
import zarr
from zarr.core.buffer import default_buffer_prototype
from zarr.core.sync import sync

from emos.core.clock import utc_now
from ingest.store.integrity import DamageError, decoding, seal
from ingest.store.repository import BRANCH, FIRST_VERSION, Store, StoreError
from ingest.store.schema import FORMAT_VERSION
from ingest.store.snapshot import Snapshot


@dataclass(frozen=True)
class Restored:
    written_at: dt.datetime
    damaged_copy: Path | None


def back_up(store: Store, destination: Path) -> None:
    """Copy the newest version, once all of it has been read and found whole."""
    store.read(Snapshot.require_whole)
    with store.explained("copied"), store.locked():
        repository = store.open()
        if repository is None:
            raise StoreError(f"There is no store at {store.location}, so nothing to back up.")
        _copy(repository, repository.lookup_branch(BRANCH), destination)


def restore(store: Store) -> Restored | None:
    """None if the store is whole. A damaged folder is moved aside, and never deleted."""
    with store.explained("restored"), store.locked():
        repository = store.open()
        if repository is None:
            raise StoreError(f"There is no store at {store.location}.")
        with suppress(icechunk.IcechunkError):
            if _is_whole(store, repository, repository.lookup_branch(BRANCH)):
                return None
        versions = sorted(_versions(store, repository), key=lambda version: version.written_at, reverse=True)
        whole = next((version for version in versions if _is_whole(store, repository, version.id)), None)
        if whole is None:
            raise StoreError(
                f"Every version kept in {store.location} is damaged. Move that folder aside, and put the `store` "
                "folder of a backup in its place. Without one, `emos run` and `emos import` begin a new store."
            )
        if store.in_s3:
            repository.reset_branch(BRANCH, whole.id)
            return Restored(whole.written_at, None)
        mended = Path(f"{store.location}.restored")
        aside = Path(f"{store.location}.damaged-{utc_now():%Y%m%dT%H%M%S}")
        shutil.rmtree(mended, ignore_errors=True)
        _copy(repository, whole.id, mended)
        Path(store.location).rename(aside)
        mended.rename(store.location)
        return Restored(whole.written_at, aside)


def _versions(store: Store, repository: icechunk.Repository) -> Iterator[icechunk.SnapshotInfo]:
    """Each version names its parent, so only a folder's listing leads past a damaged one."""
    if store.in_s3:
        with suppress(icechunk.IcechunkError):
            yield from (one for one in repository.ancestry(branch=BRANCH) if one.id != FIRST_VERSION)
        return
    for path in (Path(store.location) / "snapshots").iterdir():
        with suppress(DamageError), decoding(path.name):
            if path.name != FIRST_VERSION:
                yield repository.lookup_snapshot(path.name)


def _is_whole(store: Store, repository: icechunk.Repository, version: str) -> bool:
    try:
        root = store.root_of(repository, version)
        if root is None or root.attrs["emos_format"] == FORMAT_VERSION:
            Snapshot(root).require_whole()
        else:
            with decoding("an older format"):
                for _, node in root.members(max_depth=None):
                    if isinstance(node, zarr.Array):
                        node[:]
    except DamageError:
        return False
    return True


def _copy(repository: icechunk.Repository, version: str, destination: Path) -> None:
    """Made aside and then renamed, so that a kill leaves nothing that looks like a whole copy."""
    draft = Store(f"{destination}.part")
    shutil.rmtree(draft.location, ignore_errors=True)
    source, session = repository.readonly_session(snapshot_id=version).store, draft.create().writable_session(BRANCH)

    async def copy_keys() -> None:
        # A chunk can be set only once its array exists.
        for key in sorted([key async for key in source.list()], key=lambda key: not key.endswith("zarr.json")):
            if content := await source.get(key, default_buffer_prototype()):
                await session.store.set(key, content)

    sync(copy_keys())
    if session.has_uncommitted_changes:
        session.commit("Copy", seal(session))
    Path(draft.location).rename(destination)
