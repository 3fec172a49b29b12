"""A backtest's trading under other assumptions, in the terminal."""

from typing import Any

from emos.report.formats import counted, number
from flows.display.narrow import columns, say

_ASSUMED = {
    "target": "Target",
    "probability": "Belief",
    "fee_rate": "Fee",
    "spread": "Spread",
    "kelly_fraction": "Kelly",
    "min_edge": "Edge",
}
_PAYS = {"cannot tell": "?", "no trades": "–"}


def show_scenarios(shown: dict[str, Any]) -> None:
    rows = shown["scenarios"]
    varied = [name for name in _ASSUMED if len({row[name] for row in rows}) > 1]
    fixed = [f"{_ASSUMED[name].lower()} {_value(rows[0][name])}" for name in _ASSUMED if name not in varied]
    say(
        f"{'Simulated paper' if shown['simulated'] else 'Paper'} trading on "
        f"{counted(shown['events'], 'event')}, {shown['first']} to {shown['last']}.",
        ", ".join([f"Bankroll {shown['bankroll']:,.0f}", *fixed]) + ".",
        "",
    )
    headers = [*map(_ASSUMED.__getitem__, varied), "Trades", "Profit", "Control", "Return", "95%", "Fall", "Pays"]
    columns([headers, *([*(_value(row[name]) for name in varied), *_results(row)] for row in rows)], len(varied))
    say(
        "",
        "The control trades on prices and no weather. Return is profit ÷ stake, and Fall is the worst drawdown. "
        "Pays is the verdict at real quotes, and ? is that it cannot be told.",
    )
    if any(row["at_an_assumed_spread"] for row in rows):
        say("~ This profit rests on midpoints, at which nobody could have bought. Those trades count in no verdict.")
    if len(rows) > 1:
        say(
            f"The best of {len(rows)} flatters: it was picked with the results known. Pays allows for these "
            f"{len(rows)}, but not for others that you have tried, and the 95% intervals allow for none."
        )
    if not shown["settings_match"]:
        say("With no options, today's `paper` settings make other trades than those in this folder's trades.csv.")


def _value(value: str | float | None) -> str:
    return "as it was" if value is None else value if isinstance(value, str) else f"{value:g}"


def _results(row: dict[str, Any]) -> list[str]:
    edge = row["realised_edge"]
    return [
        f"{row['trades']:,}",
        "~" * bool(row["at_an_assumed_spread"]) + f"{row['profit']:+z,.0f}",
        f"{row['control_profit']:+z,.0f}",
        number(edge.value, "+z.0%"),
        f"{number(edge.low * 100, '+z.0f')}…{number(edge.high * 100, '+z.0f')}",
        f"{row['max_drawdown']:.0%}",
        _PAYS.get(row["pays_after_costs"], row["pays_after_costs"]),
    ]
