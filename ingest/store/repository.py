"""The Icechunk repository: opening it, committing to it, and keeping it small."""

import datetime as dt
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast
from urllib.parse import urlsplit

import icechunk
import zarr
from filelock import FileLock

from emos.core.errors import EmosError
from ingest.store.cache import Cache
from ingest.store.integrity import DamageError, decoding, first_words, require_sealed, seal
from ingest.store.migration import migrate
from ingest.store.schema import FORMAT_VERSION, TABLES
from ingest.store.snapshot import Snapshot
from ingest.store.transaction import Transaction

if TYPE_CHECKING:
    import xarray

T = TypeVar("T")

BRANCH = "main"
# Every Icechunk repository begins with this empty version.
FIRST_VERSION = "1CECHNKREP0F1RSTCMT0"
_ATTEMPTS = 5
# Old versions are kept so that a reader in mid-read is not cut off, and for `emos restore`.
_KEPT_VERSIONS = 8
# No lock spans machines, so in object storage another writer's uploads must be left alone.
_SHARED_GRACE = dt.timedelta(hours=1)
# Icechunk has one exception for everything. These words mark a fault of access, and not of content.
_ACCESS_FAULTS = ("os error", "permission", "denied", "dispatch failure", "timed out", "service error", "credential")

icechunk.set_logs_filter("off")


class StoreError(EmosError):
    """The store cannot be read or written."""


class Store:
    """A folder or an `s3://` prefix. The store is created by its first write."""

    def __init__(self, location: str | Path, lock_file: Path | None = None) -> None:
        self.location = str(location)
        self.in_s3 = self.location.startswith("s3://")
        self._lock_file = lock_file or Path(f"{location}.lock")
        self.cache = Cache(self._lock_file.with_name("cache"))

    def read(self, reader: Callable[[Snapshot], T]) -> T:
        """Call `reader` on the newest version, and again if writers retire that version meanwhile."""
        with self.explained("read"):
            while True:
                repository = self.open()
                if repository is None:
                    return reader(Snapshot(None))
                version = repository.lookup_branch(BRANCH)
                try:
                    root = self.root_of(repository, version)
                    if root is None or root.attrs["emos_format"] == FORMAT_VERSION:
                        return reader(Snapshot(root))
                    with self.locked():
                        self._migrate(repository)
                except (icechunk.IcechunkError, DamageError):
                    if repository.lookup_branch(BRANCH) == version:
                        raise

    def write(self, message: str, change: Callable[[Transaction], T]) -> T:
        """Commit all that `change` does, or nothing. It is repeated if another machine commits first."""
        with self.explained("written"), self.locked():
            repository = self.open() or self.create()
            for _ in range(_ATTEMPTS):
                self._migrate(repository)
                session = repository.writable_session(BRANCH)
                if session.snapshot_id == FIRST_VERSION:
                    root = zarr.create_group(session.store, attributes={"emos_format": FORMAT_VERSION})
                else:
                    root = zarr.open_group(session.store, mode="r+", zarr_format=3)
                outcome = change(Transaction(root))
                if not session.has_uncommitted_changes:
                    return outcome
                try:
                    session.commit(message, seal(session))
                except icechunk.ConflictError:
                    continue
                self._forget_old_versions(repository)
                return outcome
        raise StoreError(f"Other writers kept changing {self.location}. Nothing was written; try again.")

    def dataset(self, table: str) -> "xarray.Dataset":
        """One table in memory, with its labels spelled out."""
        # Imported here so that commands do not wait for xarray.
        from ingest.store import datasets

        if table not in TABLES or (rows := self.read(lambda snapshot: snapshot.read(TABLES[table]))).empty:
            raise StoreError(f"{self.location} has no rows in {table!r}. Its tables: {', '.join(TABLES)}.")
        return datasets.of_table(TABLES[table], rows)

    def runs(self, source: str) -> "xarray.Dataset":
        """A source's runs as they are now, in time order. The weather is read only when it is used."""
        from ingest.store import datasets

        def opened(snapshot: Snapshot) -> "xarray.Dataset":
            if source not in (known := snapshot.run_groups()):
                listed = f"It has {', '.join(known)}." if known else "`emos run` or `emos backfill` fetches some."
                raise StoreError(f"The store at {self.location} has no runs of {source!r}. {listed}")
            return datasets.of_runs(snapshot.run_group(source), partial(self._reading_late, snapshot.version))

        return self.read(opened)

    @contextmanager
    def locked(self) -> Iterator[None]:
        self._lock_file.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(self._lock_file):
            yield

    def open(self) -> icechunk.Repository | None:
        if not self.in_s3 and not Path(self.location).exists():
            return None
        storage = self._storage(self.location)
        if self.in_s3 and not icechunk.Repository.exists(storage):
            return None
        return icechunk.Repository.open(storage)

    def create(self) -> icechunk.Repository:
        # Icechunk 1, the newest that Python 3.11 gets, cannot read the layout that 2 prefers.
        options: dict[str, Any] = {} if icechunk.__version__.startswith("1.") else {"spec_version": 1}
        if self.in_s3:
            return icechunk.Repository.create(self._storage(self.location), **options)
        # Made aside and then renamed, so that a kill leaves no half-made store.
        draft = Path(f"{self.location}.new")
        shutil.rmtree(draft, ignore_errors=True)
        icechunk.Repository.create(self._storage(str(draft)), **options)
        draft.rename(self.location)
        return icechunk.Repository.open(self._storage(self.location))

    def root_of(self, repository: icechunk.Repository, version: str) -> zarr.Group | None:
        """One version, checked to be an emos store that this release can read. None before the first write."""
        if version == FIRST_VERSION:
            return None
        with decoding("its list of tables"):
            session = repository.readonly_session(snapshot_id=version)
            require_sealed(repository, session)
            try:
                root = zarr.open_group(session.store, mode="r", zarr_format=3)
            except zarr.errors.GroupNotFoundError:
                raise DamageError("its list of tables is empty") from None
        stored_format = root.attrs.get("emos_format")
        if not isinstance(stored_format, int):
            raise StoreError(f"{self.location} is not an emos store. Choose another folder with --data.")
        if stored_format > FORMAT_VERSION:
            raise StoreError(
                f"{self.location} has store format {stored_format}, from a newer release. This one reads up "
                f"to format {FORMAT_VERSION}: upgrade emos. The store was not changed."
            )
        return root

    @contextmanager
    def explained(self, verb: str) -> Iterator[None]:
        try:
            yield
        except (icechunk.IcechunkError, OSError, DamageError) as error:
            cause = first_words(error)
            if isinstance(error, OSError) or any(words in cause.lower() for words in _ACCESS_FAULTS):
                raise StoreError(
                    f"The store at {self.location} could not be {verb}: {cause}. What was committed before is "
                    "kept. Check the path, its permissions and the free space."
                ) from error
            raise StoreError(
                f"The store at {self.location} is damaged: {cause}. Nothing was changed. `emos restore` goes "
                "back to its last whole version."
            ) from error

    @contextmanager
    def _reading_late(self, version: str) -> Iterator[None]:
        with self.explained("read"):
            try:
                yield
            except DamageError:
                repository = cast(icechunk.Repository, self.open())
                if any(kept.id == version for kept in repository.ancestry(branch=BRANCH)):
                    raise
                raise StoreError(
                    f"Later writes to {self.location} have retired the version that these runs are from. "
                    "Open them again."
                ) from None

    def _migrate(self, repository: icechunk.Repository) -> None:
        """One commit, made only once the new tables have been checked against the old."""
        session = repository.writable_session(BRANCH)
        old = self.root_of(repository, session.snapshot_id)
        if old is not None and old.attrs["emos_format"] != FORMAT_VERSION:
            new = zarr.open_group(session.store, mode="r+", zarr_format=3)
            migrate(old, new, self._lock_file.with_name("stations.yaml"))
            try:
                session.commit(f"Migrate to format {FORMAT_VERSION}", seal(session))
            except icechunk.ConflictError:
                # No lock spans machines. The other has migrated it, or has written more to migrate.
                self._migrate(repository)

    def _storage(self, location: str) -> icechunk.Storage:
        if not self.in_s3:
            return icechunk.local_filesystem_storage(location)
        address, endpoint = urlsplit(location), os.environ.get("AWS_ENDPOINT_URL")
        return icechunk.s3_storage(
            bucket=address.netloc,
            prefix=address.path.strip("/"),
            region=os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION") or "us-east-1",
            endpoint_url=endpoint,
            allow_http=(endpoint or "").startswith("http://"),
            force_path_style=endpoint is not None,
            from_env=True,
        )

    def _forget_old_versions(self, repository: icechunk.Repository) -> None:
        recent = list(islice(repository.ancestry(branch=BRANCH), 3 * _KEPT_VERSIONS))
        if len(recent) == 3 * _KEPT_VERSIONS:
            before = recent[_KEPT_VERSIONS].written_at - (_SHARED_GRACE if self.in_s3 else dt.timedelta(0))
            repository.expire_snapshots(before)
            repository.garbage_collect(before)
