"""Writing a report's files, and showing its headline."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from emos.report.files import Report, files_of
from flows.display.console import show_json
from flows.display.files import write_files
from flows.display.ladders import show_ladders
from flows.display.scores import show_scores

log = logging.getLogger(__name__)


def publish(
    report: Report,
    folder: Path,
    as_json: bool,
    ladders: Sequence[dict[str, Any]] = (),
    portfolio: dict[str, Any] | None = None,
) -> None:
    """The files come first, so that a closed pipe cannot lose them. Ladders of both targets need their `portfolio`."""
    write_files(folder, files_of([report]))
    if as_json:
        show_json(report.content)
    else:
        if ladders:
            show_ladders(ladders, portfolio or report.content["portfolio"])
        show_scores(report.content)
    log.info(f"{'Simulated report' if report.content['simulated'] else 'Report'}: {folder / 'report.html'}")
