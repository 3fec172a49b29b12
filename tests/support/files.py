"""Reading a file that holds one table."""

from ingest.files.given import Given
from ingest.files.tables import parse_tables


def parse_table(path, stations, table=None, day_first=None, *, unit=None, station=None, now=None):
    (parsed,) = parse_tables(path, stations, Given(table, day_first, unit, station), now)
    return parsed
