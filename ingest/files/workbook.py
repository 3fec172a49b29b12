"""An .xlsx workbook's sheets as CSV, so that every rule for text holds for them too."""

import csv
import datetime as dt
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from decimal import Decimal
from functools import cache
from pathlib import Path
from typing import Any

import openpyxl

from emos.core.errors import InputError
from ingest.files.packing import require_within
from ingest.files.sheet import MAX_COLUMNS, UNCALCULATED

MAX_WORKBOOK_BYTES = 200_000_000
# Empty cells count, for a single far-off cell would make millions of them.
MAX_WORKBOOK_CELLS = 20_000_000
_BOOK = "xl/workbook.xml"
_FORMULA = re.compile(rb"<(\w+:)?f[ >/]")
# A program that writes formulas without working them out sets this, and leaves 0 as their values.
_TO_BE_CALCULATED = re.compile(rb'fullCalcOnLoad="(1|true)"')
_LITERALS = r'"[^"]*"|\\.|\[[^]]*\]'


def worksheets_as_text(path: Path, chosen: str | None) -> tuple[dict[str, str], list[str]]:
    """The text of the `chosen` sheet or else of each visible one, and the names of the hidden ones."""
    try:
        with path.open("rb") as file, zipfile.ZipFile(file) as archive, warnings.catch_warnings():
            # openpyxl warns of each feature that it would lose in saving.
            warnings.simplefilter("ignore")
            return _texts(path, file, archive, chosen)
    except InputError:
        raise
    # openpyxl has no error of its own for damage, and lets through whatever its parsers raise.
    except Exception as error:
        raise InputError(f"{path} cannot be read as a workbook: {str(error)[:200]}. Save the table as CSV.") from error


def _texts(path: Path, file: Any, archive: zipfile.ZipFile, chosen: str | None) -> tuple[dict[str, str], list[str]]:
    if _BOOK not in archive.namelist():
        raise InputError(
            f"{path} is a zip archive, but no .xlsx workbook. Unpack it, or save the table as CSV or .xlsx."
        )
    require_within(path, sum(part.file_size for part in archive.infolist()), MAX_WORKBOOK_BYTES, "bytes")
    book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
    hidden = [one.title for one in book.worksheets if one.sheet_state != "visible"]
    titles = [one.title for one in book.worksheets]
    wanted = [title for title in titles if (title.lower() == chosen.lower() if chosen else title not in hidden)]
    if not wanted:
        raise InputError(f"{path} has no sheet {chosen or 'that is visible'}. Give --sheet one of {', '.join(titles)}.")

    parts = [name for name in archive.namelist() if name.startswith("xl/worksheets/")]
    has_formulas = any(_FORMULA.search(archive.read(name)) for name in parts)
    formulas = openpyxl.load_workbook(file, read_only=True, keep_links=False) if has_formulas else None
    zeros_are_blanks = bool(_TO_BE_CALCULATED.search(archive.read(_BOOK)))
    texts = {}
    for title in wanted:
        rows = _rows(book[title])
        if formulas is not None:
            rows = _with_formulas(rows, _rows(formulas[title]), zeros_are_blanks)
        texts[title] = _as_csv(f"{path}, sheet {title}", rows)
    return texts, [] if chosen else hidden


def _rows(worksheet: Any) -> Iterator[tuple[Any, ...]]:
    # The size that a file states for a sheet can be wrong, and would cut it short.
    worksheet.reset_dimensions()
    yield from worksheet.iter_rows()


def _with_formulas(
    values: Iterator[tuple[Any, ...]], formulas: Iterator[tuple[Any, ...]], zeros_are_blanks: bool
) -> Iterator[tuple[Any, ...]]:
    """A formula that was never worked out stays a formula, so that it passes for neither an empty cell nor 0."""

    def lacks_value(cell: Any) -> bool:
        return bool(cell.data_type == "n" and (cell.value is None or (zeros_are_blanks and cell.value == 0)))

    for row, written in zip(values, formulas, strict=True):
        yield tuple(
            formula if formula.data_type == "f" and lacks_value(cell) else cell
            for cell, formula in zip(row, written, strict=True)
        )


def _as_csv(origin: str, rows: Iterator[tuple[Any, ...]]) -> str:
    lines, width, filled, seen = [], 0, 0, 0
    for row in rows:
        line = [_text(cell) for cell in row]
        while line and not line[-1]:
            line.pop()
        lines.append(line)
        width, filled, seen = max(width, len(line)), len(lines) if line else filled, seen + len(row) + 1
        require_within(origin, width, MAX_COLUMNS, "columns")
        require_within(origin, max(seen, filled * width), MAX_WORKBOOK_CELLS, "cells")
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(line + [""] * (width - len(line)) for line in lines[:filled])
    return text.getvalue()


def _text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if cell.data_type == "f":
        return UNCALCULATED
    if isinstance(value, str):
        return " ".join(value.splitlines())
    shown = _symbols(cell.number_format)
    if isinstance(value, dt.datetime) and value.time() == dt.time(0) and "h" not in shown:
        return str(value.date())
    if cell.data_type == "n" and "%" in shown:
        return f"{Decimal(str(value)).scaleb(2):f}%"
    return str(value)


@cache
def _symbols(number_format: str) -> str:
    return re.sub(_LITERALS, "", number_format).lower()
