"""Where a user's things are: the store, their stations and settings, and their reports."""

import datetime as dt
import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

import platformdirs

from emos.core.clock import utc_now
from emos.core.errors import InputError
from emos.core.stations import Station, Stations, load_stations

if TYPE_CHECKING:
    from ingest.settings import Settings
    from ingest.store import Store

log = logging.getLogger(__name__)

_CHECKOUT = Path(__file__).parents[1]


@dataclass(frozen=True)
class DataFolder:
    """With a store in object storage, the files that people open stay in the default folder."""

    folder: Path
    store_location: str

    @classmethod
    def at(cls, data: str | os.PathLike[str] | None = None) -> Self:
        if not isinstance(data, str | os.PathLike | None):
            raise InputError(f"data must be a folder or an s3:// address, not {data!r}.")
        data = os.fspath(data or "") or os.environ.get("EMOS_DATA")
        if data and data.startswith("s3://"):
            return cls(default_folder(), data)
        if data and "://" in data:
            raise InputError(f"--data takes a folder or an s3:// address, not {data}.")
        folder = Path(data).expanduser().resolve() if data else default_folder()
        if folder.is_file():
            raise InputError(f"--data takes a folder, but {folder} is a file.")
        return cls(folder, str(folder / "store"))

    @property
    def address(self) -> str:
        """What `--data` must be to come back here."""
        return self.store_location if self.store_location.startswith("s3://") else str(self.folder)

    @cached_property
    def stations(self) -> Stations:
        return load_stations(self.folder / "stations.yaml")

    @property
    def store(self) -> "Store":
        from ingest.store import Store

        return Store(self.store_location, self.folder / "store.lock")

    @property
    def settings(self) -> "Settings":
        from ingest.settings import load_settings

        return load_settings(self.folder / "settings.yaml")

    def fetched_stations(
        self, names: Sequence[str] = (), venues: Sequence[str] = (), since: dt.date | None = None
    ) -> list[Station]:
        """Those named; or those marked `fetch`; or, where a venue has none of those, all of its own.

        The name `all` stands for every station whose market has not ended before `since`, by default today.
        """
        named = [name for name in names if name.strip().lower() != "all"]
        if named != list(names):
            first, at = since or utc_now().date(), {venue.strip().lower() for venue in venues}
            listed = [
                one.icao
                for one in self.stations.values()
                if any(market.lasts_until(first) for venue, market in one.markets.items() if not at or venue in at)
            ]
            log.info(f"`all` is {len(listed)} stations. Each fetch states its requests and size before it begins.")
            return self.stations.select([*listed, *named], venues)
        chosen = self.stations.select(names, venues)
        if names:
            return chosen
        if not venues and not any(station.fetch for station in chosen):
            raise InputError("No station has `fetch: true` in stations.yaml. Mark one, or name it with --station.")
        return [station for station in chosen if station.fetch] or chosen

    @property
    def reports(self) -> Path:
        return self.folder / "reports"


def default_folder() -> Path:
    in_checkout = (_CHECKOUT / "pyproject.toml").exists() and (_CHECKOUT / "stations.yaml").exists()
    return _CHECKOUT / "data" if in_checkout else platformdirs.user_data_path("emos", appauthor=False)
