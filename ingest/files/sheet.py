"""A CSV or Parquet file as named columns of cells, however it was saved."""

import csv
import io
import json
import re
import zlib
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NoReturn

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.parquet

from emos.core.arrays import Array
from emos.core.errors import InputError
from ingest.files.account import Account
from ingest.files.packing import MAX_BYTES, require_within, unpacked

MAX_ROWS = 10_000_000
MAX_LINE_BYTES = 100_000
MAX_CELLS = 150_000_000
MAX_COLUMNS = 1_000
_HEADER_LINES = 100
_DELIMITERS = ",;\t|"
_OTHER_FORMATS = {b"PK\x03\x04": "a workbook or a zip archive", b"\xd0\xcf\x11\xe0": "a workbook"}
# A spreadsheet's #N/A or #DIV/0! is a cell's value.
_COMMENT = r"#(?!N/A$|[A-Z/0]+[!?]$)"
_MAX_SHOWN_CHARACTERS = 60
# Windows leaves it at the end of files that were joined with `copy`.
_DOS_END_OF_FILE = "\x1a"


@dataclass(frozen=True)
class Sheet:
    """`cells` holds trimmed text as categoricals, indexed by the row number that the user sees.

    `headings` has each column's name as the file spells it, and `not_read` counts the rows that are gone.
    """

    path: Path
    cells: pd.DataFrame
    headings: dict[str, str] = field(default_factory=dict)
    not_read: dict[str, int] = field(default_factory=dict)

    def parsed(self, column: str, parse: Callable[[pd.Index], Array]) -> Array:
        """Parse each distinct text of a column once. `parse` raises `CellError` for a bad one."""
        values, codes = self._distinct(column, parse)
        return np.asarray(values[codes])

    def labels(self, column: str, parse: Callable[[pd.Index], Array]) -> pd.Categorical:
        """`parsed` for names, which are held once each."""
        values, codes = self._distinct(column, parse)
        merged, names = pd.factorize(values, sort=True)
        return pd.Categorical.from_codes(merged[codes], pd.Index(names, dtype=str), validate=False)

    def same(self, text: str) -> pd.Categorical:
        """A column with this text in every row."""
        return pd.Categorical.from_codes(np.zeros(len(self.cells), "int8"), [text])

    def matches(self, column: str, pattern: str) -> Array:
        """The rows whose whole cell fits the pattern, in any letter case."""
        return _each(self.cells[column], lambda texts: texts.str.fullmatch(pattern, case=False))

    def check(self, wrong: Array, cause: str) -> None:
        if wrong.any():
            self.refuse(wrong, cause)

    def refuse(self, wrong: Array, cause: str) -> NoReturn:
        raise InputError(f"{self.path}, row {self.cells.index[wrong.argmax()]}: {cause}.")

    def without(self, unwanted: Array, reason: str) -> "Sheet":
        """The only way for a row to go, so that none goes uncounted."""
        if not unwanted.any():
            return self
        count = self.not_read.get(reason, 0) + int(unwanted.sum())
        return replace(self, cells=self.cells[~unwanted], not_read=self.not_read | {reason: count})

    def texts(self, column: str) -> pd.Index:
        """The distinct texts of a column, apart from the empty one."""
        texts = self.cells[column].cat.remove_unused_categories().cat.categories
        return texts[texts != ""]

    def account(self, used: Collection[str]) -> Account:
        ignored = [heading for name, heading in self.headings.items() if name not in used]
        return Account(str(self.path), len(self.cells), self.not_read, ignored)

    def _distinct(self, column: str, parse: Callable[[pd.Index], Array]) -> tuple[Array, Array]:
        cells = self.cells[column].array
        used = np.bincount(cells.codes, minlength=len(cells.categories)) > 0
        try:
            return parse(cells.categories[used]), (np.cumsum(used, dtype="int32") - 1)[cells.codes]
        except CellError as error:
            self.refuse(
                np.asarray(cells == error.text), f"{column} {error.text[:_MAX_SHOWN_CHARACTERS]!r} {error.cause}"
            )


class CellError(Exception):
    def __init__(self, text: str, cause: str) -> None:
        self.text, self.cause = text, cause


def read_sheet(path: Path, known: Collection[str], *, free_text: Collection[str] = ()) -> Sheet:
    """The header is the line that names most of the `known` columns. Those in `free_text` may begin with #."""
    try:
        with path.open("rb") as file:
            magic = file.read(4)
        if magic in _OTHER_FORMATS:
            raise InputError(f"{path} is {_OTHER_FORMATS[magic]}. Save the table as CSV or Parquet.")
        return _parquet_sheet(path, known) if magic == b"PAR1" else _text_sheet(path, known, free_text)
    except (OSError, EOFError, zlib.error, pyarrow.ArrowException) as error:
        raise InputError(f"{path} cannot be read: {getattr(error, 'strerror', None) or error}.") from error


def column_name(text: str) -> str:
    words = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", "_", text)
    return re.sub(r"[\W_]+", "_", words.lower()).strip("_")


def _named(path: Path, headings: list[str], known: Collection[str]) -> dict[str, str]:
    """Each column's name, with its heading. One with no name of its own goes by its position."""
    names = [column_name(heading) for heading in headings]
    if twice := [name for name, count in Counter(names).items() if count > 1 and name in known]:
        raise InputError(f"{path} has two columns named {twice[0]}. Remove or rename one.")
    named: dict[str, str] = {}
    for number, (name, heading) in enumerate(zip(names, headings, strict=True), 1):
        place = f"column {number}"
        named[name if name and name not in named else place] = heading.strip()[:_MAX_SHOWN_CHARACTERS] or place
    return named


def _parquet_sheet(path: Path, known: Collection[str]) -> Sheet:
    file = pyarrow.parquet.ParquetFile(path)
    groups = [file.metadata.row_group(group) for group in range(file.metadata.num_row_groups)]
    require_within(path, file.metadata.num_rows, MAX_ROWS, "rows")
    require_within(path, file.metadata.num_rows * file.metadata.num_columns, MAX_CELLS, "cells")
    require_within(path, sum(group.total_byte_size for group in groups), MAX_BYTES, "bytes")
    headings, columns = _named(path, file.schema_arrow.names, known), {}
    for name, stored in zip(headings, file.schema_arrow, strict=True):
        if not pyarrow.types.is_nested(stored.type):
            values = file.read([stored.name]).column(0).combine_chunks().dictionary_encode()
            distinct, codes = values.dictionary.to_pandas().astype(str).fillna(""), values.indices.fill_null(-1)
            columns[name] = _trimmed(pd.Index(distinct), codes.to_numpy())
    cells = pd.DataFrame(columns)
    return _without_blanks(Sheet(path, cells.set_axis(cells.index + 1), headings))


def _text_sheet(path: Path, known: Collection[str], free_text: Collection[str]) -> Sheet:
    text = _text(path)
    require_within(path, text.count("\n"), MAX_ROWS, "rows")
    top = text[: _HEADER_LINES * MAX_LINE_BYTES].split("\n", _HEADER_LINES)[:_HEADER_LINES]
    require_within(path, max(map(len, top)), MAX_LINE_BYTES, "characters in a line")
    candidates = [
        (next(csv.reader([line], delimiter=delimiter), []), number, delimiter)
        for number, line in enumerate(top)
        for delimiter in _DELIMITERS
    ]
    written, header, delimiter = max(candidates, key=lambda one: len(set(map(column_name, one[0])) & set(known)))
    if not set(map(column_name, written)) & set(known):
        raise InputError(f"{path} has no header row that names columns such as {', '.join(sorted(known)[:6])}.")
    require_within(path, len(written), MAX_COLUMNS, "columns")
    require_within(path, len(written) * text.count("\n"), MAX_CELLS, "cells")
    headings = _named(path, written, known)
    names = list(headings)

    raw = _split(path, text[sum(len(line) + 1 for line in top[: header + 1]) :], delimiter, len(names), header)
    if '"' in text:
        _refuse_swallowed_rows(Sheet(path, raw), delimiter, len(set(names) & set(known)))
    cells = pd.DataFrame({place: _trimmed(raw[place].cat.categories, raw[place].cat.codes.to_numpy()) for place in raw})
    cells = cells.set_axis(raw.index).rename(columns=dict(enumerate(names)))
    sheet = _without_blanks(Sheet(path, cells, not_read={"above the header": header} if header else {}))
    sheet = sheet.without(_comments(sheet.cells, known, free_text), "commented out")
    sheet = sheet.without(_headers_again(sheet, written, known), "repeating the header")
    sheet.check(
        (sheet.cells.iloc[:, len(names) :] != "").any(axis=1).to_numpy(),
        "it has more cells than the header. If a number has a decimal comma, put it in quotes",
    )
    # A separator at the end of each line makes a column with neither a heading nor a value.
    kept = [name for name, heading in zip(names, written, strict=True) if heading.strip() or len(sheet.texts(name))]
    return replace(sheet, cells=sheet.cells[kept], headings={name: headings[name] for name in kept})


def _split(path: Path, body: str, delimiter: str, columns: int, header: int) -> pd.DataFrame:
    # Spare columns catch rows that are longer than the header, and a first row that fills them
    # all keeps pandas from taking a long row's first cells for an index.
    width = columns + 4
    try:
        cells = pd.read_csv(
            io.BytesIO((delimiter * (width - 1) + "\n" + body).encode()),
            sep=delimiter,
            names=range(width),
            dtype="category",
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=delimiter != "\t",
        )
    except pd.errors.ParserError as error:
        found = re.search(r"(line|row) (\d+)", str(error))
        where = f", row {int(found[2]) + header + (found[1] == 'row')}" if found else ""
        raise InputError(f"{path}{where}: a quotation mark is never closed, or the row has too many cells.") from error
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
            _each(sheet.cells[name], holds_a_row),
            "a quotation mark opens a cell that takes in the rows below. Remove it, or write it twice within quotes",
        )


def _without_blanks(sheet: Sheet) -> Sheet:
    return sheet.without((sheet.cells == "").all(axis=1).to_numpy(), "blank")


def _comments(cells: pd.DataFrame, known: Collection[str], free_text: Collection[str]) -> Array:
    """Where the first cell may be any text, as in `#1 seed`, a row with a number in its place is data."""
    first = cells.columns[0]
    marked = _each(cells[first], lambda texts: texts.str.match(_COMMENT))
    if marked.any() and (first in free_text or first not in known):
        for name in cells.columns[1:].intersection(list(known)):
            marked &= ~_each(cells[name], lambda texts: texts.str.fullmatch(r"[-−+.$]?[0-9][^ ]*( ?%)?"))
    return marked


def _headers_again(sheet: Sheet, header: list[str], known: Collection[str]) -> Array:
    """Files that were joined repeat their header. Under a different one, the columns would be misread."""
    names = [column_name(heading) for heading in header]
    again = np.ones(len(sheet.cells), bool)
    for position in [position for position, name in enumerate(names) if name in known][:2]:
        again &= _each(sheet.cells.iloc[:, position], lambda texts: _among(texts, known))
    for cells in sheet.cells[again].drop_duplicates().itertuples():
        if [column_name(cell) for cell in cells[1 : len(names) + 1]] != names:
            sheet.refuse(sheet.cells.index == cells[0], "it is a second header, unlike the first. Split the file there")
    return again


def _among(texts: pd.Index, known: Collection[str]) -> Array:
    found = np.array(texts.str.contains("[A-Za-z]{3}"))
    found[found] = [column_name(text) in known for text in texts[found]]
    return found


def _text(path: Path) -> str:
    raw = b"".join(unpacked(path))
    if raw.startswith(b"GRIB"):
        raise InputError(f"{path} is a GRIB file. Name its model with --source NAME.")
    text = io.TextIOWrapper(io.BytesIO(raw), json.detect_encoding(raw), errors="replace").read()
    if "\0" in text:
        raise InputError(f"{path} is not a text file. Save it as CSV, in UTF-8.")
    return text.removesuffix(_DOS_END_OF_FILE)


def _trimmed(texts: pd.Index, codes: Array) -> pd.Series:
    texts = texts.astype(str).str.replace("[\u200b\ufeff]", "", regex=True)
    texts = (texts if texts.str.isascii().all() else texts.str.replace("º", "°").str.normalize("NFKC")).str.strip()
    # The code of a missing cell is −1, which picks the empty text added at the end.
    merged, distinct = pd.factorize(texts.append(pd.Index([""])))
    return pd.Series(pd.Categorical.from_codes(merged.astype("int32")[codes], distinct, validate=False))


def _each(column: pd.Series, test: Callable[[pd.Index], Array]) -> Array:
    return np.asarray(np.asarray(test(column.cat.categories), bool)[column.cat.codes.to_numpy()])
