"""An audit in the terminal."""

from typing import Any

from emos.report.audit_words import named_scores
from emos.report.formats import interval, number, percent
from flows.display.console import show, table
from flows.display.scores import show_trial


def show_audit(content: dict[str, Any]) -> None:
    show(*content["findings"], *content["notes"], "")
    rows = [[label, number(value, ".4f")] for label, value in named_scores(content).items()]
    if (market := content.get("market")) and not market["too_few_to_judge"]:
        rows.append(
            [
                f"Lead in Brier over the market, on {market['n']:,} rows",
                interval(market["brier_difference"].negated(), "+.4f"),
            ]
        )
    show(table(f"{content['title']}: {content['n']:,} forecasts", ["Score", ""], rows))
    buckets = [
        [
            percent(row["forecast"]),
            percent(row["observed"]),
            f"[{row['low']:.0%}, {row['high']:.0%}]",
            f"{row['count']:,}",
            "too few" * row["too_small"],
        ]
        for row in content["reliability_diagram"]
    ]
    show(table("Reliability", ["Said", "Happened", "95% interval", "Forecasts", ""], buckets, text_columns=0))
    show_trial(content["recalibration"], content["ordered_by"])
    if content["tiers"]:
        tiers = [
            [row["tier"], f"{row['calls']:,}", percent(row["confidence"]), percent(row["accuracy"])]
            for row in content["tiers"]
        ]
        show(
            table(
                "Tiers: reliability, never edge",
                ["Tier", "Later calls", "Confidence", "Were right"],
                tiers,
                text_columns=0,
            )
        )
    else:
        show("Too few forecasts between 10% and 90% for tiers.")
