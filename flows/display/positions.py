"""The user's positions in the terminal."""

import math
from typing import Any

from emos.core.ladders import bin_label
from emos.core.targets import TARGETS
from emos.report.formats import cents, counted, number
from flows.display.narrow import columns, market_of, say, short_bin, size
from flows.display.ticket import show_orders

_MOST_CLOSED = 10
_ACROSS = 6
_MONEY = "+z,.2f"


def show_positions(shown: dict[str, Any]) -> None:
    held, closed, totals = shown["positions"], shown["closed"], shown["totals"]
    if not held and not closed:
        say("No fills are stored. `emos import fills.csv` reads a file, and --address a Polymarket wallet.")
        return
    say(f"{counted(len(held), 'open position')} as of {shown['as_of']:%a %d %b %H:%M %Z}.", "")
    for venue in sorted({one["venue"] for one in held}):
        say(f"Held at {venue}. Cost and Bid are cents a share, and Cost includes the fee.")
        headers = ["", "", "", "", "Shares", "Cost", "Bid", "Chance", "Stake", "At bid", "Expected"]
        columns([headers, *(_held(one) for one in held if one["venue"] == venue)], 4)
        say("")
    for event in shown["outcomes"]:
        _show_outcomes(event)
    show_orders(shown["sales"])
    if closed:
        say(f"Closed: the last {_MOST_CLOSED} of {len(closed):,}" if len(closed) > _MOST_CLOSED else "Closed")
        headers = ["", "", "", "", "", "Shares", "Stake", "Result", "Profit", "CLV"]
        columns([headers, *map(_closed, closed[-_MOST_CLOSED:])], 5)
        say("")
    say(f"Results and sales have made {totals['profit']:{_MONEY}} after fees. Fees in all are {totals['fees']:,.2f}.")
    if held:
        unmarked = f", leaving out {totals['unmarked']} with no recent quote" * bool(totals["unmarked"])
        say(f"{totals['open']:,.2f} is open, and stands at {totals['unrealised']:{_MONEY}} at the bids{unmarked}.")
    if any(one["mark_is_midpoint"] for one in held):
        say("~ is a midpoint, at which nobody can sell.")
    if stale := [one["quoted_at"] for one in held if one["stale"]]:
        say(f"! is a stale quote, from as long ago as {min(stale):%a %H:%M} UTC. `emos run` saves new ones.")
    if not math.isnan(totals["closing_line_value"]):
        say(
            f"Closing-line value (CLV), which is no profit: {totals['closing_line_value']:{_MONEY}}, or "
            f"{totals['closing_line_share']:+.1%} of the stake."
        )
    say(*shown["notes"])


def _held(one: dict[str, Any]) -> list[str]:
    return [
        *market_of(one),
        one["side"],
        size(one["shares"]),
        f"{one['cost'] * 100:.1f}",
        "~" * one["mark_is_midpoint"] + "!" * one["stale"] + cents(one["mark"]),
        number(one["chance"], ".0%"),
        f"{one['stake']:,.2f}",
        *(number(one[name], _MONEY) for name in ("unrealised", "expected_profit")),
    ]


def _closed(one: dict[str, Any]) -> list[str]:
    result = "sold" if not one["shares"] else "won" if one["paid"] else "lost"
    return [
        *(one["station"], f"{one['date']:%d %b}", short_bin(one["target"], one["bin"]), one["venue"], one["side"]),
        *((size(one["shares"]), f"{one['stake']:,.2f}") if one["shares"] else ("", "")),
        result,
        *(number(one[name], _MONEY) for name in ("profit", "closing_line_value")),
    ]


def _show_outcomes(event: dict[str, Any]) -> None:
    """Neighbouring bins that pay the same share a column."""
    spans: list[dict[str, Any]] = []
    for one in event["bins"]:
        if spans and abs(spans[-1]["profit"] - one["profit"]) < 0.005:
            spans[-1] |= {"high": one["high"], "chance": spans[-1]["chance"] + one["chance"]}
        else:
            spans.append(dict(one))
    say(f"{event['station']} {event['date']:%a %d %b} at {event['venue']}")
    for start in range(0, len(spans), _ACROSS):
        part = spans[start : start + _ACROSS]
        labels = [bin_label(one["low"], one["high"], event["unit"]).replace(" to ", "–") for one in part]
        rows = [
            [f"  If the {TARGETS[event['target']].word} is", *labels],
            ["  Chance", *(number(one["chance"], ".0%") for one in part)],
            ["  Profit", *(f"{one['profit']:{_MONEY}}" for one in part)],
        ]
        columns(rows, 1)
    say("")
