"""The store's layout. Changing what an existing table means needs a new version and a migration.

Each table is a Zarr group of equally long arrays along `row`. Tables may be added freely.
"""

from dataclasses import dataclass

from emos.records import BIN, COLUMNS, EVENT, LABEL, NUMBER, RUN

FORMAT_VERSION = 1

# Free text, where a LABEL is one of a few names and is stored as a code.
TEXT = "object"


@dataclass(frozen=True)
class Table:
    """Rows are unique by `key`. Reads skip the blocks whose `ordered_by` is out of range."""

    name: str
    columns: dict[str, str]
    key: tuple[str, ...]
    ordered_by: str = "date"
    append_only: bool = False


FORECASTS = Table("forecasts", COLUMNS["forecasts"] | {"imported": "bool"}, (*RUN, "imported"))
MEMBERS = Table("members", RUN | {"member": LABEL, "tmax_c": NUMBER}, (*RUN, "member"))
OBSERVATIONS = Table("observations", COLUMNS["observations"], ("station", "date", "basis"))
PRICES = Table("prices", COLUMNS["prices"], (*BIN, "time"))
RESULTS = Table("results", COLUMNS["results"], tuple(EVENT))
REPORTS = Table("reports", COLUMNS["reports"] | {"feed": LABEL, "raw": TEXT}, ("station", "time"), "time")

TABLES = {table.name: table for table in globals().copy().values() if isinstance(table, Table)}
