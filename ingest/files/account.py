"""What became of everything in a file."""

from dataclasses import dataclass

NO_VALUE = "without a value"


@dataclass(frozen=True)
class Account:
    """`read` and the counts in `not_read` sum to the file's rows, less its header, or to its GRIB messages."""

    file: str
    read: int
    not_read: dict[str, int]
    ignored_columns: list[str]
    counts: str = "rows"
    notes: tuple[str, ...] = ()

    def sentences(self) -> list[str]:
        """Nothing for a file of which everything was read."""
        said = list(self.notes)
        if not (self.read or self.not_read):
            said.append(f"It has no {self.counts}.")
        if self.not_read:
            reasons = ", ".join(f"{count:,} {reason}" for reason, count in self.not_read.items())
            total = self.read + sum(self.not_read.values())
            said.append(f"Read {self.read:,} of {total:,} {self.counts}. Left out: {reasons}.")
        if self.ignored_columns:
            said.append(f"Columns ignored: {', '.join(self.ignored_columns)}.")
        return said
