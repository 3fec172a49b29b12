"""`emos audit`."""

import logging
from pathlib import Path

from emos.evaluation.audit import audit
from emos.report.audit_words import calibration_in_words, caveats, market_in_words, named_scores
from emos.report.page import render_page
from emos.report.writing import to_json
from flows.display.audit import show_audit
from flows.display.console import show_json
from flows.display.files import write_files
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
        show_audit(content)
    if out:
        page = render_page(content | {"scores": named_scores(content)}, "audit.html")
        write_files(out, {"audit.json": to_json(content), "audit.html": page})
        log.info(f"Report: {out / 'audit.html'}")
