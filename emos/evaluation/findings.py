"""An audit's answers: are the forecasts calibrated, which way do they err, and do they beat the market?"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import special

from emos.core.arrays import Array
from emos.evaluation.leaning import Lean, lean
from emos.scores.calibration import MIN_FORECASTS, bucket_of

MIN_ROWS = 30
MIN_GROUPS = 10
# "Calibrated" means provably within this. An error under the next is not worth a "no", however sure.
TOLERANCE = 0.05
_NEGLIGIBLE = 0.01
# A false "no" and a false verdict must each stay under 5%. The tests are approximate, so some is held back.
# The first is shared by the level, the extremity and the five bands.
_LEVEL_CHANCE = _EXTREMITY_CHANCE = 0.015
_BAND_CHANCE = 0.002
_BANDS = 5
_MARKET_CHANCE = 0.03
_ONE_SIDED_Z = 1.645
_SUREST = 0.99


@dataclass(frozen=True)
class Error:
    """`band` is the range of forecasts in which it lies, if it is not in all of them."""

    way: Literal["too high", "too low", "too extreme", "too timid"]
    points: float
    band: tuple[float, float] | None = None


@dataclass(frozen=True)
class Calibration:
    answer: Literal["yes", "no", "cannot tell"]
    error: Error | None = None


def too_few(groupings: Sequence[Array]) -> bool:
    return len(groupings[0]) < MIN_ROWS or min(len(np.unique(groups)) for groups in groupings) < MIN_GROUPS


def judge_calibration(probability: Array, outcome: Array, groupings: Sequence[Array], events: int) -> Calibration:
    """The error named is the one with the strongest evidence, and a general one before a band's."""
    if too_few(groupings):
        return Calibration("cannot tell")

    def proven(found: Lean, chance: float) -> bool:
        return found.chance < chance and abs(found.size) >= _NEGLIGIBLE

    level = lean(np.ones(len(probability)), probability, outcome, groupings)
    extremity = lean(_extremeness(probability), probability, outcome, groupings)
    if proven(extremity, _EXTREMITY_CHANCE) and not (proven(level, _LEVEL_CHANCE) and level.z >= extremity.z):
        return Calibration("no", Error("too extreme" if extremity.size > 0 else "too timid", 100 * abs(extremity.size)))
    if proven(level, _LEVEL_CHANCE):
        return Calibration("no", _high_or_low(level))

    band = bucket_of(probability, _BANDS)
    bands = {
        (number / _BANDS, (number + 1) / _BANDS): lean(1.0 * (band == number), probability, outcome, groupings)
        for number in range(_BANDS)
        if not too_few([groups[band == number] for groups in groupings])
    }
    if wrong := [ends for ends, found in bands.items() if proven(found, _BAND_CHANCE)]:
        worst = max(wrong, key=lambda ends: bands[ends].z)
        return Calibration("no", _high_or_low(bands[worst], worst))
    close = all(abs(found.size) + _ONE_SIDED_Z * found.standard_error < TOLERANCE for found in (level, extremity))
    return Calibration("yes" if close and events >= MIN_FORECASTS else "cannot tell")


def judge_against_market(probability: Array, market: Array, outcome: Array, groupings: Sequence[Array]) -> str:
    """By Brier score. The difference is (p − o)² − (m − o)² = 2·(p − m)·((p + m)/2 − o).

    So the two are level if outcomes come true at the rate halfway between them, which is what is tested.
    """
    if too_few(groupings):
        return "cannot tell"
    found = lean(probability - market, (probability + market) / 2, outcome, groupings)
    return "cannot tell" if found.chance >= _MARKET_CHANCE else "behind" if found.size > 0 else "ahead"


def _extremeness(probability: Array) -> Array:
    """Each forecast's log-odds, less those of the mean forecast."""
    bounded = np.clip(probability, 1 - _SUREST, _SUREST)
    return np.asarray(np.round(special.logit(bounded) - special.logit(bounded.mean()), 9))


def _high_or_low(found: Lean, band: tuple[float, float] | None = None) -> Error:
    return Error("too high" if found.size > 0 else "too low", 100 * abs(found.size), band)
