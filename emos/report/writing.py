"""Values as JSON, and tables as CSV."""

import dataclasses
import datetime as dt
import json
import math
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow


def plain(value: Any) -> Any:
    """JSON's own types. A missing or infinite number becomes null."""
    if isinstance(value, dict):
        return {str(name): plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, np.generic):
        return plain(value.item())
    if isinstance(value, dt.date):
        return None if value is pd.NaT else value.isoformat()
    if dataclasses.is_dataclass(value):
        return plain(vars(value))
    return str(value) if isinstance(value, Path) else value


def to_json(value: Any) -> str:
    return json.dumps(plain(value), indent=1, allow_nan=False)


def to_csv(table: pd.DataFrame) -> str:
    """Full precision, empty open ends, and no text that a spreadsheet would run as a formula."""
    table = table.copy()
    for name, column in table.items():
        if isinstance(column.dtype, pd.DatetimeTZDtype):
            position, times = pd.factorize(column)
            written = times.astype(str).str.replace(" ", "T").str.replace("+00:00", "Z")
            table[name] = pd.Categorical.from_codes(position, written)
        elif name in ("low", "high"):
            table[name] = column.astype(float).replace([-np.inf, np.inf], np.nan).astype("Int64")
        elif column.dtype == float:
            # Arrow writes the same shortest digits several times faster than pandas does.
            table[name] = pd.array(pyarrow.array(column).cast(pyarrow.string()), "str")
        elif pd.api.types.infer_dtype(column) == "string":
            table[name] = column.str.replace(r"^([=+\-@\t\r])", r"'\1", regex=True)
    text: str = table.to_csv(index=False, lineterminator="\n")
    return text
