"""Why a forecast is what it is, in 80 columns."""

import sys
from typing import Any

from rich.text import Text

from emos.core.targets import TARGETS
from emos.report.reasons import in_short, provenance, sections
from flows.display.console import console_for, table
from flows.display.text import printable

_WIDTH = 80


def show_explanation(why: dict[str, Any]) -> None:
    console = console_for(sys.stdout)
    console.width = min(console.width, _WIDTH)

    def say(words: str, style: str = "") -> None:
        console.print(Text(printable(words), style))

    say(
        f"{why['city']} ({why['station']}, {why['truth']}), {TARGETS[why['target']].word} of {why['date']:%a %d %b %Y}",
        "bold",
    )
    say(f"{provenance(why)}\n\n{in_short(why)}")
    for section in sections(why):
        say(f"\n{section.title}", "bold")
        if section.rows:
            made = table("", section.headers, section.rows, text_columns=section.text_columns)
            made.show_edge = False
            console.print(made)
        say(section.note)
