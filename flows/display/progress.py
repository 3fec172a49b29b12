"""Telling the user what a fetch costs, and how far it has come."""

import re
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass

from rich.filesize import decimal

from flows.display.console import say
from ingest.transport.jobs import NOTE, Cost, Job

_SECONDS_BETWEEN_LINES = 10
_DATE = re.compile(r"\d{4}-\d\d-\d\d")


def total_cost(jobs: Sequence[Job]) -> Cost:
    return sum((job.cost for job in jobs), Cost(0, 0))


def describe(cost: Cost) -> str:
    return f"about {cost.requests:,} requests and {decimal(cost.bytes)}"


@dataclass
class Progress:
    _last_line: float = 0.0

    def approve(self, jobs: Sequence[Job], fallback: bool) -> bool:
        routes = ", ".join(dict.fromkeys(job.route for job in jobs))
        say(f"{f'Trying {routes} for what is missing' if fallback else 'Fetching'}: {describe(total_cost(jobs))}.")
        self._last_line = time.monotonic()
        return True

    def advance(self, done: int, total: int) -> None:
        line = f"  {done} of {total} parts"
        if sys.stderr.isatty():
            print(line if done < total else " " * len(line), end="\r", file=sys.stderr, flush=True)
        elif time.monotonic() - self._last_line > _SECONDS_BETWEEN_LINES:
            self._last_line = time.monotonic()
            say(line)

    def tell(self, message: str) -> None:
        say(message)


def report_problems(problems: Sequence[str]) -> None:
    """One line for each cause, with the sources that it hit and the first of its dates."""
    alike: dict[str, list[tuple[str, str]]] = {}
    for problem in problems:
        who, _, cause = problem.partition(": ")
        alike.setdefault(_DATE.sub("", cause), []).append((who, cause))
    for found in alike.values():
        sources, causes = ", ".join(dict.fromkeys(who for who, _ in found)), sorted({cause for _, cause in found})
        others = f" (likewise on {len(causes) - 1} later dates)" if len(causes) > 1 else ""
        say(f"{NOTE if f'{sources}: ' == NOTE else f'Skipped {sources}: '}{causes[0]}{others}")
