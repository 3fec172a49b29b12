"""Writing a report's files, and showing its headline."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from emos.report.files import Report, content_of, files_of
from flows.display.console import show_json
from flows.display.files import write_files
from flows.display.ladders import show_ladders
from flows.display.scores import show_scores

log = logging.getLogger(__name__)


def publish(
    reports: Sequence[Report],
    folder: Path,
    as_json: bool,
    screen: dict[str, Any] | None = None,
    also_on_page: Sequence[Report] = (),
) -> None:
    """The files come first, so that a closed pipe cannot lose them. `screen` has `ladders` and a `portfolio`."""
    write_files(folder, files_of(reports, also_on_page))
    if as_json:
        show_json(content_of(reports))
    else:
        if screen and screen["ladders"]:
            show_ladders(screen["ladders"], screen["portfolio"])
        for report in reports:
            show_scores(report.content)
    log.info(f"{'Simulated report' if reports[0].content['simulated'] else 'Report'}: {folder / 'report.html'}")
