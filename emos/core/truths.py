"""What a market can settle on. One airport can have several truths, each with its own day."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from emos.core.arrays import Array

Counts = Literal["all_reports", "routine_reports", "climate_report"]


@dataclass(frozen=True)
class Truth:
    name: str
    standard_time: bool

    def starts(self, dates: Array, zone: str) -> Array:
        # Imported here so that listing the stations does not wait for pandas.
        from emos.core.timeline import day_starts

        return day_starts(dates, zone, standard_time=self.standard_time)

    def ends(self, dates: Array, zone: str) -> Array:
        return self.starts(np.asarray(dates + np.timedelta64(1, "D")), zone)


METAR = Truth("metar", standard_time=False)
CLIMATE_REPORT = Truth("cli", standard_time=True)

TRUTHS = {truth.name: truth for truth in (METAR, CLIMATE_REPORT)}
TRUTH_COUNTED: dict[Counts, Truth] = {
    "all_reports": METAR,
    "routine_reports": METAR,
    "climate_report": CLIMATE_REPORT,
}
# An observation's basis is its truth's name where it was imported, and what counted where it was fetched.
TRUTH_OF_BASIS: dict[str, Truth] = {**TRUTHS, **{str(counts): truth for counts, truth in TRUTH_COUNTED.items()}}
