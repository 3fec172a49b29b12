"""What a route gives for one run at one station."""

import datetime as dt
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from emos.core.arrays import Array
from emos.core.stations import Station
from emos.core.timeline import HOUR, instant
from emos.core.units import is_impossible


@dataclass(frozen=True)
class Samples:
    """`celsius` is [step, member], with NaN for a gap. `weather` holds further variables, each [step].

    Steps begin at the run. Only a pseudo-run, whose `init_time` is nominal, has a `first_time` instead.
    """

    station: Station
    init_time: dt.datetime
    step_hours: int
    celsius: Array
    first_time: dt.datetime | None = None
    weather: Mapping[str, Array] = field(default_factory=dict)

    @property
    def valid_times(self) -> Array:
        return instant(self.first_time or self.init_time) + np.arange(len(self.celsius)) * self.step_hours * HOUR

    @property
    def complete(self) -> bool:
        return bool(self.celsius.size and not (np.isnan(self.celsius) | is_impossible(self.celsius)).any())

    def first_members(self, members: int) -> "Samples":
        return replace(self, celsius=self.celsius[:, :members])
