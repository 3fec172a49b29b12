"""The coming days' bin probabilities in the terminal."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

from rich.table import Table

from emos.report.formats import number, percent, portfolio_total, trade_advice
from flows.display.console import show, side_by_side, table
from flows.display.text import printable

_WIDTH = 52


def show_ladders(ladders: Sequence[dict[str, Any]], portfolio: dict[str, Any]) -> None:
    for (icao, city), days in groupby(ladders, lambda ladder: (ladder["station"], ladder["city"])):
        listed = list(days)
        ages = max((ladder["run_age_hours"] for ladder in listed), key=len)
        show(
            f"{city} ({icao}). Runs used, hours old: "
            + ", ".join(f"{source} {age:.0f}" for source, age in ages.items()),
            "",
            side_by_side(map(_ladder_table, listed), _WIDTH),
            "",
        )
    show("A tier, 1 to 10, is how reliable the bin's yes/no call has been. It is not an edge.", "")
    show(portfolio_total(portfolio), "")


def _ladder_table(ladder: dict[str, Any]) -> Table:
    shown = (
        {"model": "model"}
        if ladder["no_market"]
        else {"model": "model", "market": "market", "pool": "pooled", "sharp.": "sharpened"}
    )
    made = table(
        f"{ladder['date']:%a %d %b}, {ladder['centre']:.1f}°{ladder['unit']}, {ladder['venue'] or ladder['truth']}",
        ["", *shown, "tier"],
        [
            [row["label"], *(percent(row[f"p_{name}"]) for name in shown.values()), number(row["tier"], ".0f")]
            for row in ladder["bins"]
        ],
    )
    notes = (
        ["Provisional."] * bool(ladder["provisional"])
        + [trade_advice(ladder)]
        + [f"! {flag}" for flag in ladder["flags"]]
    )
    made.caption, made.caption_justify, made.caption_style, made.min_width = (
        printable("\n".join(notes)),
        "left",
        "none",
        32,
    )
    return made
