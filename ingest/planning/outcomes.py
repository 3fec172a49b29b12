"""How each source's fetch went."""

from dataclasses import dataclass, field
from enum import StrEnum

from ingest.planning.runner import Finished
from ingest.store import schema
from ingest.transport.jobs import NOTE


class Outcome(StrEnum):
    COMPLETED = "Completed"
    NOTHING_NEW = "NothingNew"
    # Something came, but not everything, or not by the first route.
    PARTIAL = "Partial"
    # Nothing came, although no job failed: the data is late, or the fetch stopped first.
    SKIPPED = "Skipped"
    FAILED = "Failed"


@dataclass
class Tally:
    """One source's jobs. A job counts as finished once what it brought is stored."""

    planned: int = 0
    finished: int = 0
    brought_data: bool = False
    broke_off: bool = False
    problems: list[str] = field(default_factory=list)

    def add(self, job: Finished) -> None:
        self.finished += 1
        self.brought_data |= any(table != schema.FETCHED.name for table in job.batch.rows)
        self.broke_off |= job.broke_off
        self.problems += job.problems

    @property
    def outcome(self) -> Outcome:
        if not self.planned:
            return Outcome.NOTHING_NEW
        if self.finished == self.planned and all(problem.startswith(NOTE) for problem in self.problems):
            return Outcome.COMPLETED
        if self.brought_data:
            return Outcome.PARTIAL
        return Outcome.FAILED if self.broke_off else Outcome.SKIPPED
