"""The coming days' bin probabilities in the terminal."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

from rich.table import Table

from emos.report.formats import percent, portfolio_total, trade_advice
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
    show("Fair is the best forecast from the prices alone, and the pool adds the model. ± is a standard deviation.", "")
    show(portfolio_total(portfolio), "")


def _ladder_table(ladder: dict[str, Any]) -> Table:
    shown = (
        {"model": "model"}
        if ladder["no_market"]
        else {"model": "model", "market": "market", "fair": "fair", "pool": "pooled"}
    )
    made = table(
        f"{ladder['date']:%a %d %b}, {ladder['centre']:.1f}°{ladder['unit']}, {ladder['venue'] or ladder['truth']}",
        ["", *shown],
        [[row["label"], *(percent(row[f"p_{name}"]) for name in shown.values())] for row in ladder["bins"]],
    )
    temperatures = f"Model {ladder['centre']:.1f} ± {ladder['spread']:.1f}"
    if not ladder["no_market"]:
        temperatures += f", market {ladder['market_centre']:.1f} ± {ladder['market_spread']:.1f}"
    notes = (
        [f"{temperatures}."]
        + ["Provisional."] * bool(ladder["provisional"])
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
