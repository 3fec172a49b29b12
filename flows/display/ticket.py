"""The order ticket in the terminal."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from emos.core.targets import TARGETS
from emos.report.formats import cents, counted
from emos.trading.portfolio import PASSES
from flows.display.narrow import columns, market_of, say, size

_PAID = {
    "yes": "Such trades on {word}s have paid after costs",
    "no": "Such trades on {word}s have LOST after costs",
    "cannot tell": "Such trades on {word}s are NOT yet shown to pay",
}
_LEGEND = (
    "Prices are in cents, for that side. Worth is its fair value, and Limit the worst price worth taking. Gain is "
    "the expected profit after fees. Of the edge on a share, Model comes from the weather forecast, and Shape from "
    "the ladder's own prices, less costs."
)


def show_ticket(ticket: dict[str, Any]) -> None:
    trades, account = ticket["trades"], ticket["account"]
    say(f"{counted(len(trades), 'trade') if trades else 'No trade'} as of {ticket['as_of']:%a %d %b %H:%M %Z}.", "")
    show_orders(trades)
    filled = (
        f"Filled, the ticket stakes {account['new']:,.2f} for an expected {account['expected_profit']:+,.2f}. Then "
    )
    say(
        f"{filled * bool(trades)}{account['open']:,.2f} is open, against a cap of {account['cap']:,.2f} on a "
        f"bankroll of {account['bankroll']:,.2f}, which --bankroll overrules."
    )
    say(*(_record(target, record) for target, record in ticket["record"].items()))
    if reasons := Counter(one["reason"] for one in ticket["no_trade"]).most_common():
        say("", *(f"No trade on {counted(count, 'ladder')}: {PASSES[reason]}." for reason, count in reasons))
    say(*ticket["notes"])


def show_orders(orders: Sequence[dict[str, Any]]) -> None:
    """A table for each venue's sales and one for its purchases. The sales come first, since they make room."""
    for action, venue in sorted(
        {(one["action"], one["venue"]) for one in orders}, key=lambda key: (key[0] == "buy", key)
    ):
        quote, money = ("Ask", "Stake") if action == "buy" else ("Bid", "Cash")
        say(f"{action.title()} at {venue}")
        headers = ["", "", "", "", f"{quote}×size", "Worth", "Limit", "Shares", money, "Gain", "Model", "Shape"]
        columns([headers, *(_row(one) for one in orders if (one["action"], one["venue"]) == (action, venue))], 4)
        say("")
    if orders:
        say(_LEGEND, *_cautions(orders), "")


def _row(order: dict[str, Any]) -> list[str]:
    depth = "?" if order["assumed_depth"] else size(int(order["quote_size"]))
    marks = "~" * order["assumed_spread"] + "!" * order["stale"]
    return [
        *market_of(order),
        order["side"],
        f"{marks}{cents(order['quote'])}×{depth}{'+' * (len(order['levels']) > 1)}",
        f"{order['fair_value'] * 100:.1f}",
        cents(order["limit_price"]),
        size(abs(order["shares"])),
        f"{abs(order['stake']):,.2f}",
        f"{order['expected_profit']:,.2f}",
        *(f"{order[name] * 100:+z.1f}" for name in ("edge_from_model", "edge_from_shape")),
    ]


def _cautions(orders: Sequence[dict[str, Any]]) -> list[str]:
    oldest = min(one["quoted_at"] for one in orders)
    cautions = {
        "+ The order goes on to further levels of the book.": any(len(one["levels"]) > 1 for one in orders),
        "? No size was saved with this quote, so the book may hold less.": any(one["assumed_depth"] for one in orders),
        "~ Only a midpoint is known, at which nobody can trade. The spread is assumed.": any(
            one["assumed_spread"] for one in orders
        ),
        "! This quote is stale. `emos run` saves new ones.": any(one["stale"] for one in orders),
    }
    return [text for text, applies in cautions.items() if applies] + [f"The oldest quote is of {oldest:%a %H:%M} UTC."]


def _record(target: str, record: dict[str, Any]) -> str:
    word = TARGETS[target].word
    if not record["trades"]:
        return _PAID["cannot tell"].format(word=word) + ": no paper trade at a real quote has settled."
    return _PAID[record["pays_after_costs"]].format(word=word) + (
        f": {counted(record['trades'], 'paper trade')} over {counted(record['days'], 'day')} made "
        f"{record['profit']:+,.2f}, and the control with no weather {record['control_profit']:+,.2f}."
    )
