"""One station's reports as arrays: which of them stand at a given moment, and what they cover."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from emos.core.arrays import Array, row_medians
from emos.core.targets import Target
from emos.core.timeline import HOUR, instants, is_public, local_dates

# A report is a spike if it lies this far from the reports before it and from those after.
_SPIKE_C = 7.0
# With reports on one side only, a front or a storm looks the same, so it takes more.
_ONE_SIDED_SPIKE_C = 12.0
_SPIKE_WINDOW, _MOST_NEIGHBOURS = np.timedelta64(185, "m"), 12
# A day is complete when no gap in its reports is longer than these.
_LONGEST_GAP = 6 * HOUR
_LONGEST_GAP_IN_LIKELY_HOURS = np.timedelta64(130, "m")


@dataclass(frozen=True)
class Reports:
    """In order of time, and of receipt within one time. `date` is the local day that each belongs to."""

    time: Array
    available_at: Array
    date: Array
    routine: Array
    celsius: Array

    @classmethod
    def of(cls, reports: pd.DataFrame, zone: str, *, standard_time: bool = False) -> "Reports":
        time, available_at = instants(reports["time"]), instants(reports["available_at"])
        dates = local_dates(time, zone, standard_time=standard_time)
        found = cls(
            time, available_at, dates, reports["routine"].to_numpy(bool), reports["temperature_c"].to_numpy(float)
        )
        return found[np.lexsort((available_at, time))]

    def __getitem__(self, rows: Array) -> "Reports":
        return Reports(**{name: values[rows] for name, values in vars(self).items()})

    def standing(self, read_at: Array) -> "Reports":
        """Those that have a temperature, each as last corrected by its `read_at`."""
        public = np.flatnonzero(is_public(self.available_at, read_at))
        is_last = np.append(self.time[public][1:] != self.time[public][:-1], True)[: len(public)]
        return self[public[is_last & ~np.isnan(self.celsius[public])]]

    def spikes(self) -> Array:
        """Which of these standing reports their neighbours contradict. Only one beside a jump can be a spike."""
        jumps = np.abs(np.diff(self.celsius)) >= _SPIKE_C / 2
        suspects = np.flatnonzero((np.append(jumps, False) | np.append(False, jumps))[: len(self.celsius)])
        above_c = self.celsius[suspects] - np.stack([self._median_beside(suspects, side) for side in (-1, 1)])
        limit_c = np.where(np.isnan(above_c).any(axis=0), _ONE_SIDED_SPIKE_C, _SPIKE_C)
        found = np.zeros(len(self.celsius), bool)
        found[suspects] = (np.fmin(*above_c) >= limit_c) | (np.fmax(*above_c) <= -limit_c)
        return found

    def extreme(self, target: Target, dates: Array) -> Array:
        """On each of the ascending dates, which must include all of theirs. NaN where there is none."""
        highest_c = np.full(len(dates), np.nan)
        np.fmax.at(highest_c, np.searchsorted(dates, self.date), target.sign * self.celsius)
        return np.asarray(target.sign * highest_c)

    def cover(self, target: Target, dates: Array, starts: Array, ends: Array) -> Array:
        """Whether they leave no long gap from start to end, on each of those dates."""
        every_day = np.arange(len(dates))
        day = np.concatenate([every_day, np.searchsorted(dates, self.date), every_day])
        order = np.argsort(day, kind="stable")
        day, time = day[order], np.concatenate([starts, self.time, ends])[order]
        elapsed = time - starts[day]
        # From one day to the next the difference is negative, and so never a gap.
        too_long = np.diff(elapsed) > _LONGEST_GAP
        for first, end in target.likely_hours:
            too_long |= np.diff(np.clip(elapsed, first * HOUR, end * HOUR)) > _LONGEST_GAP_IN_LIKELY_HOURS
        return ~np.isin(every_day, day[1:][too_long])

    def _median_beside(self, rows: Array, side: int) -> Array:
        """Of at least two reports before (−1) or after (1) each. The next day's are read later, and never count."""
        # [row, neighbour]
        beside = rows[:, None] + side * np.arange(1, _MOST_NEIGHBOURS + 1)
        exists, beside = (beside >= 0) & (beside < len(self.time)), beside.clip(0, len(self.time) - 1)
        near = exists & (np.abs(self.time[beside] - self.time[rows, None]) <= _SPIKE_WINDOW)
        near &= self.date[beside] <= self.date[rows, None]
        return np.where(near.sum(axis=1) >= 2, row_medians(np.where(near, self.celsius[beside], np.nan))[:, 0], np.nan)
