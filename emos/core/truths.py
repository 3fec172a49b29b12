"""What a market can settle on. One airport can have several truths, each with its own day."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from emos.core.arrays import Array
from emos.core.units import Unit

Counts = Literal["all_reports", "routine_reports", "climate_report", "daily_extract"]


@dataclass(frozen=True)
class Truth:
    name: str
    # How it is read where no market says otherwise.
    plain_unit: Unit
    standard_time: bool = False
    # Whether its place sends METARs, which tell of a day before it has ended.
    has_reports: bool = True
    # Whether 28.7 pays 28, and not 29.
    floored: bool = False
    # Whether a value counts as it was first published, whatever is revised later.
    first_published: bool = False
    # How much later than usual its days are observed and its markets are paid.
    late_by_hours: int = 0

    def starts(self, dates: Array, zone: str) -> Array:
        # Imported here so that listing the stations does not wait for pandas.
        from emos.core.timeline import day_starts

        return day_starts(dates, zone, standard_time=self.standard_time)

    def ends(self, dates: Array, zone: str) -> Array:
        return self.starts(np.asarray(dates + np.timedelta64(1, "D")), zone)

    @property
    def lateness(self) -> np.timedelta64:
        return np.timedelta64(self.late_by_hours, "h")


METAR = Truth("metar", "C")
CLIMATE_REPORT = Truth("cli", "F", standard_time=True)
# A day's row comes about a day late, at no stated hour. Too short a delay would leak.
DAILY_EXTRACT = Truth("hko", "C", has_reports=False, floored=True, first_published=True, late_by_hours=48)

# Of several ways to count one truth, the plain one comes first.
TRUTH_COUNTED: dict[Counts, Truth] = {
    "all_reports": METAR,
    "routine_reports": METAR,
    "climate_report": CLIMATE_REPORT,
    "daily_extract": DAILY_EXTRACT,
}
TRUTHS = {truth.name: truth for truth in TRUTH_COUNTED.values()}
# An observation's basis is its truth's name where it was imported, and what counted where it was fetched.
TRUTH_OF_BASIS: dict[str, Truth] = {**TRUTHS, **{str(counts): truth for counts, truth in TRUTH_COUNTED.items()}}


def ways_to_count(truth: Truth) -> list[Counts]:
    return [counts for counts, counted in TRUTH_COUNTED.items() if counted == truth]
