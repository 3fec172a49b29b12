"""Telling the user what a fetch costs, and how far it has come."""

import logging
import re
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rich.filesize import decimal

from ingest.planning.outcomes import Tally
from ingest.transport.jobs import NOTE, Cost, Job

log = logging.getLogger(__name__)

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
        log.info(f"{f'Trying {routes} for what is missing' if fallback else 'Fetching'}: {describe(total_cost(jobs))}.")
        self._last_line = time.monotonic()
        return True

    def advance(self, done: int, total: int) -> None:
        line = f"  {done} of {total} parts"
        if sys.stderr.isatty():
            print(line if done < total else " " * len(line), end="\r", file=sys.stderr, flush=True)
        elif time.monotonic() - self._last_line > _SECONDS_BETWEEN_LINES:
            self._last_line = time.monotonic()
            log.info(line)


def report_problems(problems: Sequence[str]) -> None:
    for line in problem_lines(problems):
        log.warning(line)


def problem_lines(problems: Sequence[str]) -> Iterator[str]:
    """One line for each cause, with the sources that it hit and the first of its dates."""
    alike: dict[str, list[tuple[str, str]]] = {}
    for problem in problems:
        who, _, cause = problem.partition(": ")
        alike.setdefault(_DATE.sub("", cause), []).append((who, cause))
    for found in alike.values():
        sources, causes = ", ".join(dict.fromkeys(who for who, _ in found)), sorted({cause for _, cause in found})
        others = f" (likewise on {len(causes) - 1} later dates)" if len(causes) > 1 else ""
        yield (f"{NOTE if f'{sources}: ' == NOTE else f'Skipped {sources}: '}{causes[0]}{others}")


def account_of(tally: Tally) -> list[str]:
    """A source's problems, and then how far it came."""
    if not tally.planned:
        return ["The store lacks nothing that this source has for these stations and dates."]
    stopped = " before the fetch stopped" if tally.finished < tally.planned else ""
    return [*problem_lines(tally.problems), f"Asked for {tally.finished} of {tally.planned} parts{stopped}."]
