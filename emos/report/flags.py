"""Red flags: reasons to distrust one forecast."""

import pandas as pd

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


def by_source(table: pd.DataFrame) -> dict[str, float]:
    """The values present in a [row, source] table of one row."""
    return {
        source: float(value)
        for source, value in sorted(zip(table, table.to_numpy()[0], strict=True))
        if pd.notna(value)
    }


def red_flags(bins: pd.DataFrame, features: Features, layers: Layers, agreements: pd.Series) -> list[str]:
    """`features` are one forecast's. `agreements` says whether each past result held our observation."""
    flags, forecast = [], features.days.iloc[0]
    record = layers.confidence
    calls, wins = (record.very_sure_calls, record.very_sure_wins) if record else (0, 0)
    if bins["p_model"].max() > VERY_SURE and calls < MIN_IN_BUCKET:
        flags.append(f"Above 90% with no record at that level ({calls} past calls).")
    elif bins["p_model"].max() > VERY_SURE and wins < VERY_SURE * calls:
        flags.append(f"Above 90%, a level that has won only {wins / calls:.0%} of the time.")
    if (gap := (bins["p_model"] - bins["p_market"]).abs().max()) >= _FAR_FROM_MARKET:
        flags.append(f"{gap * 100:.0f} points from the market, which may know something that the model does not.")
    if bins["p_market"].iloc[[0, -1]].max() > 0.5:
        flags.append("The prices favour an open end, so the temperature that they imply is rough.")
    if far := [f"{source} ({value:.1f} °C)" for source, value in by_source(features.set_aside_c).items()]:
        flags.append(f"Set aside, as far from the other sources: {', '.join(far)}.")
    if forecast["disputed"]:
        said = ", ".join(f"{source} {value:.1f} °C" for source, value in by_source(features.raw_c).items())
        flags.append(f"The sources are far apart, so one is wrong and this forecast is too: {said}.")
    if forecast["sources"] <= _FEW_SOURCES * forecast["usual_sources"]:
        flags.append(f"Only {forecast['sources']:.0f} of the usual {forecast['usual_sources']:.0f} sources.")
    if stale := [source for source, age in by_source(features.age_hours).items() if age > _STALE_HOURS]:
        flags.append(f"Runs over {_STALE_HOURS} hours old: {', '.join(stale)}.")
    if len(agreements) >= _ENOUGH_RESULTS and agreements.mean() < _OFTEN_MISSES:
        flags.append(
            f"The observation here lay in the bin that paid on only {agreements.mean():.0%} of {len(agreements)} days."
        )
    return flags


def set_aside_flags(set_aside: pd.DataFrame) -> list[str]:
    """One station's recent observations and reports that were not used."""
    return [
        f"Set aside: {what}{'s' * (len(rows) > 1)} of "
        + ", ".join(f"{row.value_c:.1f} °C on {row.date:%Y-%m-%d}" for row in rows.itertuples())
        + "."
        for what, rows in set_aside.groupby("what")
    ]
