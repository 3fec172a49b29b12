"""The table that `emos audit` reads."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from emos.core.arrays import Array
from emos.core.errors import InputError
from emos.evaluation.audit import CONSTITUENT
from ingest.files import cells
from ingest.files.account import NO_VALUE, Account
from ingest.files.dates import Calendar
from ingest.files.formats import read_sheets
from ingest.files.given import renamings, with_names
from ingest.files.sheet import Sheet

_REQUIRED = ("predicted_prob", "outcome")
_KNOWN = (*_REQUIRED, "date", "event", "market_prob")
_CONSTITUENT_NAME = re.compile(r"(p|prob|constituent)_?\d+|(p|prob|constituent)_\w+|\w+_prob(_\w+)?")
_SUM_TOLERANCE = 0.05
UNFINISHED_EVENT = "in an event that lacks a value"


def parse_audit(
    path: Path, day_first: bool | None = None, columns: Sequence[str] = (), chosen_sheet: str | None = None
) -> tuple[pd.DataFrame, Account]:
    """The rows that have a forecast and an outcome, and what became of the others."""
    sheet = _sheet(path, columns, chosen_sheet)
    if missing := [name for name in _REQUIRED if name not in sheet.cells]:
        raise InputError(
            f"{sheet.origin} lacks the column {', '.join(missing)}. An audit needs predicted_prob and outcome. "
            f"If it has another name, pass --column {missing[0]}=THEIRS."
        )
    used = [name for name in sheet.cells if _is_read(name)]
    table = pd.DataFrame(
        {
            name if name in _KNOWN else CONSTITUENT + name: sheet.parsed(name, cells.probabilities)
            for name in used
            if name not in ("outcome", "date", "event")
        },
        sheet.cells.index,
    ).assign(outcome=sheet.parsed("outcome", _outcomes))
    if "date" in used:
        table["date"] = sheet.parsed("date", Calendar.of(sheet, ["date"], day_first).dates_of_any_time)
    if "event" in used:
        sheet.check((sheet.cells["event"] == "").to_numpy(), "event is empty")
        table["event"] = sheet.parsed("event", lambda texts: np.asarray(texts.str.lower(), object))
    lacking = table[list(_REQUIRED)].isna().any(axis=1)
    sheet = sheet.without(lacking.to_numpy(), NO_VALUE)
    if "event" in used:
        event = table.groupby(list({"date", "event"} & set(table))).ngroup()
        sheet = sheet.without(event[~lacking].isin(event[lacking]).to_numpy(), UNFINISHED_EVENT)
        _check_events(sheet, table.loc[sheet.cells.index], event.loc[sheet.cells.index])
        table["question"] = table["event"]
        # Where each event has one row, the column only names the questions.
        if not event.duplicated().any():
            del table["event"]
    if sheet.cells.empty:
        raise InputError(f"{path} has no row with both a predicted_prob and an outcome.")
    return table.loc[sheet.cells.index].reset_index(drop=True), sheet.account(used)


def _sheet(path: Path, columns: Sequence[str], chosen: str | None) -> Sheet:
    theirs = renamings(columns, _is_read, [*_KNOWN, "p_NAME"])
    sheets = read_sheets(path, [*_KNOWN, *theirs.values()], chosen, free_text=[theirs.get("event", "event")])
    if len(sheets) > 1:
        raise InputError(
            f"There are tables in {' and '.join(one.origin for one in sheets)}. Choose one with --sheet NAME."
        )
    return with_names(sheets, theirs)[0]


def _is_read(name: str) -> bool:
    return name in _KNOWN or bool(_CONSTITUENT_NAME.fullmatch(name))


def _check_events(sheet: Sheet, table: pd.DataFrame, event: pd.Series) -> None:
    if event.duplicated().any():
        totals = table[list(_REQUIRED)].groupby(event).transform("sum")
        hint = "Give every class of an event, or remove the event column"
        sheet.check((totals["outcome"] != 1).to_numpy(), f"its event does not have exactly one winner. {hint}")
        off = ((totals["predicted_prob"] - 1).abs() > _SUM_TOLERANCE).to_numpy()
        sheet.check(off, f"its event's probabilities do not sum to 1. {hint}")


def _outcomes(texts: pd.Index) -> Array:
    words = texts.str.lower().str.replace(r"([.,]0*)$", "", regex=True)
    cells.require(
        texts, words.isin(cells.YES + cells.NO) | cells.is_missing(texts), "is not 1 or 0, yes or no, true or false"
    )
    return np.where(cells.is_missing(texts), np.nan, words.isin(cells.YES))
