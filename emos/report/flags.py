"""Red flags: reasons to distrust one forecast."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from emos.core.arrays import Array
from emos.features.table import Features
from emos.layers.confidence import VERY_SURE
from emos.layers.stack import Layers
from emos.scores.calibration import MIN_IN_BUCKET

_FAR_FROM_MARKET = 0.2
_STALE_HOURS = 36
# Whether a regional model's short run covers a day depends on the hour, so one absence in many is no news.
_FEW_SOURCES = 0.8
_OFTEN_MISSES = 0.9
_ENOUGH_RESULTS = 10


class Inputs(NamedTuple):
    """What one forecast was made from. The mappings are by source."""

    raw_c: dict[str, float]
    set_aside_c: dict[str, float]
    age_hours: dict[str, float]
    disputed: bool
    sources: float
    usual_sources: float

    @classmethod
    def of(cls, features: Features) -> list["Inputs"]:
        by_source = map(_by_source, (features.raw_c, features.set_aside_c, features.age_hours))
        return list(map(cls, *by_source, *(features.days[name] for name in cls._fields[3:])))


def red_flags(model: Array, market: Array, inputs: Inputs, layers: Layers, agreements: Array) -> dict[str, str]:
    """Each flag's words, by its kind. `model` and `market` are [bin].

    `agreements` says whether each past result held our observation.
    """
    flags, record = {}, layers.confidence
    calls, wins = (record.very_sure_calls, record.very_sure_wins) if record else (0, 0)
    if model.max() > VERY_SURE and calls < MIN_IN_BUCKET:
        flags["very_sure"] = f"Above 90% with no record at that level ({calls} past calls)."
    elif model.max() > VERY_SURE and wins < VERY_SURE * calls:
        flags["very_sure"] = f"Above 90%, a level that has won only {wins / calls:.0%} of the time."
    if (gap := np.abs(model - market).max()) >= _FAR_FROM_MARKET:
        flags["far_from_market"] = (
            f"{gap * 100:.0f} points from the market, which may know something that the model does not."
        )
    if favours_an_open_end(market):
        flags["open_end"] = "The prices favour an open end, so the temperature that they imply is rough."
    if far := [f"{source} ({value:.1f} °C)" for source, value in inputs.set_aside_c.items()]:
        flags["source_set_aside"] = f"Set aside, as far from the other sources: {', '.join(far)}."
    if inputs.disputed:
        said = ", ".join(f"{source} {value:.1f} °C" for source, value in inputs.raw_c.items())
        flags["disputed"] = f"The sources are far apart, so one is wrong and this forecast is too: {said}."
    if inputs.sources <= _FEW_SOURCES * inputs.usual_sources:
        flags["few_sources"] = f"Only {inputs.sources:.0f} of the usual {inputs.usual_sources:.0f} sources."
    if stale := [source for source, age in inputs.age_hours.items() if age > _STALE_HOURS]:
        flags["old_runs"] = f"Runs over {_STALE_HOURS} hours old: {', '.join(stale)}."
    if len(agreements) >= _ENOUGH_RESULTS and agreements.mean() < _OFTEN_MISSES:
        flags["settles_elsewhere"] = (
            f"The observation here lay in the bin that paid on only {agreements.mean():.0%} of {len(agreements)} days."
        )
    return flags


def favours_an_open_end(market: Sequence[float] | Array) -> bool:
    return bool(max(market[0], market[-1]) > 0.5)


def set_aside_flags(set_aside: pd.DataFrame) -> dict[str, dict[str, str]]:
    """For each station, the flags of its recent observations and reports that were not used."""
    flags: dict[str, dict[str, str]] = {}
    for (icao, what), rows in set_aside.groupby(["station", "what"]):
        values = ", ".join(f"{row.value_c:.1f} °C on {row.date:%Y-%m-%d}" for row in rows.itertuples())
        flags.setdefault(icao, {})[f"{what}_set_aside"] = f"Set aside: {what}{'s' * (len(rows) > 1)} of {values}."
    return flags


def _by_source(table: pd.DataFrame) -> list[dict[str, float]]:
    """The values present in each row of a [row, source] table."""
    sources = sorted(table)
    return [
        {source: value for source, value in zip(sources, row, strict=True) if not math.isnan(value)}
        for row in table[sources].to_numpy(float).tolist()
    ]
