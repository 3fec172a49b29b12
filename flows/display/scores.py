"""Scores and verdicts in the terminal. Tables are kept narrow enough for 80 columns."""

import logging
from collections.abc import Callable
from typing import Any

from emos.report.formats import NOTHING, interval, market_name, number, profit_beside_control, set_aside_lines, wait
from emos.scores.intervals import Estimate
from flows.display.console import show, table

log = logging.getLogger(__name__)


def show_scores(content: dict[str, Any]) -> None:
    pooled = content["pooled"]
    if not pooled["station_days"] and not pooled["events"]:
        show("No forecast has resolved yet. `emos run` issues them, and `emos backtest` replays the past.")
        return
    rows = [*content["stations"], pooled]
    priced = [row for row in rows if row["events"]]
    label = "Simulated: " * content["simulated"]

    def listing(
        title: str, shown: list[dict[str, Any]], columns: dict[str, Callable[[dict[str, Any]], object]]
    ) -> None:
        cells = [[market_name(row, rows), *(cell(row) for cell in columns.values())] for row in shown]
        show(table(label + title, ["Station", *columns], cells))

    show(content["title"], "")
    listing(
        "The forecast",
        rows,
        {
            "Days": lambda row: row["station_days"],
            "CRPS °C": lambda row: number(row["crps"]),
            "80% interval\ncovers": lambda row: number(row["coverage_80"].value, ".0%"),
            "Calibrated": lambda row: row["calibrated"],
        },
    )
    if priced:
        listing(
            "Against the market, on whole ladders (lower is better)",
            priced,
            {
                "Events": lambda row: row["events"],
                "Brier\nmodel": lambda row: number(row["brier_model"], ".4f"),
                "\nmarket": lambda row: number(row["brier_market"], ".4f"),
                "Model − market\n[95% interval]": lambda row: interval(row["brier_difference"]),
                "Log loss\nmodel": lambda row: number(row["log_loss_model"]),
                " \nmarket": lambda row: number(row["log_loss_market"]),
            },
        )
        listing(
            "Verdicts, safe to read daily (* under 200 events: too small a sample)",
            priced,
            {
                "Verdict": lambda row: row["verdict"] + "*" * row["sample_too_small"],
                "More\ndays": wait,
                "Adds\ninformation": lambda row: row["adds_information"] or NOTHING,
                "Pays after\ncosts": lambda row: row["pays_after_costs"] or NOTHING,
                "Weak layer": lambda row: row["weak_layer"] or NOTHING,
            },
        )
        _show_pooled(pooled)
    _show_recipes(content["recipes"])
    _show_notes(content)


def show_trial(trial: dict[str, Any], ordered_by: str) -> None:
    if not trial["gains"]:
        show("Too few forecasts to compare recalibrators.")
        return
    rows = [[method, interval(Estimate(**gain), "+.4f", note=True)] for method, gain in trial["gains"].items()]
    show(
        table("Recalibrators", ["Method", "Fall in log loss [95% interval]"], rows, text_columns=2),
        f"Fitted on the first {trial['training_events']:,} by {ordered_by}, "
        f"tested on the last {trial['test_events']:,}. "
        + (
            f"Worth adopting: {trial['adopted']['method']}."
            if trial["adopted"]
            else "None has a clear gain on a large enough sample."
        ),
    )


def _show_pooled(pooled: dict[str, Any]) -> None:
    show(
        "Brier ÷ the market's:",
        f"  the model               {interval(pooled['brier_ratio_model'], '.3f')}",
        f"  pooled with the market  {interval(pooled['brier_ratio_pooled'], '.3f')}",
        f"  the market, sharpened   {interval(pooled['brier_ratio_sharpened'], '.3f')}",
        "Conditional, on only the bins where either says more than 5%: "
        f"model {number(pooled['conditional_brier_model'], '.4f')}, "
        f"market {number(pooled['conditional_brier_market'], '.4f')}, "
        f"difference {interval(pooled['conditional_brier_difference'], note=True)}.",
    )
    if (paper := pooled["detail"]["paper"]) and (paper["trades"] or paper["control_trades"]):
        show(f"Paper trading: {profit_beside_control(paper)}")
    if paper and paper["trades"]:
        show(
            f"Edge believed {paper['believed_edge']:+.1%}, "
            f"realised {interval(paper['realised_edge'], '+.1%', note=True)}."
        )


def _show_recipes(recipes: list[dict[str, Any]]) -> None:
    if recipes:
        headers = [
            "Recipe",
            "Lead",
            "Days",
            "CRPS in\ntraining",
            "Out of\nsample",
            "Against the first\n[95% interval]",
            "Log\nloss",
        ]
        rows = [
            [
                *(
                    row["recipe"],
                    row["lead"],
                    row["station_days"],
                    number(row["training_crps"]),
                    number(row["crps"].value),
                ),
                *(interval(row["crps_cost"]) if row["crps_cost"].value else "", number(row["log_loss"].value)),
            ]
            for row in recipes
        ]
        show("", table("Recipes, each on the days that it shares with the first", headers, rows))
    for row in recipes:
        if row["without"]:
            show(
                f"At lead {row['lead']}, {row['without']} gains {interval(row['crps_cost'])} °C of CRPS and "
                f"{interval(row['log_loss_cost'])} of log loss, on {row['station_days']:,} station-days."
            )


def _show_notes(content: dict[str, Any]) -> None:
    for row in content["pooled"]["detail"]["baselines"]:
        if row["beaten"] is False and row["lead"] > 0:
            show(
                f"At lead {row['lead']} the model is not shown to beat {row['baseline']}: "
                f"its CRPS less that is {interval(row['crps_difference'])}."
            )
    for reason, count in content["left_out"].items():
        show(f"Left out: {count:,} {reason}.")
    show(*set_aside_lines(content))
    if content["provisional_forecasts"]:
        show(f"Provisional, with under 60 observed days behind them: {content['provisional_forecasts']:,} forecasts.")
    if content["fits_not_converged"]:
        log.info(f"{content['fits_not_converged']} fits did not converge. Each saved fit says whether it did.")
