"""The user's fills, in tests."""

import numpy as np
import pandas as pd

from emos.core.records import FILL
from emos.report.writing import plain


def fills_table(rows, **shared):
    """From trades as the ticket gives them, in JSON or not."""
    table = pd.DataFrame([{"target": "tmax", "fee": np.nan} | row | shared for row in rows], columns=list(FILL))
    return table.astype(FILL).fillna({"low": -np.inf, "high": np.inf})


def import_fills(emos, folder, rows, **shared):
    """With all of the ticket's columns, as its user would."""
    pd.DataFrame(plain([row | shared for row in rows])).to_csv(folder / "fills.csv", index=False)
    outcome = emos("import", folder / "fills.csv")
    assert outcome.code == 0, outcome.err
