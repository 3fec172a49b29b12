"""Phrases that the terminal and the page share."""

from typing import Any

from emos.evaluation.verdicts import MIN_DAYS
from emos.report.formats import NOTHING, counted
from emos.trading.portfolio import PASSES

_MOST_NAMED = 10


def market_name(row: dict[str, Any], rows: list[dict[str, Any]]) -> str:
    """The venue is named only where a station has several rows."""
    several = sum(other["station"] == row["station"] for other in rows) > 1
    return " ".join(filter(None, [row["station"], row["city"], (row["venue"] or row["truth"]) if several else None]))


def wait(row: dict[str, Any]) -> str:
    """About how many more days would settle a verdict."""
    verdict = row["lead_over_market"]
    if row["verdict"] != "cannot tell" or verdict.days < MIN_DAYS:
        return NOTHING
    return ">3,650" if verdict.more_days is None else f"~{float(f'{verdict.more_days:.2g}'):,.0f}"


def trade_advice(ladder: dict[str, Any]) -> str:
    def listed(trades: list[dict[str, Any]]) -> str:
        return "; ".join(
            f"{one['side']} on {one['bin']} for {one['stake']:.2f} (edge {one['edge'] * 100:.1f} points)"
            for one in trades
        )

    held = f" Held: {listed(ladder['held'])}." if ladder["held"] else ""
    if ladder["no_market"]:
        return f"No prices: {ladder['no_market']}.{held}"
    if ladder["paper_trades"]:
        return f"On paper: {listed(ladder['paper_trades'])}.{held}"
    return f"No trade: {PASSES.get(ladder['no_trade'], 'none was booked')}.{held}"


def portfolio_total(portfolio: dict[str, Any]) -> str:
    return (
        f"On paper: {counted(portfolio['new_trades'], 'new trade')} for {portfolio['new']:,.2f}. With what is held, "
        f"{portfolio['open']:,.2f} is open, against a cap of {portfolio['cap']:,.2f} on a bankroll of "
        f"{portfolio['bankroll']:,.2f}."
    )


def profit_beside_control(paper: dict[str, Any]) -> str:
    assumed = paper["at_an_assumed_spread"]
    return (
        f"{paper['trades']:,} trades made {paper['profit']:+,.2f}. The control, with prices and no weather, made "
        f"{paper['control_profit']:+,.2f} on {paper['control_trades']:,}."
        + f" Of ours, {assumed:,} had only a midpoint, at which nobody could have bought, and count in no verdict."
        * bool(assumed)
    )


def set_aside_lines(content: dict[str, Any]) -> list[str]:
    """The latest values that were not used, from a report or from `health`."""
    far = {"reason": "far from the other sources"}
    rows = content.get("health", content)["set_aside"]
    rows = rows + [row | far | {"what": row["source"]} for row in content.get("sources_set_aside", [])]
    lines = [
        f"Set aside: {row['station']} on {row['date']}, {row['what']} of {row['value_c']:.1f} °C, {row['reason']}."
        for row in sorted(rows, key=lambda row: row["date"])[-_MOST_NAMED:]
    ]
    return lines + [f"{len(rows) - len(lines):,} earlier ones are in the JSON."] * (len(rows) > len(lines))
