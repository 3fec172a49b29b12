"""Opening a file of tables: text, Parquet or a workbook."""

import io
import json
import zlib
from collections.abc import Collection
from pathlib import Path

import pandas as pd
import pyarrow
import pyarrow.parquet

from emos.core.errors import InputError
from ingest.files.delimited import columns_named, text_sheet
from ingest.files.packing import MAX_BYTES, require_within, unpacked
from ingest.files.sheet import MAX_CELLS, MAX_ROWS, Sheet, named_columns, trimmed

_ZIP, _OLD_WORKBOOK, _PARQUET = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1"
# A worksheet that names fewer of the known columns holds notes or the like.
_FEWEST_COLUMNS = 2
# Windows leaves it at the end of files that were joined with `copy`.
_DOS_END_OF_FILE = "\x1a"


def read_sheets(
    path: Path, known: Collection[str], chosen: str | None = None, *, free_text: Collection[str] = ()
) -> list[Sheet]:
    """The file's table, or each of a workbook's, or that of its `chosen` sheet.

    The header is the line that names most of the `known` columns. Those in `free_text` may begin with #.
    """
    try:
        with path.open("rb") as file:
            magic = file.read(4)
        if magic == _ZIP:
            return _workbook_sheets(path, known, chosen, free_text)
        if magic == _OLD_WORKBOOK:
            raise InputError(f"{path} is an .xls workbook, or has a password. Save the table as CSV or a plain .xlsx.")
        if chosen is not None:
            raise InputError(f"{path} is no workbook, so it has no sheet {chosen!r}. Leave out --sheet.")
        return [
            _parquet_sheet(path, known) if magic == _PARQUET else text_sheet(str(path), _text(path), known, free_text)
        ]
    except (OSError, EOFError, zlib.error, pyarrow.ArrowException) as error:
        raise InputError(f"{path} cannot be read: {getattr(error, 'strerror', None) or error}.") from error


def _workbook_sheets(path: Path, known: Collection[str], chosen: str | None, free_text: Collection[str]) -> list[Sheet]:
    # Imported here so that other files do not wait for openpyxl.
    from ingest.files.workbook import worksheets_as_text

    texts, hidden = worksheets_as_text(path, chosen)
    origins = {name: f"{path}, sheet {name}" for name in texts}
    tables = [name for name, text in texts.items() if columns_named(origins[name], text, known) >= _FEWEST_COLUMNS]
    # Where none is a table, the fullest says what it lacks.
    tables = tables or [max(texts, key=lambda name: len(texts[name]))]
    sheets = [text_sheet(origins[name], texts[name], known, free_text) for name in tables]
    others = [name for name, text in texts.items() if text and name not in tables] + [
        f"{one} (hidden)" for one in hidden
    ]
    return [sheets[0].noting(f"Sheets passed over: {', '.join(others)}."), *sheets[1:]] if others else sheets


def _parquet_sheet(path: Path, known: Collection[str]) -> Sheet:
    file = pyarrow.parquet.ParquetFile(path)
    groups = [file.metadata.row_group(group) for group in range(file.metadata.num_row_groups)]
    require_within(path, file.metadata.num_rows, MAX_ROWS, "rows")
    require_within(path, file.metadata.num_rows * file.metadata.num_columns, MAX_CELLS, "cells")
    require_within(path, sum(group.total_byte_size for group in groups), MAX_BYTES, "bytes")
    headings, columns = named_columns(str(path), file.schema_arrow.names, known), {}
    for name, stored in zip(headings, file.schema_arrow, strict=True):
        if not pyarrow.types.is_nested(stored.type):
            values = file.read([stored.name]).column(0).combine_chunks().dictionary_encode()
            distinct, codes = values.dictionary.to_pandas().astype(str).fillna(""), values.indices.fill_null(-1)
            columns[name] = trimmed(pd.Index(distinct), codes.to_numpy())
    cells = pd.DataFrame(columns)
    return Sheet(str(path), cells.set_axis(cells.index + 1), headings).without_blanks()


def _text(path: Path) -> str:
    raw = b"".join(unpacked(path))
    if raw.startswith(b"GRIB"):
        raise InputError(f"{path} is a GRIB file. Name its model with --source NAME.")
    text = io.TextIOWrapper(io.BytesIO(raw), json.detect_encoding(raw), errors="replace").read()
    if "\0" in text:
        raise InputError(f"{path} is not a text file. Save it as CSV, in UTF-8.")
    return text.removesuffix(_DOS_END_OF_FILE)
