"""Fitting text and tables to a narrow terminal without breaking a number or an interval."""

import re
from collections.abc import Iterator
from copy import copy
from dataclasses import replace

from rich.cells import cell_len
from rich.table import Column, Table

# Rich breaks lines at a no-break space too, so a private-use character holds the place.
_HELD_SPACE = "\ue000"
_NUMBER = r"[+\-−]?[0-9][0-9.,]*%?"
_INTERVAL = re.compile(rf"({_NUMBER} )?\[{_NUMBER}, {_NUMBER}\]|{_NUMBER} (±|to) {_NUMBER}")
# Each column has its padding and a rule, and the table one more rule.
_COLUMN_MARGIN, _TABLE_MARGIN = 2, 1
# Longer words are names, which may be folded.
_LONGEST_WORD = 32


def unbreakable(text: str) -> str:
    return _INTERVAL.sub(lambda found: found[0].replace(" ", _HELD_SPACE), text)


def spaced(text: str) -> str:
    return text.replace(_HELD_SPACE, " ")


def fitted(table: Table, width: int) -> Iterator[Table]:
    """The table or, if its words cannot all fit across, several, each with its first column."""
    first, *others = table.columns
    parts = [[first]]
    for column in others:
        if len(parts[-1]) > 1 and _across([_narrowest(one) for one in (*parts[-1], column)]) > width:
            parts.append([first])
        parts[-1].append(column)
    for position, columns in enumerate(parts):
        part = copy(table)
        widths = _shared_out(columns, width)
        part.columns = [
            replace(one, width=its, _index=n) for n, (one, its) in enumerate(zip(columns, widths, strict=True))
        ]
        part.title = table.title if position == 0 else None
        part.caption = table.caption if position == len(parts) - 1 else None
        yield part


def _shared_out(columns: list[Column], width: int) -> list[int]:
    """Each column's whole width, less what the one with the most to spare must give up, again and again."""
    least = [_narrowest(column) for column in columns]
    widths = [max(cell_len(line) for text in _texts(column) for line in text.split("\n")) for column in columns]
    while _across(widths) > width and widths != least:
        widths[max(range(len(widths)), key=lambda position: widths[position] - least[position])] -= 1
    return widths


def _across(widths: list[int]) -> int:
    return sum(widths) + _COLUMN_MARGIN * len(widths) + _TABLE_MARGIN


def _narrowest(column: Column) -> int:
    return min(max((cell_len(word) for text in _texts(column) for word in text.split()), default=0), _LONGEST_WORD)


def _texts(column: Column) -> list[str]:
    return [str(cell) for cell in (column.header, *column.cells)]
