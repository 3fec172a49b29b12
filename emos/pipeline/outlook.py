"""An outlook: forecasts, and their bin probabilities beside the market's."""

import datetime as dt
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from emos.core.ladders import numbered
from emos.core.quotes import listed_events, quoted_ladders, with_winners
from emos.core.records import DATE
from emos.core.stations import Station, Stations
from emos.core.timeline import DAY, LAYERS_MEMORY, day_range, instants
from emos.core.units import to_celsius
from emos.distributions.forecast import plain_ladders
from emos.layers.confidence import source_disagreement
from emos.layers.stack import LAYERED, Layers, Learner
from emos.model.fit import Fit
from emos.model.training import period_start
from emos.pipeline.forecaster import FORECAST_KEY, TRAINING_LEADS, Epoch, Forecaster

NO_VENUE = "none"


@dataclass(frozen=True)
class Outlook:
    """`forecasts` has a row per station, truth, date and lead; `bins` one per bin of their ladders."""

    forecasts: pd.DataFrame
    bins: pd.DataFrame
    fits: dict[str, Fit]
    layers: dict[str, Layers]

    def where(self, keep: Callable[[pd.DataFrame], pd.Series]) -> "Outlook":
        return self.changed(lambda rows: rows[keep(rows)])

    def at_venues(self, venues: Collection[str], stations: Stations) -> "Outlook":
        """Only these venues' ladders, and the truths that they settle on. With none named, everything."""
        if not venues:
            return self
        sites = [f"{icao}/{stations.truth_of(venue, icao).name}" for icao in stations for venue in venues]
        kept = self.where(lambda rows: (rows["station"] + "/" + rows["truth"]).isin(sites))
        return replace(kept, bins=kept.bins[kept.bins["venue"].isin([*venues, NO_VENUE])])

    def changed(self, change: Callable[[pd.DataFrame], pd.DataFrame]) -> "Outlook":
        forecasts, bins = change(self.forecasts), change(self.bins)
        fits = {name: self.fits[name] for name in forecasts["fit"].unique()}
        return Outlook(forecasts, bins, fits, {name: self.layers[name] for name in bins["layers"].unique()})


def make_outlook(forecaster: Forecaster, wanted: pd.DataFrame, *, plain_bins: bool = False) -> Outlook:
    """With `plain_bins`, a forecast that has no whole market ladder gets bins of one degree."""
    layers: dict[str, Layers] = {}
    forecasts, ladders = [], []
    for epoch, rows in forecaster.by_epoch(wanted):
        forecasts.append(epoch.forecast(rows))
        bins = _market_bins(forecaster, forecasts[-1])
        if plain_bins:
            bins = _with_plain_ladders(bins, forecasts[-1])
        bins = with_disagreement(bins, forecasts[-1])
        layered = [pd.DataFrame(columns=LAYERED, dtype=float).assign(layers="")]
        for lead, at_lead in bins.groupby("lead"):
            cutoffs = period_start(instants(at_lead["decided_at"]), 1)
            learner = _learner(forecaster, epoch, lead, cutoffs.min(), cutoffs.max())
            for cutoff in np.unique(cutoffs):
                learned = learner.at(cutoff)
                layers[learned.id] = learned
                layered.append(learned.apply(at_lead[cutoffs == cutoff]).assign(layers=learned.id))
        ladders.append(bins.join(pd.concat(layered)))
    joined = pd.concat(forecasts).sort_values(FORECAST_KEY, ignore_index=True)
    fits = {name: forecaster.fits[name] for name in joined["fit"].unique()}
    return Outlook(joined, numbered(pd.concat(ladders), [*FORECAST_KEY, "venue"]), fits, layers)


def coming_days(stations: Iterable[Station], now: dt.datetime) -> pd.DataFrame:
    """Each station's today and the days after it."""
    rows = [
        (station.icao, station.today(now) + dt.timedelta(days=lead), lead)
        for station in stations
        for lead in TRAINING_LEADS
    ]
    return pd.DataFrame(rows, columns=["station", "date", "lead"]).astype({"date": DATE})


def shared_with_bins(forecasts: pd.DataFrame) -> pd.DataFrame:
    """Bins carry their forecast's columns, but not its many predictors."""
    return forecasts[[column for column in forecasts if ":" not in column]]


def with_disagreement(bins: pd.DataFrame, forecasts: pd.DataFrame) -> pd.DataFrame:
    key, sources = [*FORECAST_KEY, "decided_at"], list(forecasts.filter(regex="^forecast:"))
    centres = bins[key].merge(forecasts[key + sources], "left")[sources].to_numpy(float)
    edges_c = np.column_stack(
        [to_celsius(bins[end] + half, bins["unit"]) for end, half in (("low", -0.5), ("high", 0.5))]
    )
    return bins.assign(disagreement=source_disagreement(bins, centres, edges_c)[:, 0])


def _market_bins(forecaster: Forecaster, forecasts: pd.DataFrame) -> pd.DataFrame:
    prices = forecaster.records.prices
    events = listed_events(prices, forecaster.stations).merge(forecasts[[*FORECAST_KEY, "decided_at"]])
    shared = shared_with_bins(forecasts).drop(columns=["unit", "decided_at"])
    return quoted_ladders(prices, events).merge(shared, "left", on=FORECAST_KEY)


def _with_plain_ladders(bins: pd.DataFrame, forecasts: pd.DataFrame) -> pd.DataFrame:
    listed = pd.MultiIndex.from_frame(bins.loc[bins["whole"], FORECAST_KEY])
    unlisted = shared_with_bins(forecasts)[~pd.MultiIndex.from_frame(forecasts[FORECAST_KEY]).isin(listed)]
    plain = plain_ladders(unlisted, FORECAST_KEY).assign(
        venue=NO_VENUE, whole=True, no_market="no whole ladder is listed"
    )
    return numbered(pd.concat([bins[bins["whole"]], plain]), [*FORECAST_KEY, "venue"])


def _learner(forecaster: Forecaster, epoch: Epoch, lead: int, first: np.datetime64, last: np.datetime64) -> Learner:
    """The same past whatever days are asked for, so that no forecast depends on where a backtest began."""
    wanted = forecaster.every_station(day_range(first - LAYERS_MEMORY - 7 * DAY, last), lead)
    # Same-day forecasts are cut off by the day's reports, which a map of classes knows nothing of.
    recalibrate = forecaster.recipe.is_adaptive and lead > 0
    # Its predictors are still daily, and they are what moves a forecast.
    past = epoch.forecast(wanted, refit_daily=False)
    bins = _market_bins(forecaster, past)
    bins = with_winners(bins[bins["p_market"].notna()], forecaster.records.results, forecaster.stations)
    return Learner(past, bins[bins["won"].notna()], lead, recalibrate=recalibrate)
