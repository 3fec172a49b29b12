"""How much each source deserves to be heard. Arrays are [row, source]."""

import numpy as np

from emos.core.arrays import Array, filled, ratio
from emos.features.blend import consensus
from emos.features.history import History

# Keeps a run of perfect forecasts from dividing by zero.
_TINY_C2 = 1e-6


def error_growth(history: History, horizon_days: Array) -> Array:
    """exp(rate · (horizon − 2 days)): the size of a run's errors against that of one made two days ahead."""
    return np.asarray(np.exp(history.constants.error_growth_per_day * (horizon_days - 2)))


def skill(history: History, squared_errors_c2: Array, horizon_days: Array) -> Array:
    """All sources' recent mean squared error ÷ this source's at this horizon.

    Errors are first scaled to two days ahead, so that every run teaches. The source's mean at this
    horizon is shrunk toward its mean at all of them, and that toward all sources'.
    """
    constants, growth = history.constants, error_growth(history, horizon_days) ** 2
    scaled_c2 = squared_errors_c2 / growth
    common = history.verified_mean(consensus(scaled_c2), constants.common_skill, constants.first_squared_error_c2)[
        :, None
    ]
    own = history.verified_mean(scaled_c2, constants.own_skill, common)
    own = history.verified_mean_by_horizon(scaled_c2, horizon_days, constants.horizon_skill, own)
    return np.asarray((common + _TINY_C2) / (own * growth + _TINY_C2))


def voices(history: History, corrected_c: Array, typical_c: Array) -> Array:
    """1 ÷ Σ likeness to each source present, itself included: ½ for each of two copies, and about 1 for an original.

        likeness = exp(−the pair's recent mean squared gap ÷ (share · the sources' mean typical error²))

    A pair that has not been seen together yet is taken to be unlike.
    """
    constants, present = history.constants, ~np.isnan(corrected_c)
    typical_of_row_c = consensus(np.where(present, typical_c, np.nan))
    taught = history.taught(corrected_c / typical_of_row_c[:, None])
    # [lead, day, source, other source]
    squares = (taught[..., :, None] - taught[..., None, :]) ** 2
    total, days = (
        history.running_total(part.sum(axis=0), constants.likeness_half_life_days)
        for part in (filled(squares), ~np.isnan(squares))
    )
    likeness = np.exp(-ratio(total, days, np.inf) / constants.likeness_share)
    likeness = np.maximum(likeness, np.eye(corrected_c.shape[1]))
    return np.where(present, ratio(1, np.einsum("rso,ro->rs", likeness[history.known], present)), np.nan)
