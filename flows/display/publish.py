"""Writing a report's files, and showing its headline."""

from pathlib import Path

from emos.report.files import Report
from flows.display.console import say, show_json
from flows.display.scores import show_scores
from flows.workspace import write_files


def publish(report: Report, folder: Path, as_json: bool) -> None:
    write_files(folder, report.files())
    if as_json:
        show_json(report.content)
    else:
        show_scores(report.content)
    say(f"{'Simulated report' if report.content['simulated'] else 'Report'}: {folder / 'report.html'}")
