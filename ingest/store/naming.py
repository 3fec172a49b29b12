"""An imported series that bears a fetched one's name stays its own, under that name with a suffix."""

from collections.abc import Collection
from dataclasses import dataclass

import pandas as pd

from ingest.store import schema
from ingest.store.snapshot import Snapshot

IMPORTED_SUFFIX = "-imported"


@dataclass(frozen=True)
class Named:
    """A table whose series come from feeds and from imports. `imported` is the column that is not 0 for an import."""

    table: schema.Table
    name: str
    imported: str

    def series_in(self, rows: pd.DataFrame) -> set[tuple[str, bool]]:
        """Each name, with whether it was imported."""
        distinct = rows[[self.name, self.imported]].drop_duplicates()
        return {(name, bool(imported)) for name, imported in distinct.itertuples(index=False)}

    def stored_series(self, snapshot: Snapshot) -> set[tuple[str, bool]]:
        columns = [self.name, self.imported]
        return self.series_in(snapshot.read(self.table, columns, reduce=pd.DataFrame.drop_duplicates))

    def is_imported(self, rows: pd.DataFrame) -> pd.Series:
        """Rows without the column that tells, as members are, were imported."""
        return pd.Series(rows.get(self.imported, True), rows.index).astype(bool)

    def shown_as(self, fetched_names: Collection[str], rows: pd.DataFrame) -> pd.Series:
        names = rows[self.name].astype(str)
        clashes = self.is_imported(rows) & names.isin(fetched_names)
        return names.mask(clashes, names[clashes] + IMPORTED_SUFFIX)


SOURCES = Named(schema.FORECASTS, "source", "imported")
PREDICTORS = Named(schema.PREDICTORS, "predictor", schema.IMPORT_NUMBER)
NAMED = {one.table.name: one for one in (SOURCES, PREDICTORS)}


def names_of(series: Collection[tuple[str, bool]], *, imported: bool) -> set[str]:
    return {name for name, was_imported in series if was_imported == imported}
