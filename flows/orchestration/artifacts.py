"""What a flow run leaves on the server for people to read."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from prefect.artifacts import create_markdown_artifact

from emos.core.targets import TMIN
from emos.report.formats import percent
from emos.report.phrases import portfolio_total, trade_advice
from flows.commands.run import Issued
from flows.display.progress import account_of
from flows.display.text import in_markdown
from ingest.planning.outcomes import Tally


def keep_sources(tallies: Mapping[str, Tally]) -> None:
    rows = [[source, tally.outcome, " ".join(account_of(tally))] for source, tally in tallies.items()]
    create_markdown_artifact(_table(["Source", "Outcome", "Why"], rows), "emos-sources", "How each source went")


def keep_forecasts(issued: Issued) -> None:
    create_markdown_artifact(forecasts_page(issued), "emos-forecasts", "The forecasts and the paper trades")


def forecasts_page(issued: Issued) -> str:
    trades = [
        [_title(ladder), trade["bin"], trade["side"], f"{trade['stake']:.2f}", f"{trade['edge'] * 100:.1f}"]
        for ladder in issued.ladders
        for trade in ladder["paper_trades"]
    ]
    blocks = [f"# Issued {issued.decided_at:%Y-%m-%d %H:%M} UTC", "## Paper trades", portfolio_total(issued.portfolio)]
    if trades:
        blocks.append(_table(["Market", "Bin", "Side", "Stake", "Edge, points"], trades))
    blocks.append("## Forecasts")
    blocks += map(_ladder, issued.ladders)
    return "\n\n".join(blocks)


def _ladder(ladder: dict[str, Any]) -> str:
    shown = ["model"] if ladder["no_market"] else ["model", "market", "pooled"]
    rows = [[row["label"], *(percent(row[f"p_{name}"]) for name in shown)] for row in ladder["bins"]]
    notes = [f"Centre {ladder['centre']:.1f}°{ladder['unit']}.", trade_advice(ladder), *ladder["flags"]]
    if ladder["provisional"]:
        notes.append("Provisional.")
    table = _table(["Bin", *map(str.capitalize, shown)], rows)
    return f"### {in_markdown(_title(ladder))}\n\n{in_markdown(' '.join(notes))}\n\n{table}"


def _title(ladder: dict[str, Any]) -> str:
    low = ", low" * (ladder["target"] == TMIN.name)
    return f"{ladder['city']} ({ladder['station']}), {ladder['date']}, {ladder['venue'] or ladder['truth']}{low}"


def _table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [headers, ["---"] * len(headers), *rows]
    return "\n".join(f"| {' | '.join(map(in_markdown, line))} |" for line in lines)
