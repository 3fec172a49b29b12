"""Telling which of the public tables a file holds."""

import re
from collections.abc import Sequence

import numpy as np

from emos.core.errors import InputError
from ingest.files.cells import NO
from ingest.files.dates import Calendar
from ingest.files.readings import MODELS
from ingest.files.sheet import CellError, Sheet

_REQUIRED = {
    "forecasts": ("station", "date", "source", "available_at", "tmax", "unit"),
    "observations": ("station", "date", "tmax", "unit"),
    "prices": ("venue", "station", "date", "low", "high", "unit", "time", "price"),
    "results": ("venue", "station", "date", "low", "high", "unit"),
    "fills": ("venue", "station", "date", "low", "high", "unit", "side", "shares", "price", "time"),
    "predictors": ("station", "date", "predictor", "available_at", "value"),
    "reports": ("station", "time", "raw"),
}
_OPTIONAL = {
    "forecasts": ("tmin", "member", "init_time"),
    "observations": ("tmin", "truth"),
    "prices": ("target", "bid", "ask"),
    "results": ("target",),
    "fills": ("target", "fee", "action"),
    "reports": ("available_at",),
}
COLUMNS = {table: {*_REQUIRED[table], *_OPTIONAL.get(table, ())} for table in _REQUIRED}
NAMES = list(dict.fromkeys(name for names in (*_REQUIRED.values(), *_OPTIONAL.values()) for name in names))
# Each of these tables has all the columns of a smaller one, and must not be taken for it.
_LARGER = {"observations": "forecasts", "results": "prices"}
_OPTIONS = {"station": "--station", "unit": "--unit"}
_WIDE = " If each model has a column, name each with --model COLUMN."

# Words in the name of a further column that suggest another kind of table.
_FORECAST_WORDS = (
    r"models?|(forecast|predict|issue|initiali[sz]|lead)[a-z]*|fcst|init|run|cycle|horizon|ensemble|members?"
)
_PRICE_WORDS = r"prices?|prob[a-z]*|odds|mid[a-z]*|bid|ask|^last$|quote"
_SIZE_WORDS = r"shares|contracts|quantity|qty|stake|filled"
_SIDE_WORDS = r"side|action|^direction$"
_DOUBTS = {
    "observations": {"forecasts": _FORECAST_WORDS},
    "results": {"prices": _PRICE_WORDS, "forecasts": _FORECAST_WORDS, "fills": f"{_SIZE_WORDS}|{_SIDE_WORDS}"},
    "prices": {"fills": _SIZE_WORDS},
}
_MODEL_NAMES = rf"({MODELS}|forecast)([^a-z].*)?"
_LONGEST_LEAD_DAYS = 16
_SAMPLED_ROWS = 100


def recognise(sheet: Sheet, chosen: str | None, wide: bool) -> str:
    """A `wide` table has a column for each model, in place of `source` and `tmax`."""
    # A low serves wherever a high is asked for.
    present = {*sheet.cells, *["tmax"] * ("tmin" in sheet.cells)}
    if wide:
        present, chosen = present | {"source", "tmax"}, chosen or "forecasts"
    if chosen is not None and chosen not in _REQUIRED:
        raise InputError(f"Unknown table {chosen!r}. Choose from {', '.join(_REQUIRED)}.")
    table = chosen or max(
        _REQUIRED,
        key=lambda name: (
            present >= set(_REQUIRED[name]),
            len(present & set(_REQUIRED[name])) - len(set(_REQUIRED[name]) - present),
        ),
    )
    if not chosen and table in ("prices", "results") and present >= {"side", "shares"}:
        table = "fills"
    if missing := [name for name in _REQUIRED[table] if name not in present]:
        options = " and ".join(_OPTIONS[name] for name in missing if name in _OPTIONS)
        raise InputError(
            f"{sheet.origin} lacks the column {_listed(missing)}. A table of {table} has {_listed(_REQUIRED[table])}."
            + (f" Use {options} for what all its rows share." if options else "")
            + " If one has another name, pass --column NAME=THEIRS."
            + _WIDE * (table in ("forecasts", "observations") and "tmax" in missing)
        )
    if wide and table != "forecasts":
        raise InputError(f"{sheet.origin} has a column for each model, so it holds forecasts, not {table}.")
    further = [name for name in sheet.cells if name not in COLUMNS[table]]
    if table == "prices":
        _refuse_fills(sheet, further)
    if not chosen:
        _refuse_larger(sheet, table)
        _refuse_doubt(sheet, table, further)
    return table


def _listed(columns: Sequence[str]) -> str:
    return ", ".join(columns).replace("tmax", "tmax or tmin")


def _refuse_fills(sheet: Sheet, further: list[str]) -> None:
    """A price is that of Yes. A No's, or what one trader paid, is never the market's forecast."""
    for side in _containing(further, _SIDE_WORDS):
        sides = sheet.texts(side).str.lower()
        if _containing(further, _SIZE_WORDS) or sides.str.contains(r"(?:^|[^a-z])(?:no|n|buy|sell)(?:[^a-z]|$)").any():
            raise InputError(
                f"{sheet.origin} has the column {sheet.headings[side]}, so it holds fills or the prices of both sides. "
                "A table of prices has only the market's price of Yes, and no such column. "
                f"A table of fills has {_listed(_REQUIRED['fills'])}."
            )


def _refuse_larger(sheet: Sheet, table: str) -> None:
    larger = _LARGER.get(table)
    if larger and (signs := set(sheet.cells) & (COLUMNS[larger] - COLUMNS[table])):
        lacking = [name for name in _REQUIRED[larger] if name not in {*sheet.cells, *_REQUIRED[table]}]
        raise InputError(
            f"{sheet.origin} has {', '.join(sorted(signs))} like a table of {larger}, but no {', '.join(lacking)}. "
            f"Add that, or pass --table {table} if it holds {table}." + _WIDE * ("source" in lacking)
        )


def _refuse_doubt(sheet: Sheet, table: str, further: list[str]) -> None:
    signs = {other: _containing(further, words) for other, words in _DOUBTS.get(table, {}).items()}
    if table == "observations":
        signs["forecasts"] += [name for name in further if _names_models(sheet, name) or _precedes_date(sheet, name)]
    elif table in ("prices", "results"):
        words = "outcome|token" if table == "prices" else "outcome|won|winner|result|paid"
        other = "prices of No" if table == "prices" else "bins that did not pay"
        noes = ("no",) if table == "prices" else NO
        signs[other] = [name for name in _containing(further, words) if sheet.texts(name).str.lower().isin(noes).any()]
    for other, names in signs.items():
        if names:
            headings = ", ".join(sheet.headings[name] for name in dict.fromkeys(names))
            needed = f" A table of {other} has {_listed(_REQUIRED[other])}." if other in _REQUIRED else ""
            raise InputError(
                f"{sheet.origin} leaves doubt: it has the columns of {table}, but also {headings}, as if it held "
                f"{other}.{needed} If it does hold {table}, pass --table {table}."
            )


def _containing(names: list[str], words: str) -> list[str]:
    return [name for name in names if re.search(f"(^|_)({words})(_|$)", name)]


def _names_models(sheet: Sheet, column: str) -> bool:
    texts = sheet.texts(column)
    return bool(len(texts) and texts.str.fullmatch(_MODEL_NAMES, case=False).all())


def _precedes_date(sheet: Sheet, column: str) -> bool:
    """Whatever a column is called, a value that is stamped before its day was no observation."""
    first = sheet.cells[[column, "date"]].head(_SAMPLED_ROWS).astype(str)
    first = first[first[column].str.match(r"[0-9]+[-/.][0-9]+[-/.][0-9]")]
    if first.empty:
        return False
    try:
        calendar = Calendar.of(sheet, ["date"], None)
        stamps, dates = (calendar.dates_of_any_time(first[name]) for name in (column, "date"))
    except CellError:
        return False
    # A station's opening date also comes first, but by more than any forecast's lead.
    days = (dates - stamps) / np.timedelta64(1, "D")
    return bool(((days > 0) & (days <= _LONGEST_LEAD_DAYS)).mean() > 0.5)
