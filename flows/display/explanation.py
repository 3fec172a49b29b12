"""Why a forecast is what it is, in 80 columns."""

from typing import Any

from rich.console import RenderableType
from rich.text import Text

from emos.core.targets import TARGETS
from emos.report.reasons import in_short, provenance, sections
from flows.display.console import show, table
from flows.display.text import printable

_WIDTH = 80


def show_explanation(why: dict[str, Any]) -> None:
    title = (
        f"{why['city']} ({why['station']}, {why['truth']}), {TARGETS[why['target']].word} of {why['date']:%a %d %b %Y}"
    )
    parts: list[RenderableType] = [Text(printable(title), "bold"), provenance(why), "", in_short(why)]
    for section in sections(why):
        parts += ["", Text(printable(section.title), "bold")]
        if section.rows:
            made = table("", section.headers, section.rows, text_columns=section.text_columns)
            made.show_edge = False
            parts.append(made)
        parts.append(section.note)
    show(*parts, widest=_WIDTH)
