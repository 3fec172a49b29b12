"""`emos audit`."""

from pathlib import Path
from typing import Any

from emos.report.formats import interval, number, percent, to_json
from emos.report.page import render_page
from emos.scoring.audit import audit
from flows.display.console import say, show, show_json, table
from flows.display.files import write_files
from flows.display.scores import show_trial
from ingest.files.audit import parse_audit


def audit_file(path: Path, day_first: bool | None, tiers: int, out: Path | None, as_json: bool) -> None:
    rows, left_out = parse_audit(path, day_first)
    content = audit(rows, tiers) | {"left_out": left_out, "title": f"Audit of {path.name}"}
    if as_json:
        show_json(content)
    else:
        _show(content)
    if out:
        write_files(out, {"audit.json": to_json(content), "audit.html": render_page(content, "audit.html")})
        say(f"Report: {out / 'audit.html'}")


def _show(content: dict[str, Any]) -> None:
    names = {
        "brier": "Brier",
        "brier_skill": "Skill against the base rate",
        "log_loss": "Log loss",
        "ece": "ECE",
        "auc": "ROC AUC",
    }
    names |= {part: f"Brier's {part}" for part in ("reliability", "resolution", "uncertainty")}
    rows = [[label, number(content[name], ".4f")] for name, label in names.items()]
    rows += [
        [f"By event: {name.replace('_', ' ')}", number(value, ".4f")]
        for name, value in content.get("multiclass", {}).items()
    ]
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
    show(
        f"Diagnosis: {content['confidence']}. "
        f"Confidence − accuracy is {interval(content['confidence_minus_accuracy'], note=True)}."
    )
    if market := content.get("market"):
        show(
            f"Brier − the market's, on {market['n']:,} forecasts: "
            f"{interval(market['brier_difference'], '+.4f', note=True)}."
        )
    if content["sample_too_small"]:
        show("Under 200 resolved forecasts: the sample is too small to rely on.")
    if content["left_out"]:
        show(f"Left out: {content['left_out']:,} rows that lack a probability or an outcome, or whose event does.")
