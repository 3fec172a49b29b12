"""What the store holds and lacks, in the terminal."""

from typing import Any

from emos.core.targets import TARGETS
from emos.report.formats import NOTHING, number
from emos.report.phrases import set_aside_lines
from flows.display.console import show, table
from ingest.store.naming import IMPORTED_SUFFIX


def _show_records(content: dict[str, Any], target: str) -> None:
    def span(row: dict[str, Any]) -> list[str]:
        return [row["first"] or NOTHING, row["last"] or NOTHING, number(row["missing_days"], ",.0f")]

    sources = [
        [
            row["source"],
            row["stations"],
            *span(row),
            f"{row['age_hours']:,.0f} h",
            "retired" if row["retired"] else "stale" * row["stale"],
        ]
        for row in content["sources"]
        if row["target"] == target
    ]
    stations = [
        [
            f"{row['station']} {row['city']}",
            *span(row),
            row["results"],
            number(row["in_paying_bin"], ".1%"),
            "stale" * row["stale"],
        ]
        for row in content["stations"]
        if row["target"] == target
    ]
    word = TARGETS[target].word
    if sources or stations:
        show(
            table(
                f"Forecasts of the {word}",
                ["Source", "Stations", "First", "Last", "Days\nmissing", "Newest\nrun", ""],
                sources,
            ),
            table(
                f"Observations of the {word}",
                ["Station", "First", "Last", "Days\nmissing", "Results", "In the bin\nthat paid", ""],
                stations,
            ),
        )


def show_status(content: dict[str, Any]) -> None:
    show(f"Store: {content['store']}", "")
    for target in TARGETS:
        _show_records(content, target)
    show(*content["flooring_failures"])
    if apart := sorted({row["source"] for row in content["sources"] if row["source"].endswith(IMPORTED_SUFFIX)}):
        show(f"Imported under a feed's name, and kept apart from that feed: {', '.join(apart)}.")
    if days := content["days_resting_on_an_inferred_speci"]:
        show(f"On {days} archived days the highest report is off schedule and unlabelled, and was taken for a SPECI.")
    show(*set_aside_lines(content))
    if content["last_run"]:
        show(f"Last daily run: {content['last_run']:%Y-%m-%d %H:%M} UTC.", *(f"  {one}" for one in content["problems"]))
    if "feeds" in content:
        rows = [[name, problem or "holds"] for name, problem in content["feeds"].items()]
        show(table("Feeds", ["Route", "Contract"], rows, text_columns=2))
