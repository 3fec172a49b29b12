"""Numbers and tables as text: for people, for JSON and for spreadsheets."""

import dataclasses
import datetime as dt
import json
import math
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow

from emos.evaluation.verdicts import MIN_DAYS
from emos.scores.intervals import Estimate
from emos.trading.portfolio import PASSES

NOTHING = "–"
_MOST_NAMED = 10


def number(value: float | None, spec: str = ".3f") -> str:
    return NOTHING if value is None or not math.isfinite(value) else format(value, spec)


def percent(value: float | None) -> str:
    """Never 0% or 100% for something that is merely unlikely or likely."""
    if value is not None and (0 < value < 0.0005 or 0.9995 <= value < 1):
        return "<0.1%" if value < 0.5 else ">99.9%"
    return number(value, ".1%")


def chance(value: float) -> str:
    return "<1%" if value < 0.01 else ">99%" if value > 0.99 else f"{value:.0%}"


def cents(price: float | None) -> str:
    """A price or an edge of a share that pays 1, with its tenth only where it has one."""
    return number(None if price is None else price * 100, ".1f").removesuffix(".0")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def interval(estimate: Estimate, spec: str = "+.3f", *, note: bool = False) -> str:
    if math.isnan(estimate.low):
        return number(estimate.value, spec)
    crossing = ", which crosses zero" * (note and estimate.crosses_zero)
    return f"{estimate.value:{spec}} [{estimate.low:{spec}}, {estimate.high:{spec}}]{crossing}"


def plain(value: Any) -> Any:
    """JSON's own types. A missing or infinite number becomes null."""
    if isinstance(value, dict):
        return {str(name): plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, np.generic):
        return plain(value.item())
    if isinstance(value, dt.date):
        return None if value is pd.NaT else value.isoformat()
    if dataclasses.is_dataclass(value):
        return plain(vars(value))
    return str(value) if isinstance(value, Path) else value


def to_json(value: Any) -> str:
    return json.dumps(plain(value), indent=1, allow_nan=False)


def to_csv(table: pd.DataFrame) -> str:
    """Full precision, empty open ends, and no text that a spreadsheet would run as a formula."""
    table = table.copy()
    for name, column in table.items():
        if isinstance(column.dtype, pd.DatetimeTZDtype):
            position, times = pd.factorize(column)
            written = times.astype(str).str.replace(" ", "T").str.replace("+00:00", "Z")
            table[name] = pd.Categorical.from_codes(position, written)
        elif name in ("low", "high"):
            table[name] = column.astype(float).replace([-np.inf, np.inf], np.nan).astype("Int64")
        elif column.dtype == float:
            # Arrow writes the same shortest digits several times faster than pandas does.
            table[name] = pd.array(pyarrow.array(column).cast(pyarrow.string()), "str")
        elif pd.api.types.infer_dtype(column) == "string":
            table[name] = column.str.replace(r"^([=+\-@\t\r])", r"'\1", regex=True)
    text: str = table.to_csv(index=False, lineterminator="\n")
    return text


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
