"""The user's fills, in tests."""

import numpy as np
import pandas as pd

from emos.core.records import FILL
from ingest.store import Store, schema


def fills_table(rows, **shared):
    """From trades as the ticket gives them, in JSON or not."""
    table = pd.DataFrame([{"target": "tmax", "fee": np.nan} | row | shared for row in rows], columns=list(FILL))
    return table.astype(FILL).fillna({"low": -np.inf, "high": np.inf})


def import_fills(folder, rows, **shared):
    table = fills_table(rows, **shared).assign(repeat=0)
    Store(folder / "store").write("Import", lambda change: change.upsert(schema.FILLS, table))
