"""The morning screen: tomorrow at each station beside the market, and then the paper trades."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from emos.core.targets import TARGETS
from emos.report.formats import NOTHING, cents, counted, number
from emos.report.phrases import portfolio_total
from emos.report.ticket import STALE_QUOTE
from flows.display.narrow import columns, market_of, say, size, spare_width

Ladder = dict[str, Any]

_MOST_TRADES = 8
_CITY_WIDTH = 13
_LETTERS = {
    "provisional": "P",
    "far_from_market": "M",
    "very_sure": "V",
    "open_end": "E",
    "disputed": "D",
    "few_sources": "F",
    "old_runs": "O",
    "settles_elsewhere": "S",
    "stale_quotes": "Q",
    **dict.fromkeys(("source_set_aside", "observation_set_aside", "report_set_aside"), "A"),
}
_MEANINGS = {
    "P": "Provisional",
    "M": "Far from the market",
    "V": "Very sure",
    "E": "Prices favour an open end",
    "D": "Sources disagree",
    "F": "Few sources",
    "O": "Old runs",
    "S": "Often settles on another bin",
    "Q": "Stale quotes",
    "A": "A value set aside",
}


def show_ladders(ladders: Sequence[Ladder], portfolio: dict[str, Any]) -> None:
    """The ladders may be of both targets, and need not say what `moved`."""
    if ladders:
        _show_forecasts(ladders)
    _show_paper_trades(ladders)
    say(
        portfolio_total(portfolio), "`emos forecast --station NAME` has the ladders, and `emos trades` your ticket.", ""
    )


def _show_forecasts(ladders: Sequence[Ladder]) -> None:
    markets = _by_market(ladders)
    targets = [name for name in TARGETS if any(name in market for market in markets)]
    firsts = [next(iter(market.values())) for market in markets]
    venues = {one["venue"] for one in firsts} - {None}
    rows_of = Counter(one["station"] for one in firsts)
    rows = [["", "", "", *(cell for name in targets for cell in (TARGETS[name].word.title(), "Mkt", "Moved")), "Flags"]]
    for market, first in zip(markets, firsts, strict=True):
        cells = [cell for name in targets for cell in _temperatures(market.get(name))]
        flags = "/".join(_flags(market[name]) if name in market else "" for name in targets)
        venue = (first["venue"] or NOTHING)[:4] * (len(venues) > 1)
        if not first["venue"] and rows_of[first["station"]] > 1:
            venue = first["truth"]
        rows.append([first["station"], venue, f"{first['date']:%a}", *cells, flags.rstrip("/")])
    city_width = max(min(spare_width(rows) - 1, _CITY_WIDTH), 0)
    for row, first in zip(rows[1:], firsts, strict=True):
        row[0] = f"{row[0]} {first['city'][:city_width]}".rstrip()
    words = " and ".join(f"{TARGETS[name].word}s" for name in targets)
    at = f", beside {venues.pop()}'s prices" if len(venues) == 1 else ""
    say(f"Tomorrow's {words} as of {max(one['decided_at'] for one in ladders):%a %d %b %H:%M} UTC{at}")
    columns(rows, 3, ragged=True)
    used = "".join(row[-1] for row in rows[1:])
    legend = [f"{letter}={meaning}." for letter, meaning in _MEANINGS.items() if letter in used]
    legend += ["The low's flags follow the /."] * ("/" in used)
    say(" ".join(["Mkt is what the prices imply, and Moved is since the forecast issued before.", *legend]), "")


def _by_market(ladders: Sequence[Ladder]) -> list[dict[str, Ladder]]:
    """Each row's ladders by target. A station with no forecast for tomorrow shows its first day instead."""
    sites: dict[tuple[str, str], list[Ladder]] = {}
    for ladder in ladders:
        sites.setdefault((ladder["station"], ladder["truth"]), []).append(ladder)
    rows = []
    for own in sites.values():
        day = min((one["days_from_today"] for one in own), key=lambda days: (days != 1, days))
        shown = [one for one in own if one["days_from_today"] == day]
        for venue in sorted({one["venue"] for one in shown} - {None}) or [None]:
            listed_first = sorted(shown, key=lambda one: one["venue"] is None)
            rows.append({one["target"]: one for one in listed_first if one["venue"] in (venue, None)})
    return rows


def _temperatures(ladder: Ladder | None) -> list[str]:
    if ladder is None:
        return ["", "", ""]
    model = f"{ladder['centre']:.1f}±{ladder['spread']:.1f}{ladder['unit']}"
    return [model, number(ladder["market_centre"], ".1f"), number(ladder.get("moved"), "+z.1f")]


def _flags(ladder: Ladder) -> str:
    is_stale = ladder["quoted_at"] and ladder["decided_at"] - ladder["quoted_at"] > STALE_QUOTE
    kinds = ladder["flag_kinds"] + ["provisional"] * bool(ladder["provisional"]) + ["stale_quotes"] * bool(is_stale)
    return "".join(dict.fromkeys(_LETTERS[kind] for kind in kinds))


def _show_paper_trades(ladders: Sequence[Ladder]) -> None:
    trades = [ladder | trade for ladder in ladders for trade in ladder["paper_trades"]]
    if not trades:
        return
    trades.sort(key=lambda one: -one["shares"] * one["edge"])
    shown = trades[:_MOST_TRADES]
    rows = [
        [
            *market_of(one),
            one["venue"],
            one["side"],
            "~" * one["assumed_spread"] + cents(one.get("price")),
            cents(one.get("limit_price")),
            size(round(one["shares"])),
            f"{one['stake']:,.2f}",
            f"{one['shares'] * one['edge']:+,.2f}",
        ]
        for one in shown
    ]
    say("Paper trades, best first. Prices are in cents.")
    columns([["", "", "", "", "Buy", "Price", "Limit", "Shares", "Stake", "Gain"], *rows], 5)
    notes = [f"{counted(len(trades) - len(shown), 'smaller trade')} not shown."] * (len(trades) > len(shown))
    notes += ["~ is from a midpoint, at which nobody can buy."] * any(one["assumed_spread"] for one in shown)
    say(*filter(None, [" ".join(notes)]), "")
