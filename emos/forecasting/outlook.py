"""An outlook: forecasts, and their bin probabilities beside the market's."""

import datetime as dt
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import pandas as pd

from emos.forecasting.bins import between, edge_cdfs, plain_ladders
from emos.forecasting.forecaster import FORECAST_KEY, TRAINING_LEADS, Forecaster
from emos.markets.ladders import numbered
from emos.markets.quotes import listed_events, quoted_ladders
from emos.model.fit import Fit
from emos.records import DATE
from emos.stations import Station
from emos.timeline import local_today

NO_VENUE = "none"


@dataclass(frozen=True)
class Outlook:
    """`forecasts` has a row per station, truth, date and lead; `bins` one per bin of their ladders."""

    forecasts: pd.DataFrame
    bins: pd.DataFrame
    fits: dict[str, Fit]

    def where(self, keep: Callable[[pd.DataFrame], pd.Series]) -> "Outlook":
        return self.changed(lambda rows: rows[keep(rows)])

    def changed(self, change: Callable[[pd.DataFrame], pd.DataFrame]) -> "Outlook":
        forecasts = change(self.forecasts)
        return Outlook(forecasts, change(self.bins), {fit: self.fits[fit] for fit in forecasts["fit"].unique()})


def make_outlook(forecaster: Forecaster, wanted: pd.DataFrame, *, plain_bins: bool = False) -> Outlook:
    """With `plain_bins`, a forecast that has no whole market ladder gets bins of one degree."""
    forecasts = forecaster.forecast(wanted).assign(floor_c=float("nan"))
    bins = _market_bins(forecaster, forecasts)
    if plain_bins:
        listed = pd.MultiIndex.from_frame(bins.loc[bins["whole"], FORECAST_KEY])
        unlisted = forecasts[~pd.MultiIndex.from_frame(forecasts[FORECAST_KEY]).isin(listed)]
        plain = plain_ladders(unlisted, FORECAST_KEY).assign(
            venue=NO_VENUE, whole=True, no_market="no whole ladder is listed"
        )
        bins = numbered(pd.concat([bins[bins["whole"]], plain]), [*FORECAST_KEY, "venue"])
    bins["p_raw"] = between(*edge_cdfs(bins))
    bins = bins.assign(p_model=bins["p_raw"], p_pooled=float("nan"), p_sharpened=float("nan"))
    return Outlook(forecasts, bins, {fit: forecaster.fits[fit] for fit in forecasts["fit"].unique()})


def coming_days(stations: Iterable[Station], now: dt.datetime) -> pd.DataFrame:
    """Each station's today and the days after it."""
    rows = [
        (station.icao, local_today(now, station.timezone) + dt.timedelta(days=lead), lead)
        for station in stations
        for lead in TRAINING_LEADS
    ]
    return pd.DataFrame(rows, columns=["station", "date", "lead"]).astype({"date": DATE})


def _market_bins(forecaster: Forecaster, forecasts: pd.DataFrame) -> pd.DataFrame:
    prices = forecaster.records.prices
    events = listed_events(prices, forecaster.stations).merge(forecasts[[*FORECAST_KEY, "decided_at"]])
    return quoted_ladders(prices, events).merge(forecasts.drop(columns=["unit", "decided_at"]), "left", on=FORECAST_KEY)
