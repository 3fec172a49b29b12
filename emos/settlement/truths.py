"""What a market can settle on. One airport can have several truths, each with its own day."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from emos.arrays import Array
from emos.timeline import DAY, day_starts

Counts = Literal["all_reports", "routine_reports", "climate_report"]


@dataclass(frozen=True)
class Truth:
    name: str
    standard_time: bool

    def starts(self, dates: Array, zone: str) -> Array:
        return day_starts(dates, zone, standard_time=self.standard_time)

    def ends(self, dates: Array, zone: str) -> Array:
        return self.starts(np.asarray(dates + DAY), zone)


METAR = Truth("metar", standard_time=False)
CLIMATE_REPORT = Truth("cli", standard_time=True)

TRUTHS = {truth.name: truth for truth in (METAR, CLIMATE_REPORT)}
TRUTH_COUNTED: dict[Counts, Truth] = {
    "all_reports": METAR,
    "routine_reports": METAR,
    "climate_report": CLIMATE_REPORT,
}
