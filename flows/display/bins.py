"""Each of a station's ladders in full, in the terminal."""

import math
from collections.abc import Sequence
from itertools import groupby
from typing import Any

from rich.table import Table

from emos.core.targets import TARGETS
from emos.core.units import whole_degrees
from emos.report.formats import cents, percent
from emos.report.phrases import trade_advice
from flows.display.console import show, side_by_side, table
from flows.display.narrow import say
from flows.display.text import printable

_WIDTH = 64


def show_bins(ladders: Sequence[dict[str, Any]]) -> None:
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
    say(
        "Bid and ask are for Yes, in cents. Fair is the best forecast from the prices alone, and the pool adds the "
        "model. ± is a standard deviation.",
        "",
    )


def _ladder_table(ladder: dict[str, Any]) -> Table:
    shown = (
        {"model": "model"}
        if ladder["no_market"]
        else {"model": "model", "market": "market", "fair": "fair", "pool": "pooled"}
    )
    word, quotes = TARGETS[ladder["target"]].word, [] if ladder["no_market"] else ["bid", "ask"]
    made = table(
        f"{ladder['date']:%a %d %b}, the {word}, {ladder['venue'] or ladder['truth']}",
        ["", *shown, *quotes],
        [
            [row["label"], *(percent(row[f"p_{name}"]) for name in shown.values()), *(cents(row[n]) for n in quotes)]
            for row in ladder["bins"]
        ],
    )
    temperatures = f"Model {ladder['centre']:.1f} ± {ladder['spread']:.1f}"
    if not ladder["no_market"]:
        temperatures += f", market {ladder['market_centre']:.1f} ± {ladder['market_spread']:.1f}"
    notes = [f"{temperatures}."]
    if not math.isnan(ladder["floor_c"]):
        so_far = whole_degrees(ladder["floor_c"], ladder["unit"])
        notes.append(f"The day's {word} so far is {so_far:.0f}°{ladder['unit']}.")
    if ladder["quoted_at"]:
        minutes = (ladder["decided_at"] - ladder["quoted_at"]).total_seconds() / 60
        notes.append(f"Quoted {ladder['quoted_at']:%a %H:%M} UTC, {minutes:,.0f} minutes before.")
    notes += (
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
