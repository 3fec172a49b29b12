"""The model against the market, in tables of at most 80 columns."""

from collections.abc import Callable
from typing import Any

from emos.evaluation.comparison import VERDICTS
from emos.evaluation.verdicts import Verdict
from emos.report.formats import NOTHING, chance, interval, number
from emos.report.phrases import market_name, profit_beside_control, wait
from flows.display.console import show, table

Row = dict[str, Any]
DRIFT = {"yes": "toward", "no": "away", "cannot tell": "cannot tell"}


def show_rows(content: Row, title: str, shown: list[Row], columns: dict[str, Callable[[Row], object]]) -> None:
    rows = [*content["stations"], content["pooled"]]
    cells = [[market_name(row, rows), *(cell(row) for cell in columns.values())] for row in shown]
    show(table("Simulated: " * content["simulated"] + title, ["Station", *columns], cells))


def show_verdicts(content: Row) -> None:
    priced = [row for row in (*content["stations"], content["pooled"]) if row["events"]]
    show_rows(
        content,
        "Lead in Brier (above zero is better): best first, under 30 days last",
        priced,
        {
            "Events": lambda row: row["events"],
            "As\nseen": lambda row: number(row["brier_lead"].value, "+.3f"),
            "Allowing for luck\n[95% interval]": _allowing_for_luck,
            "Chance\nahead": lambda row: chance(row["ranked"].chance_ahead) if row["ranked"] else NOTHING,
            "Obs. in\npaid bin": lambda row: number(row["paying_bin_share"], ".0%"),
        },
    )
    show_rows(
        content,
        f"Verdicts, {'safe to read daily' if content['read_daily'] else 'for one look'} (* under 200 events)",
        priced,
        {
            "Verdict": lambda row: row["verdict"] + "*" * row["sample_too_small"],
            "More days": _wait_toward,
            "Adds to the\nfair price": lambda row: row["adds_information"] or NOTHING,
            "Prices\ndrift": lambda row: DRIFT[row["drift"].answer] if row["drift"].days else NOTHING,
        },
    )
    if traded := [row for row in priced if row["trades"]]:
        show_rows(
            content,
            "Paper trades, beside the control's on the fair price",
            traded,
            {
                "Trades": lambda row: row["trades"],
                "Profit": lambda row: number(row["profit"], "+,.2f"),
                "The\ncontrol's": lambda row: number(row["control_profit"], "+,.2f"),
                "Pays after\ncosts": lambda row: row["pays_after_costs"] or NOTHING,
                "Weak layer": lambda row: row["weak_layer"] or NOTHING,
            },
        )
    _show_pooled(content["pooled"])
    _show_hours(content["hours"])


def _allowing_for_luck(row: Row) -> str:
    if found := row["ranked"]:
        return f"{found.value:+.3f} [{found.low:+.3f}, {found.high:+.3f}]"
    return NOTHING if row["venue"] else interval(row["brier_lead"])


def _wait_toward(row: Row) -> str:
    verdict = row["lead_over_market"]
    return wait(row) + f" to {VERDICTS[verdict.toward]}" * (wait(row) != NOTHING and verdict.more_days is not None)


def _bounded(verdict: Verdict, spec: str) -> str:
    ends = f" [{verdict.low:{spec}}, {verdict.high:{spec}}]" if verdict.high < float("inf") else ""
    return number(verdict.gain, spec) + ends


def _show_pooled(pooled: Row) -> None:
    forecasters = {"model": "The model", "fair": "Fair: prices alone", "pooled": "The pool"}
    gains = {"model": pooled["log_loss_difference"].negated()}
    gains |= {name: pooled[f"log_loss_gain_{name}"] for name in ("fair", "pooled")}
    rows = [
        [label, interval(pooled[f"brier_ratio_{name}"], ".3f"), interval(gains[name])]
        for name, label in forecasters.items()
    ]
    show(table("Against the market, with 95% intervals", ["", "Brier ÷ its", "Gain in log loss"], rows))
    if pooled["adds_information"]:
        show(
            f"The model's lead over the fair price is {_bounded(pooled['lead_over_fair'], '+.3f')}: "
            f"{pooled['verdict_against_fair']}."
        )
    if (drift := pooled["drift"]).days:
        show(f"In 6 hours prices closed {_bounded(drift, '+.1%')} of their gap to the model. That is no profit.")
    if pooled["detail"]["tiers"]:
        show(f"Do the tiers add to the probability itself? {pooled['detail']['tiers_add'].capitalize()}.")
    if (paper := pooled["detail"]["paper"]) and (paper["trades"] or paper["control_trades"]):
        show(f"Paper trading: {profit_beside_control(paper)}")
    if paper and paper["trades"]:
        show(
            f"Edge believed {paper['believed_edge']:+.1%}, realised {interval(paper['realised_edge'], '+.1%')}.",
            f"Closing-line value, which is no profit: {interval(paper['closing_line_value'], '+.1%')} of the stake.",
        )


def _show_hours(hours: list[Row]) -> None:
    if not hours:
        return
    columns: dict[str, Callable[[Row], object]] = {
        "Decided at": lambda row: row["at"],
        "CRPS\n°C": lambda row: number(row["crps"]),
        "Events": lambda row: row["events"],
        "Lead in\nBrier": lambda row: number(row["brier_lead"].value, "+.3f"),
        "Pool's\ngain": lambda row: number(row["log_loss_gain_pooled"].value, "+.3f"),
        "Trades": lambda row: row["trades"],
        "Edge": lambda row: number(row["believed_edge"], "+.0%"),
        "Profit": lambda row: number(row["profit"], "+,.0f"),
        "The\ncontrol's": lambda row: number(row["control_profit"], "+,.0f"),
    }
    show(
        "",
        table(
            "By time of day, each on its own events",
            list(columns),
            [[cell(row) for cell in columns.values()] for row in hours],
        ),
        f"The best of {len(hours)} times flatters: expect less from it on other days.",
    )
