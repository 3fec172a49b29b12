"""A table written as lines of text, with whatever separator, titles and comments it has."""

import csv
import io
import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from emos.core.arrays import Array
from emos.core.errors import InputError
from ingest.files.packing import require_within
from ingest.files.sheet import MAX_CELLS, MAX_COLUMNS, MAX_ROWS, Sheet, column_name, named_columns, rows_where, trimmed

MAX_LINE_BYTES = 100_000
_HEADER_LINES = 100
_SAMPLED_ROWS = 2_000
_DELIMITERS = ",;\t|"
# A spreadsheet's #N/A or #DIV/0! is a cell's value.
_COMMENT = r"#(?!N/A$|[A-Z/0]+[!?]$)"


def text_sheet(origin: str, text: str, known: Collection[str], free_text: Collection[str]) -> Sheet:
    require_within(origin, text.count("\n"), MAX_ROWS, "rows")
    written, header, delimiter, start = _header(origin, text, known)
    if not set(map(column_name, written)) & set(known):
        raise InputError(f"{origin} has no header row that names columns such as {', '.join(list(known)[:4])}.")
    require_within(origin, len(written), MAX_COLUMNS, "columns")
    require_within(origin, len(written) * text.count("\n"), MAX_CELLS, "cells")
    headings = named_columns(origin, written, known)
    names = list(headings)

    raw = _split(origin, text[start:], delimiter, len(names), header)
    if '"' in text:
        _refuse_swallowed_rows(Sheet(origin, raw), delimiter, len(set(names) & set(known)))
    cells = pd.DataFrame({place: trimmed(raw[place].cat.categories, raw[place].cat.codes.to_numpy()) for place in raw})
    cells = cells.set_axis(raw.index).rename(columns=dict(enumerate(names)))
    padded = frozenset(name for place, name in enumerate(names) if raw[place].cat.categories.str.startswith(" ").any())
    sheet = Sheet(
        origin, cells, not_read={"above the header": header} if header else {}, padded=padded
    ).without_blanks()
    sheet = sheet.without(_comments(sheet.cells, known, free_text), "commented out")
    sheet = sheet.without(_headers_again(sheet, written, known), "repeating the header")
    sheet.check(
        (sheet.cells.iloc[:, len(names) :] != "").any(axis=1).to_numpy(),
        "it has more cells than the header. If a number has a decimal comma, put it in quotes",
    )
    # A separator at the end of each line makes a column with neither a heading nor a value.
    kept = [name for name, heading in zip(names, written, strict=True) if heading.strip() or len(sheet.texts(name))]
    return replace(sheet, cells=sheet.cells[kept], headings={name: headings[name] for name in kept})


def columns_named(origin: str, text: str, known: Collection[str]) -> int:
    """How many of the `known` columns its header has."""
    return len(set(map(column_name, _header(origin, text, known)[0])) & set(known))


def _header(origin: str, text: str, known: Collection[str]) -> tuple[list[str], int, str, int]:
    """The headings, the number of lines above them, their delimiter, and where the next line begins."""
    top = text[: _HEADER_LINES * MAX_LINE_BYTES].split("\n", _HEADER_LINES)[:_HEADER_LINES]
    require_within(origin, max(map(len, top)), MAX_LINE_BYTES, "characters in a line")
    candidates = [
        (next(csv.reader([line], delimiter=delimiter), []), number, delimiter)
        for number, line in enumerate(top)
        for delimiter in _DELIMITERS
    ]
    written, header, delimiter = max(candidates, key=lambda one: len(set(map(column_name, one[0])) & set(known)))
    return written, header, delimiter, sum(len(line) + 1 for line in top[: header + 1])


def _split(origin: str, body: str, delimiter: str, columns: int, header: int) -> pd.DataFrame:
    # Spare columns catch rows that are longer than the header, and a first row that fills them
    # all keeps pandas from taking a long row's first cells for an index.
    width = columns + 4
    content = (delimiter * (width - 1) + "\n" + body).encode()

    def read(kinds: object, rows: int | None = None) -> pd.DataFrame:
        return pd.read_csv(
            io.BytesIO(content),
            sep=delimiter,
            names=range(width),
            dtype=kinds,
            nrows=rows,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=delimiter != "\t",
        )

    try:
        # pandas sorts the categories that it reads, which is slow where few texts repeat, as in times.
        varied = read(object, _SAMPLED_ROWS).nunique() > _SAMPLED_ROWS / 2
        cells = read({place: str if is_varied else "category" for place, is_varied in varied.items()})
    except pd.errors.ParserError as error:
        found = re.search(r"(line|row) (\d+)", str(error))
        where = f", row {int(found[2]) + header + (found[1] == 'row')}" if found else ""
        raise InputError(
            f"{origin}{where}: a quotation mark is never closed, or the row has too many cells."
        ) from error
    for place in varied.index[varied]:
        cells[place] = pd.Categorical.from_codes(*pd.factorize(cells[place]), validate=False)
    return cells.set_axis(cells.index + header + 1).iloc[1:]


def _refuse_swallowed_rows(sheet: Sheet, delimiter: str, columns: int) -> None:
    """Two stray quotation marks make one cell of all between them. A note of several lines holds no row."""
    edge = f"[{re.escape(delimiter)}\n]"

    def holds_a_row(texts: pd.Index) -> Array:
        found = np.array(texts.str.contains("\n", regex=False))
        cells = texts[found]
        has_a_number = cells.str.contains(f"(?:^|{edge}) *[-−+.$]?[0-9][^ ]* *(?:{edge}|$)")
        found[found] = has_a_number & (cells.str.count(re.escape(delimiter)) >= columns - 1)
        return found

    for name in sheet.cells:
        sheet.check(
            rows_where(sheet.cells[name], holds_a_row),
            "a quotation mark opens a cell that takes in the rows below. Remove it, or write it twice within quotes",
        )


def _comments(cells: pd.DataFrame, known: Collection[str], free_text: Collection[str]) -> Array:
    """Where the first cell may be any text, as in `#1 seed`, a row with a number in its place is data."""
    first = cells.columns[0]
    marked = rows_where(cells[first], lambda texts: texts.str.match(_COMMENT))
    if marked.any() and (first in free_text or first not in known):
        for name in cells.columns[1:].intersection(list(known)):
            marked &= ~rows_where(cells[name], lambda texts: texts.str.fullmatch(r"[-−+.$]?[0-9][^ ]*( ?%)?"))
    return marked


def _headers_again(sheet: Sheet, header: list[str], known: Collection[str]) -> Array:
    """Files that were joined repeat their header. Under a different one, the columns would be misread."""
    names = [column_name(heading) for heading in header]
    again = np.ones(len(sheet.cells), bool)
    for position in [position for position, name in enumerate(names) if name in known][:2]:
        again &= rows_where(sheet.cells.iloc[:, position], lambda texts: _among(texts, known))
    for cells in sheet.cells[again].drop_duplicates().itertuples():
        if [column_name(cell) for cell in cells[1 : len(names) + 1]] != names:
            sheet.refuse(sheet.cells.index == cells[0], "it is a second header, unlike the first. Split the file there")
    return again


def _among(texts: pd.Index, known: Collection[str]) -> Array:
    found = np.array(texts.str.contains("[A-Za-z]{3}"))
    found[found] = [column_name(text) in known for text in texts[found]]
    return found
