"""Setting aside a source's value that lies far from the other sources'."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from emos.core.arrays import Array, filled

# On real records, about one value in 10,000 lies this far from the median once corrected.
FAR_C = 8.0
# No bias is this large, however long it lasts.
_NEVER_USUAL_C = 15.0
_USUAL_DAYS = 365
_NEWCOMER_DAYS = 5


@dataclass(frozen=True)
class Screened:
    """`set_aside` is [day, source]. `disputed` is [day]: far apart, with no majority to say who is wrong."""

    set_aside: Array
    disputed: Array


def screen(values_c: Array) -> Screened:
    """A value of [day, source] is far when |x − usual − the day's median of those| > `FAR_C`.

    `usual` is the source's median distance from the day's median over the year before. A newcomer's
    is not known well yet, so its value must be far uncorrected too. Two sources are each half of their
    gap from their median, so their limit is half.
    """
    sources = (~np.isnan(values_c)).sum(axis=1, keepdims=True)
    limit_c = np.where(sources == 2, FAR_C / 2, FAR_C)
    distance_c = values_c - median_of_sources(values_c)
    far = np.zeros(values_c.shape, bool)
    # Where every distance is under a quarter of the limit, no correction can carry one past it.
    if (np.abs(distance_c) > limit_c / 4).any():
        earlier = pd.DataFrame(np.where(sources > 1, distance_c, np.nan)).shift().rolling(_USUAL_DAYS, min_periods=1)
        corrected_c = values_c - np.clip(filled(earlier.median().to_numpy()), -_NEVER_USUAL_C, _NEVER_USUAL_C)
        far = np.abs(corrected_c - median_of_sources(corrected_c)) > limit_c
        far &= (filled(earlier.count().to_numpy()) >= _NEWCOMER_DAYS) | (np.abs(distance_c) > limit_c)
    disputed = far.any(axis=1) & (2 * far.sum(axis=1) >= sources[:, 0])
    return Screened(far & ~disputed[:, None], disputed)


def median_of_sources(values: Array) -> Array:
    """Of [day, source], as [day, 1]. NaN is left out."""
    ordered, present = np.sort(values, axis=1), (~np.isnan(values)).sum(axis=1, keepdims=True)
    lower, upper = (np.take_along_axis(ordered, np.maximum(present - half, 0) // 2, axis=1) for half in (1, 0))
    return np.asarray((lower + upper) / 2)
