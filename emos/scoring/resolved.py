"""An outlook joined with what happened. What cannot be scored is counted with its reason."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from emos.forecasting.bins import forecast_crps
from emos.forecasting.outlook import NO_VENUE, Outlook
from emos.markets.ladders import EVENT_KEY, renumbered
from emos.markets.quotes import with_winners
from emos.model.fit import Fit
from emos.stations import Stations

# Verdicts count each event once: the last forecast of the local day before.
VERDICT_LEAD = 1


@dataclass(frozen=True)
class Resolved:
    """`forecasts` gain `crps`. `bins` holds only the events that every forecaster is scored on."""

    forecasts: pd.DataFrame
    bins: pd.DataFrame
    fits: dict[str, Fit]
    left_out: dict[str, int]


def resolve(
    outlook: Outlook, results: pd.DataFrame, stations: Stations, listed: pd.DataFrame | None = None
) -> Resolved:
    """`listed` names the events that could have been scored, so that the missing are counted."""
    forecasts = outlook.forecasts.assign(crps=forecast_crps(outlook.forecasts))
    bins = with_winners(renumbered(outlook.bins[outlook.bins["venue"] != NO_VENUE]), results, stations)
    unresolved = "no result or observation lies in one bin"
    reason = np.where(bins["no_market"] != "", bins["no_market"], np.where(bins["won"].isna(), unresolved, ""))
    left_out = Counter(f"events where {why}" for why in reason[~bins["event"].duplicated().to_numpy()] if why)
    if listed is not None:
        forecast = len(listed.merge(forecasts[["station", "truth", "date"]].drop_duplicates()))
        left_out["events with no forecast"] = len(listed) - forecast
        left_out["events with no price before the decision"] = forecast - len(bins[EVENT_KEY].drop_duplicates())
    left_out["forecasts with no observation"] = int(forecasts["observed_c"].isna().sum())
    return Resolved(forecasts, renumbered(bins[reason == ""]), outlook.fits, dict(+left_out))
