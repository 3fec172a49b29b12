"""A CSV or Parquet file as named columns of cells, however it was saved."""

import csv
import gzip
import io
import json
import re
import zlib
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.parquet

from emos.arrays import Array
from emos.errors import InputError

MAX_BYTES = 500_000_000
MAX_ROWS = 10_000_000
MAX_LINE_BYTES = 100_000
MAX_CELLS = 150_000_000
MAX_COLUMNS = 1_000
_HEADER_LINES = 100
_DELIMITERS = ",;\t|"
_OTHER_FORMATS = {b"PK\x03\x04": "a workbook or a zip archive", b"\xd0\xcf\x11\xe0": "a workbook"}


@dataclass(frozen=True)
class Sheet:
    """`cells` holds trimmed text as categoricals, indexed by the row number that the user sees."""

    path: Path
    cells: pd.DataFrame

    def parsed(self, column: str, parse: Callable[[pd.Index], Array]) -> Array:
        """Parse each distinct text of a column once. `parse` raises `CellError` for a bad one."""
        values, codes = self._distinct(column, parse)
        return np.asarray(values[codes])

    def labels(self, column: str, parse: Callable[[pd.Index], Array]) -> pd.Categorical:
        """`parsed` for names, which are held once each."""
        values, codes = self._distinct(column, parse)
        merged, names = pd.factorize(values, sort=True)
        return pd.Categorical.from_codes(merged[codes], pd.Index(names, dtype=str), validate=False)

    def check(self, wrong: Array, cause: str) -> None:
        if wrong.any():
            self.refuse(wrong, cause)

    def refuse(self, wrong: Array, cause: str) -> NoReturn:
        raise InputError(f"{self.path}, row {self.cells.index[wrong.argmax()]}: {cause}.")

    def where(self, keep: Array) -> "Sheet":
        return self if keep.all() else Sheet(self.path, self.cells[keep])

    def _distinct(self, column: str, parse: Callable[[pd.Index], Array]) -> tuple[Array, Array]:
        cells = self.cells[column].array
        used = np.bincount(cells.codes, minlength=len(cells.categories)) > 0
        try:
            return parse(cells.categories[used]), (np.cumsum(used, dtype="int32") - 1)[cells.codes]
        except CellError as error:
            self.refuse(np.asarray(cells == error.text), f"{column} {error.text[:60]!r} {error.cause}")


class CellError(Exception):
    def __init__(self, text: str, cause: str) -> None:
        self.text, self.cause = text, cause


def read_sheet(path: Path, known: Collection[str], *, also: Callable[[str], bool] = lambda _: False) -> Sheet:
    """The `known` columns, and those that `also` accepts. The header is the line that names most."""
    try:
        with path.open("rb") as file:
            magic = file.read(4)
        if magic == b"GRIB":
            raise InputError(f"{path} is a GRIB file. Name its model with --source NAME.")
        if magic in _OTHER_FORMATS:
            raise InputError(f"{path} is {_OTHER_FORMATS[magic]}. Save the table as CSV or Parquet.")
        cells = _parquet_cells(path) if magic == b"PAR1" else _text_cells(path, magic[:2] == b"\x1f\x8b", known)
    except (OSError, EOFError, zlib.error, pyarrow.ArrowException) as error:
        raise InputError(f"{path} cannot be read: {getattr(error, 'strerror', None) or error}.") from error
    wanted = [name for name in cells.columns if name in known or also(name)]
    if twice := [name for name, count in Counter(wanted).items() if count > 1]:
        raise InputError(f"{path} has two columns named {twice[0]}. Remove or rename one.")
    return Sheet(path, cells[wanted])


def column_name(text: str) -> str:
    words = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", "_", text)
    return re.sub(r"[\W_]+", "_", words.lower()).strip("_")


def _parquet_cells(path: Path) -> pd.DataFrame:
    file = pyarrow.parquet.ParquetFile(path)
    groups = [file.metadata.row_group(group) for group in range(file.metadata.num_row_groups)]
    _require_within(path, file.metadata.num_rows, MAX_ROWS, "rows")
    _require_within(path, file.metadata.num_rows * file.metadata.num_columns, MAX_CELLS, "cells")
    _require_within(path, sum(group.total_byte_size for group in groups), MAX_BYTES, "bytes")
    columns = []
    for field in file.schema_arrow:
        if not pyarrow.types.is_nested(field.type):
            values = file.read([field.name]).column(0).combine_chunks().dictionary_encode()
            distinct, codes = values.dictionary.to_pandas().astype(str).fillna(""), values.indices.fill_null(-1)
            columns.append(_trimmed(pd.Index(distinct), codes.to_numpy()).rename(column_name(field.name)))
    cells = pd.concat(columns, axis=1) if columns else pd.DataFrame()
    return cells.set_axis(cells.index + 1)[(cells != "").any(axis=1).to_numpy()]


def _text_cells(path: Path, gzipped: bool, known: Collection[str]) -> pd.DataFrame:
    text = _text(path, gzipped)
    _require_within(path, text.count("\n"), MAX_ROWS, "rows")
    top = text[: _HEADER_LINES * MAX_LINE_BYTES].split("\n", _HEADER_LINES)[:_HEADER_LINES]
    _require_within(path, max(map(len, top)), MAX_LINE_BYTES, "characters in a line")
    candidates = [
        ([column_name(cell) for cell in next(csv.reader([line], delimiter=delimiter), [])], number, delimiter)
        for number, line in enumerate(top)
        for delimiter in _DELIMITERS
    ]
    names, header, delimiter = max(candidates, key=lambda candidate: len(set(candidate[0]) & set(known)))
    if not set(names) & set(known):
        raise InputError(f"{path} has no header row that names columns such as {', '.join(sorted(known)[:6])}.")
    _require_within(path, len(names), MAX_COLUMNS, "columns")
    _require_within(path, len(names) * text.count("\n"), MAX_CELLS, "cells")

    # Spare columns catch rows that are longer than the header, and a first row that fills them
    # all keeps pandas from taking a long row's first cells for an index.
    width = len(names) + 4
    body = text[sum(len(line) + 1 for line in top[: header + 1]) :]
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
    cells = pd.DataFrame(
        {position: _trimmed(cells[position].cat.categories, cells[position].cat.codes.to_numpy()) for position in cells}
    ).set_axis(cells.index + header + 1)

    header_again = _each(cells[0], lambda texts: texts.map(column_name) == names[0])
    header_again &= _each(cells[1], lambda texts: texts.map(column_name) == [*names, ""][1])
    comment = _each(cells[0], lambda texts: texts.str.startswith("#")) & (names[0] in known)
    cells = cells[(cells != "").any(axis=1).to_numpy() & ~header_again & ~comment]
    Sheet(path, cells).check(
        (cells.iloc[:, len(names) :] != "").any(axis=1).to_numpy(),
        "it has more cells than the header. If a number has a decimal comma, put it in quotes",
    )
    return cells.iloc[:, : len(names)].set_axis(names, axis=1)


def _text(path: Path, gzipped: bool) -> str:
    _require_within(path, path.stat().st_size, MAX_BYTES, "bytes")
    raw = bytearray()
    with gzip.open(path) if gzipped else path.open("rb") as file:
        while part := file.read(1 << 24):
            raw += part
            _require_within(path, len(raw), MAX_BYTES, "bytes")
    text = raw.decode(json.detect_encoding(raw), errors="replace")
    if "\0" in text:
        raise InputError(f"{path} is not a text file. Save it as CSV, in UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\x1a")


def _trimmed(texts: pd.Index, codes: Array) -> pd.Series:
    texts = texts.astype(str).str.replace("[\u200b\ufeff]", "", regex=True)
    texts = (texts if texts.str.isascii().all() else texts.str.replace("º", "°").str.normalize("NFKC")).str.strip()
    # The code of a missing cell is −1, which picks the empty text added at the end.
    merged, distinct = pd.factorize(texts.append(pd.Index([""])))
    return pd.Series(pd.Categorical.from_codes(merged.astype("int32")[codes], distinct, validate=False))


def _each(column: pd.Series, test: Callable[[pd.Index], Array]) -> Array:
    return np.asarray(np.asarray(test(column.cat.categories), bool)[column.cat.codes.to_numpy()])


def _require_within(path: Path, amount: int, limit: int, what: str) -> None:
    if amount > limit:
        raise InputError(f"{path} is past the limit of {limit:,} {what}. Split it, or remove what is not needed.")
