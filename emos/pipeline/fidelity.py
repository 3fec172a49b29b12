"""Does a saved fit, given the features saved with it, reproduce what was recorded?"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from emos.core.records import FORECAST_KEY, LAYERED, PARAMETERS
from emos.distributions.forecast import observed_crps
from emos.pipeline.epoch import Forecasts
from emos.pipeline.outlook import Outlook, with_disagreement

TOLERANCE = 1e-9


@dataclass(frozen=True)
class Fidelity:
    """`largest_gaps` is by column. It is infinite where only one side has a value."""

    forecasts: int
    bins: int
    largest_gaps: dict[str, float]

    @property
    def failed(self) -> list[str]:
        return [column for column, gap in self.largest_gaps.items() if gap > TOLERANCE]


def check_fidelity(saved: Outlook) -> Fidelity:
    again = saved.forecasts.copy()
    for name, rows in saved.forecasts.groupby("fit"):
        again.loc[rows.index, PARAMETERS] = saved.fits[name].predict(saved.features.rows(rows.index)).parameters
    gaps = {column: _gap(again[column], saved.forecasts[column]) for column in PARAMETERS}
    if "crps" in again:
        gaps["crps"] = _gap(pd.Series(observed_crps(again), again.index), again["crps"])

    key = [*FORECAST_KEY, "decided_at"]
    bins = saved.bins.drop(columns=PARAMETERS).merge(again[key + PARAMETERS], "left", on=key)
    if len(bins):
        bins = with_disagreement(bins, Forecasts(again, saved.features))
        layered = pd.concat(saved.layers[name].apply(rows) for name, rows in bins.groupby("layers")).sort_index()
        gaps |= {column: _gap(layered[column], bins[column]) for column in LAYERED}
    return Fidelity(len(again), len(bins), gaps)


def _gap(one: pd.Series, other: pd.Series) -> float:
    same = (one == other) | (one.isna() & other.isna())
    return float(np.max((one[~same] - other[~same]).abs().fillna(np.inf).to_numpy(), initial=0))
