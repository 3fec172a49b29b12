"""An outlook joined with what happened. What cannot be scored is counted with its reason."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from emos.core.ladders import EVENT_KEY, renumbered
from emos.core.quotes import with_winners
from emos.core.records import Records
from emos.core.stations import Stations
from emos.distributions.forecast import observed_crps
from emos.evaluation.baselines import with_climatology
from emos.pipeline.outlook import NO_VENUE, Outlook

# Verdicts count each event once: the last forecast of the local day before.
VERDICT_LEAD = 1


@dataclass(frozen=True)
class Resolved(Outlook):
    """`forecasts` and `bins` are of one lead, and `bins` only of events that every forecaster is scored on.

    `markets_watched` counts those shown or not, since picking the best of many is itself a search.
    """

    every_lead: pd.DataFrame
    left_out: dict[str, int]
    markets_watched: int


def resolve(
    outlook: Outlook, lead: int, records: Records, stations: Stations, watched: int, listed: pd.DataFrame | None = None
) -> Resolved:
    """`listed` names the events that could have been scored, so that the missing are counted."""
    every_lead = with_climatology(
        outlook.forecasts.assign(crps=observed_crps(outlook.forecasts)), records.observations, stations
    )
    forecasts = every_lead[every_lead["lead"] == lead]
    bins = outlook.bins[outlook.bins["lead"] == lead]
    unlisted = int(bins.loc[bins["venue"] == NO_VENUE, "event"].nunique())
    bins = with_winners(renumbered(bins[bins["venue"] != NO_VENUE]), records.results, stations)
    unresolved = "no result or observation lies in one bin yet"
    reason = np.where(bins["no_market"] != "", bins["no_market"], np.where(bins["won"].isna(), unresolved, ""))
    left_out = Counter(f"events where {why}" for why in reason[~bins["event"].duplicated().to_numpy()] if why)
    if listed is not None:
        forecast = len(listed.merge(forecasts[["station", "truth", "target", "date"]].drop_duplicates()))
        left_out["events with no forecast"] = len(listed) - forecast
        left_out["events with no price before the decision"] = forecast - len(bins[EVENT_KEY].drop_duplicates())
    left_out["forecasts with no whole ladder listed"] = unlisted
    left_out["forecasts with no observation"] = int(forecasts["observed_c"].isna().sum())
    scored = renumbered(bins[reason == ""])
    return Resolved(
        forecasts, outlook.features, scored, outlook.fits, outlook.layers, every_lead, dict(+left_out), watched
    )
