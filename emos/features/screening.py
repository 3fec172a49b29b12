"""Setting aside a source's value that lies far from the other sources'."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from emos.core.arrays import Array, filled
from emos.features.blend import count_present, median_of_sources
from emos.features.constants import Constants


@dataclass(frozen=True)
class Screened:
    """`set_aside` is [day, source]. `disputed` is [day]: far apart, with no majority to say who is wrong."""

    set_aside: Array
    disputed: Array


def screen(values_c: Array, constants: Constants) -> Screened:
    """A value of [day, source] is far when |x − usual − the day's median of those| > `far_c`.

    `usual` is the source's median distance from the day's median over the year before. A newcomer's
    is not known well yet, so its value must be far uncorrected too. Two sources are each half of their
    gap from their median, so their limit is half.
    """
    sources = count_present(values_c)[:, None]
    limit_c = np.where(sources == 2, constants.far_c / 2, constants.far_c)
    distance_c = values_c - median_of_sources(values_c)
    far = np.zeros(values_c.shape, bool)
    # Where every distance is under a quarter of the limit, no correction can carry one past it.
    if (np.abs(distance_c) > limit_c / 4).any():
        earlier = pd.DataFrame(np.where(sources > 1, distance_c, np.nan)).shift()
        earlier, largest_c = earlier.rolling(constants.usual_distance_days, 1), constants.largest_usual_distance_c
        corrected_c = values_c - np.clip(filled(earlier.median().to_numpy()), -largest_c, largest_c)
        far = np.abs(corrected_c - median_of_sources(corrected_c)) > limit_c
        far &= (filled(earlier.count().to_numpy()) >= constants.probation_days) | (np.abs(distance_c) > limit_c)
    disputed = far.any(axis=1) & (2 * far.sum(axis=1) >= sources[:, 0])
    return Screened(far & ~disputed[:, None], disputed)
