"""Results, on standard output. No text is read as markup."""

import os
import sys
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from typing import Any, TextIO

from rich import box
from rich.console import Console, RenderableType
from rich.segment import Segment, Segments
from rich.table import Table

from flows.display.fitting import fitted, spaced, unbreakable
from flows.display.text import printable

_PIPED_WIDTH = 200


def console_for(stream: TextIO) -> Console:
    width = None if stream.isatty() or "COLUMNS" in os.environ else _PIPED_WIDTH
    return Console(file=stream, markup=False, highlight=False, emoji=False, width=width)


def show(*results: RenderableType, widest: int | None = None) -> None:
    console = console_for(sys.stdout)
    console.width = min(console.width, widest or console.width)
    with console.capture() as drawn:
        for result in results:
            if isinstance(result, Table):
                console.print(*fitted(result, console.width))
            else:
                console.print(unbreakable(printable(result)) if isinstance(result, str) else result)
    for line in drawn.get().splitlines():
        print(spaced(line).rstrip())


def show_json(value: Any) -> None:
    from emos.report.writing import to_json

    print(to_json(value))


def table(title: str, headers: Sequence[str], rows: Iterable[Sequence[object]], *, text_columns: int = 1) -> Table:
    """The first `text_columns` are set left, and the numbers after them right."""
    made = Table(
        title=printable(title), title_justify="left", title_style="bold", box=box.SIMPLE_HEAD, padding=(0, 1, 0, 0)
    )
    for position, header in enumerate(headers):
        made.add_column(printable(header), justify="left" if position < text_columns else "right", overflow="fold")
    for row in rows:
        made.add_row(*(unbreakable(printable(str(cell))) for cell in row))
    return made


def side_by_side(tables: Iterable[Table], width: int) -> Segments:
    """As many across as fit. Rich's own columns measure each table three times over."""
    console = console_for(sys.stdout)
    options = console.options.update_width(min(width, console.width))
    blocks = [console.render_lines(one, options) for one in tables]
    across, blank = max(1, console.width // width), [Segment(" " * width)]
    rows = (zip_longest(*blocks[start : start + across], fillvalue=blank) for start in range(0, len(blocks), across))
    return Segments(part for row in rows for lines in row for line in (*lines, [Segment.line()]) for part in line)
