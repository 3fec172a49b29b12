"""Reading a file that holds one table."""

import datetime as dt
from pathlib import Path

from emos.core.stations import Stations
from ingest.files.given import Given
from ingest.files.tables import Parsed, parse_tables


def parse_table(
    path: Path,
    stations: Stations,
    table: str | None = None,
    day_first: bool | None = None,
    *,
    unit: str | None = None,
    station: str | None = None,
    now: dt.datetime | None = None,
) -> Parsed:
    """`parse_tables` for a file that holds one table."""
    (parsed,) = parse_tables(path, stations, Given(table, day_first, unit, station), now)
    return parsed
