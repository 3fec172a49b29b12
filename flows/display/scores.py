"""Scores and verdicts in the terminal. Tables are kept narrow enough for 80 columns."""

import logging
from typing import Any

from emos.report.formats import interval, number
from emos.report.phrases import set_aside_lines
from emos.scores.intervals import Estimate
from flows.display.console import show, table
from flows.display.verdicts import show_rows, show_verdicts

log = logging.getLogger(__name__)


def show_scores(content: dict[str, Any]) -> None:
    pooled = content["pooled"]
    if not pooled["station_days"] and not pooled["events"]:
        show("No forecast has resolved yet. `emos run` issues them, and `emos backtest` replays the past.")
        return
    show(content["title"], "", "Simulated: " * content["simulated"] + content["answer"], "")
    show_rows(
        content,
        "The forecast",
        [*content["stations"], pooled],
        {
            "Days": lambda row: row["station_days"],
            "CRPS °C": lambda row: number(row["crps"]),
            "80% interval\ncovers": lambda row: number(row["coverage_80"].value, ".0%"),
            "Calibrated": lambda row: row["calibrated"],
        },
    )
    if pooled["events"]:
        show_verdicts(content)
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
                f"its lead in CRPS is {interval(row['crps_difference'].negated())}."
            )
    for reason, count in content["left_out"].items():
        show(f"Left out: {count:,} {reason}.")
    show(*set_aside_lines(content))
    if content["provisional_forecasts"]:
        show(f"Provisional, with under 60 observed days behind them: {content['provisional_forecasts']:,} forecasts.")
    if content["fits_not_converged"]:
        log.info(f"{content['fits_not_converged']} fits did not converge. Each saved fit says whether it did.")
