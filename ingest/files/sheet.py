"""A table as named columns of cells, whatever kind of file it came from."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import NoReturn

import numpy as np
import pandas as pd

from emos.core.arrays import Array
from emos.core.errors import InputError
from ingest.files.account import Account

MAX_ROWS = 10_000_000
MAX_CELLS = 150_000_000
MAX_COLUMNS = 1_000
# It stands in a cell whose formula was saved without its value.
UNCALCULATED = "=formula"
_MAX_SHOWN_CHARACTERS = 60


@dataclass(frozen=True)
class Sheet:
    """`cells` holds trimmed text as categoricals, indexed by the row number that the user sees.

    `origin` names the file, and its sheet if it is a workbook. `headings` has each column's name as the file
    spells it, and `not_read` counts the rows that are gone. The `padded` columns had spaces inside their quotes.
    `notes` tell the user how the file was understood.
    """

    origin: str
    cells: pd.DataFrame
    headings: dict[str, str] = field(default_factory=dict)
    not_read: dict[str, int] = field(default_factory=dict)
    padded: frozenset[str] = frozenset()
    notes: tuple[str, ...] = ()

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
        return rows_where(self.cells[column], lambda texts: texts.str.fullmatch(pattern, case=False))

    def check(self, wrong: Array, cause: str) -> None:
        if wrong.any():
            self.refuse(wrong, cause)

    def refuse(self, wrong: Array, cause: str) -> NoReturn:
        raise InputError(f"{self.origin}, row {self.cells.index[wrong.argmax()]}: {cause}.")

    def without(self, unwanted: Array, reason: str) -> "Sheet":
        """The only way for a row to go, so that none goes uncounted."""
        if not unwanted.any():
            return self
        count = self.not_read.get(reason, 0) + int(unwanted.sum())
        return replace(self, cells=self.cells[~unwanted], not_read=self.not_read | {reason: count})

    def without_blanks(self) -> "Sheet":
        return self.without((self.cells == "").all(axis=1).to_numpy(), "blank")

    def with_column(self, column: str, texts: pd.Categorical) -> "Sheet":
        return replace(self, cells=self.cells.assign(**{column: texts}))

    def noting(self, sentence: str) -> "Sheet":
        return replace(self, notes=(*self.notes, sentence))

    def renamed(self, theirs: Mapping[str, str]) -> "Sheet":
        """`theirs` has the present name of each new one. A column that loses its name to another is set aside."""
        names = {name: f"{name} itself" for name in theirs} | {old: new for new, old in theirs.items()}
        return replace(
            self,
            cells=self.cells.rename(columns=names),
            headings={names.get(name, name): heading for name, heading in self.headings.items()},
            padded=frozenset(names.get(name, name) for name in self.padded),
        )

    def texts(self, column: str) -> pd.Index:
        """The distinct texts of a column, apart from the empty one."""
        texts = self.cells[column].cat.remove_unused_categories().cat.categories
        return texts[texts != ""]

    def account(self, used: Collection[str]) -> Account:
        ignored = [heading for name, heading in self.headings.items() if name not in used]
        return Account(self.origin, len(self.cells), self.not_read, ignored, notes=self.notes)

    def _distinct(self, column: str, parse: Callable[[pd.Index], Array]) -> tuple[Array, Array]:
        cells = self.cells[column].array
        used = np.bincount(cells.codes, minlength=len(cells.categories)) > 0
        try:
            if UNCALCULATED in cells.categories[used]:
                raise CellError(UNCALCULATED, "has no saved value. Open the workbook in a spreadsheet, and save it")
            return parse(cells.categories[used]), (np.cumsum(used, dtype="int32") - 1)[cells.codes]
        except CellError as error:
            self.refuse(
                np.asarray(cells == error.text), f"{column} {error.text[:_MAX_SHOWN_CHARACTERS]!r} {error.cause}"
            )


class CellError(Exception):
    def __init__(self, text: str, cause: str) -> None:
        self.text, self.cause = text, cause


def column_name(text: str) -> str:
    words = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", "_", text)
    return re.sub(r"[\W_]+", "_", words.lower()).strip("_")


def named_columns(origin: str, headings: list[str], known: Collection[str]) -> dict[str, str]:
    """Each column's name, with its heading. One with no name of its own goes by its position."""
    names = [column_name(heading) for heading in headings]
    if twice := [name for name, count in Counter(names).items() if count > 1 and name in known]:
        raise InputError(f"{origin} has two columns named {twice[0]}. Remove or rename one.")
    named: dict[str, str] = {}
    for number, (name, heading) in enumerate(zip(names, headings, strict=True), 1):
        place = f"column {number}"
        named[name if name and name not in named else place] = heading.strip()[:_MAX_SHOWN_CHARACTERS] or place
    return named


def trimmed(texts: pd.Index, codes: Array) -> pd.Series:
    texts = texts.astype(str).str.replace("[\u200b\ufeff]", "", regex=True)
    texts = (texts if texts.str.isascii().all() else texts.str.replace("º", "°").str.normalize("NFKC")).str.strip()
    # The code of a missing cell is −1, which picks the empty text added at the end.
    merged, distinct = pd.factorize(texts.append(pd.Index([""])))
    return pd.Series(pd.Categorical.from_codes(merged.astype("int32")[codes], distinct, validate=False))


def rows_where(column: pd.Series, test: Callable[[pd.Index], Array]) -> Array:
    return np.asarray(np.asarray(test(column.cat.categories), bool)[column.cat.codes.to_numpy()])
