"""`emos audit`."""

import logging
from pathlib import Path
from typing import Any

from emos.evaluation.audit import audit
from emos.evaluation.audit_words import calibration_in_words, caveats, market_in_words, named_scores
from emos.report.formats import interval, number, percent, to_json
from emos.report.page import render_page
from flows.display.console import show, show_json, table
from flows.display.files import write_files
from flows.display.scores import show_trial
from ingest.files.account import NO_VALUE
from ingest.files.audit import UNFINISHED_EVENT, parse_audit
from ingest.files.given import Given

log = logging.getLogger(__name__)


def audit_file(path: Path, given: Given, tiers: int, out: Path | None, as_json: bool) -> None:
    rows, account = parse_audit(path, given.day_first, given.columns, given.sheet)
    content = audit(rows, tiers)
    content |= {
        "findings": [calibration_in_words(content), market_in_words(content)],
        "notes": [*caveats(content), *account.sentences()],
        "left_out": sum(account.not_read.get(reason, 0) for reason in (NO_VALUE, UNFINISHED_EVENT)),
        "not_read": account.not_read,
        "ignored_columns": account.ignored_columns,
        "title": f"Audit of {path.name}",
    }
    if as_json:
        show_json(content)
    else:
        _show(content)
    if out:
        page = render_page(content | {"scores": named_scores(content)}, "audit.html")
        write_files(out, {"audit.json": to_json(content), "audit.html": page})
        log.info(f"Report: {out / 'audit.html'}")


def _show(content: dict[str, Any]) -> None:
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
