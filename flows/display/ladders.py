"""The coming days' bin probabilities in the terminal."""

from itertools import groupby
from typing import Any

from rich.columns import Columns
from rich.table import Table

from emos.report.formats import percent
from emos.units import from_celsius
from flows.display.console import show, table


def show_ladders(ladders: list[dict[str, Any]]) -> None:
    for (icao, city), days in groupby(ladders, lambda ladder: (ladder["station"], ladder["city"])):
        listed = list(days)
        show(f"{city} ({icao})", Columns(map(_ladder_table, listed), padding=(0, 2)))
        ages = min((ladder["run_age_hours"] for ladder in listed), key=lambda ages: -len(ages))
        show("Runs used, hours old: " + ", ".join(f"{source} {age:.0f}" for source, age in ages.items()), "")


def _ladder_table(ladder: dict[str, Any]) -> Table:
    forecasters = ["model"] if ladder["no_market"] else ["model", "market"]
    centre = float(from_celsius(ladder["mu_c"], ladder["unit"]))
    made = table(
        f"{ladder['date']:%a %d %b}, {centre:.1f}°{ladder['unit']}",
        [ladder["venue"] or ladder["truth"], *forecasters],
        [[row["label"], *(percent(row[f"p_{name}"]) for name in forecasters)] for row in ladder["bins"]],
    )
    notes = [
        "Provisional." if ladder["provisional"] else "",
        ladder["no_market"] and f"No prices: {ladder['no_market']}.",
    ]
    made.caption, made.caption_justify, made.min_width = " ".join(filter(None, notes)), "left", 24
    return made
