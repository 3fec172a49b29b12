"""Tables and text that fit 80 columns or a narrower terminal, on a screen or in a cron job's mail."""

import sys
import textwrap
from collections.abc import Sequence
from typing import Any

from emos.core.targets import TARGETS
from flows.display.console import console_for, show, table
from flows.display.fitting import spaced, unbreakable
from flows.display.text import printable

_WIDTH = 79


def say(*paragraphs: str) -> None:
    for text in paragraphs:
        print(spaced(textwrap.fill(unbreakable(printable(text)), _width(), break_on_hyphens=False)))


def columns(rows: Sequence[Sequence[str]], text_columns: int, *, ragged: bool = False) -> None:
    """Headers are rows too. The first `text_columns` are set left, as the last is if `ragged`, and the rest right.

    Rich's tables have borders that 80 columns cannot spare, and are slow for hundreds of rows.
    """
    cells = [list(map(printable, row)) for row in rows]
    if _width() < _WIDTH and spare_width(cells) < 0:
        show(table("", cells[0], cells[1:], text_columns=text_columns))
        return
    widths = _widths(cells)
    gap = "  " if spare_width(cells) >= len(widths) - 1 else " "
    left = [n < text_columns or (ragged and n == len(widths) - 1) for n in range(len(widths))]
    for row in cells:
        parts = zip(row, widths, left, strict=True)
        print(gap.join(cell.ljust(width) if is_text else cell.rjust(width) for cell, width, is_text in parts).rstrip())


def spare_width(rows: Sequence[Sequence[str]]) -> int:
    return _width() + 1 - sum(width + 1 for width in _widths(rows))


def _width() -> int:
    return min(_WIDTH, console_for(sys.stdout).width - 1)


def _widths(rows: Sequence[Sequence[str]]) -> list[int]:
    return [max(map(len, column)) for column in zip(*rows, strict=True)]


def short_bin(target: str, label: str) -> str:
    return f"{TARGETS[target].word} {label.replace(' to ', '–').replace('°', '')}"


def size(shares: float) -> str:
    return f"{shares:,.2f}".removesuffix(".00") if shares < 100 else f"{shares:,.0f}"


def market_of(row: dict[str, Any]) -> list[str]:
    """The cells that name a trade's station, day and bin."""
    return [row["station"], f"{row['date']:%a}", short_bin(row["target"], row["bin"])]
