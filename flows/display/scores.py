"""Scores in the terminal."""

from typing import Any

from emos.report.formats import interval, number
from flows.display.console import say, show, table


def show_scores(content: dict[str, Any]) -> None:
    rows = [*content["stations"], content["pooled"]]
    pooled = content["pooled"]
    if not pooled["station_days"] and not pooled["events"]:
        show("No forecast has resolved yet. `emos run` issues them, and `emos backtest` replays the past.")
        return
    several_venues = len({row["venue"] for row in rows} - {None}) > 1

    def name(row: dict[str, Any]) -> str:
        return " ".join(filter(None, [row["station"], row["city"], row["venue"] if several_venues else None]))

    headers = [
        "Station",
        "Days",
        "CRPS\n°C",
        "Events",
        "Brier\nmodel",
        "Brier\nmarket",
        "Model − market\n[95% interval]",
    ]
    show(
        table(
            content["title"],
            [*headers, "Log loss\nmodel", "Log loss\nmarket"],
            [
                [
                    *(name(row), row["station_days"], number(row["crps"]), row["events"]),
                    *(number(row[f"brier_{who}"], ".4f") for who in ("model", "market")),
                    interval(row["brier_difference"]),
                    *(number(row[f"log_loss_{who}"]) for who in ("model", "market")),
                ]
                for row in rows
            ],
        )
    )
    if pooled["events"]:
        show(
            "Lower is better. An interval that crosses zero cannot tell the two apart.",
            "Conditional, on only the bins where either says more than 5%: "
            f"model {number(pooled['conditional_brier_model'], '.4f')}, "
            f"market {number(pooled['conditional_brier_market'], '.4f')}, "
            f"difference {interval(pooled['conditional_brier_difference'])}.",
        )
    for reason, count in content["left_out"].items():
        show(f"Left out: {count:,} {reason}.")
    if content["provisional_forecasts"]:
        show(f"Provisional, with under 60 observed days behind them: {content['provisional_forecasts']:,} forecasts.")
    if content["fits_not_converged"]:
        say(f"{content['fits_not_converged']} fits did not converge; fits.json names them.")
