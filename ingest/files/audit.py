"""The table that `emos audit` reads."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from emos.arrays import Array
from emos.errors import InputError
from emos.scoring.audit import CONSTITUENT
from ingest.files import cells
from ingest.files.dates import Calendar
from ingest.files.sheet import Sheet, read_sheet

_REQUIRED = ("predicted_prob", "outcome")
_KNOWN = (*_REQUIRED, "date", "event", "market_prob")
_CONSTITUENT_NAME = re.compile(r"(p|prob|constituent)_?\d+|(p|prob|constituent)_\w+|\w+_prob(_\w+)?")
_YES, _NO = ("1", "true", "yes", "y", "t", "won", "win"), ("0", "false", "no", "n", "f", "lost", "loss")
_SUM_TOLERANCE = 0.05


def parse_audit(path: Path, day_first: bool | None = None) -> tuple[pd.DataFrame, int]:
    """The rows that have a forecast and an outcome, and the number left out for lacking one."""
    whole = read_sheet(path, _KNOWN, also=lambda name: bool(_CONSTITUENT_NAME.fullmatch(name)))
    if missing := [name for name in _REQUIRED if name not in whole.cells]:
        raise InputError(f"{path} lacks the column {', '.join(missing)}. An audit needs predicted_prob and outcome.")
    table = pd.DataFrame(
        {
            name if name in _KNOWN else CONSTITUENT + name: whole.parsed(name, cells.probabilities)
            for name in whole.cells
            if name not in ("outcome", "date", "event")
        }
    ).assign(outcome=whole.parsed("outcome", _outcomes))
    if "date" in whole.cells:
        table["date"] = whole.parsed("date", Calendar.of(whole, ["date"], day_first).dates_of_any_time)
    usable = table[list(_REQUIRED)].notna().all(axis=1)
    if "event" in whole.cells:
        whole.check((whole.cells["event"] == "").to_numpy(), "event is empty")
        table["event"] = whole.cells["event"].str.lower().to_numpy()
        event = table.groupby(list({"date", "event"} & set(table))).ngroup()
        usable = usable.groupby(event).transform("all")
        _check_events(whole.where(usable.to_numpy()), table[usable], event[usable])
    if not usable.any():
        raise InputError(f"{path} has no row with both a predicted_prob and an outcome.")
    # Where each event has one row, the column only names the questions.
    if "event" in table and not event.duplicated().any():
        del table["event"]
    return table[usable].reset_index(drop=True), int((~usable).sum())


def _check_events(sheet: Sheet, table: pd.DataFrame, event: pd.Series) -> None:
    if event.duplicated().any():
        totals = table[list(_REQUIRED)].groupby(event).transform("sum")
        hint = "Give every class of an event, or remove the event column"
        sheet.check((totals["outcome"] != 1).to_numpy(), f"its event does not have exactly one winner. {hint}")
        off = ((totals["predicted_prob"] - 1).abs() > _SUM_TOLERANCE).to_numpy()
        sheet.check(off, f"its event's probabilities do not sum to 1. {hint}")


def _outcomes(texts: pd.Index) -> Array:
    words = texts.str.lower().str.replace(r"([.,]0*)$", "", regex=True)
    cells.require(texts, words.isin(_YES + _NO) | cells.is_missing(texts), "is not 1 or 0, yes or no, true or false")
    return np.where(cells.is_missing(texts), np.nan, words.isin(_YES))
