"""An outlook: forecasts, and their bin probabilities beside the market's."""

import datetime as dt
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from emos.core.arrays import Array
from emos.core.ladders import numbered
from emos.core.records import DATE, FORECAST, FORECAST_BIN, FORECAST_KEY, LAYERED, require_columns
from emos.core.rows import among
from emos.core.stations import Station, Stations
from emos.core.timeline import (
    Schedule,
    instants,
    learning_clock,
    period_start,
)
from emos.core.units import to_celsius, whole_degrees
from emos.distributions.forecast import Forecast
from emos.features.table import Features
from emos.layers.confidence import source_disagreement
from emos.layers.stack import Layers
from emos.model.fit import Fit
from emos.pipeline.epoch import Epoch, Forecasts
from emos.pipeline.forecaster import TRAINING_LEADS, Forecaster

NO_VENUE = "none"
_PLAIN_LADDER_TAIL = 0.005


@dataclass(frozen=True)
class Outlook:
    """Tables of `FORECAST` and of `FORECAST_BIN`. The index of `forecasts` labels the rows of `features`."""

    forecasts: pd.DataFrame
    features: Features
    bins: pd.DataFrame
    fits: dict[str, Fit]
    layers: dict[str, Layers]

    def __post_init__(self) -> None:
        require_columns(self.forecasts, FORECAST)
        require_columns(self.bins, FORECAST_BIN)

    def where(self, keep: Callable[[pd.DataFrame], pd.Series | Array]) -> "Outlook":
        return self.changed(lambda rows: rows[keep(rows)])

    def at_venues(self, venues: Collection[str], stations: Stations) -> "Outlook":
        """Only these venues' ladders, and the truths that they settle on. With none named, everything."""
        if not venues:
            return self
        sites = [f"{icao}/{stations.truth_of(venue, icao).name}" for icao in stations for venue in venues]
        kept = self.where(lambda rows: (rows["station"] + "/" + rows["truth"]).isin(sites))
        return replace(kept, bins=kept.bins[kept.bins["venue"].isin([*venues, NO_VENUE])])

    def changed(self, change: Callable[[pd.DataFrame], pd.DataFrame]) -> "Outlook":
        """`change` is made to the forecasts and to the bins, and must keep their index."""
        forecasts, bins = change(self.forecasts), change(self.bins)
        fits = {name: self.fits[name] for name in forecasts["fit"].unique()}
        layers = {name: self.layers[name] for name in bins["layers"].unique()}
        return Outlook(forecasts, self.features, bins, fits, layers)

    def weights(self, forecasts: pd.DataFrame) -> pd.DataFrame:
        """[row, source] for some of the forecasts."""
        by_fit = forecasts.groupby("fit").groups.items()
        return pd.concat(
            [pd.DataFrame(), *(self.fits[name].predict(self.features.rows(rows)).weights for name, rows in by_fit)]
        )


def make_outlook(forecaster: Forecaster, wanted: pd.DataFrame, *, plain_bins: bool = False) -> Outlook:
    """With `plain_bins`, a forecast that has no whole market ladder gets bins of one degree."""
    layers: dict[str, Layers] = {}
    parts, ladders = [], []
    for epoch, rows in forecaster.by_epoch(wanted):
        parts.append(forecasts := epoch.forecast(rows, forecaster.schedule))
        bins = forecaster.markets.bins(forecasts.table)
        if plain_bins:
            bins = _with_plain_ladders(bins, forecasts.table)
        bins = with_disagreement(bins, forecasts)
        layered = [pd.DataFrame(columns=LAYERED, dtype=float).assign(layers="")]
        for learned, served in _layers_for(bins, forecaster.schedule, epoch):
            layers[learned.id] = learned
            layered.append(learned.apply(served).assign(layers=learned.id))
        ladders.append(bins.join(pd.concat(layered)))
    joined = Forecasts.joined(parts)
    used = set(joined.table["fit"].unique())
    fits = {name: fit for name, fit in forecaster.fits.items() if name in used}
    return Outlook(joined.table, joined.features, numbered(pd.concat(ladders), [*FORECAST_KEY, "venue"]), fits, layers)


def coming_days(stations: Iterable[Station], now: dt.datetime) -> pd.DataFrame:
    """Each station's today and the days after it."""
    rows = [
        (station.icao, station.today(now) + dt.timedelta(days=lead), lead)
        for station in stations
        for lead in TRAINING_LEADS
    ]
    return pd.DataFrame(rows, columns=["station", "date", "lead"]).astype({"date": DATE})


def with_disagreement(bins: pd.DataFrame, forecasts: Forecasts) -> pd.DataFrame:
    key = [*FORECAST_KEY, "decided_at"]
    rows = bins[key].merge(forecasts.table[key].reset_index(names="row"), "left")["row"]
    centres_c = forecasts.features.corrected_c.loc[rows].to_numpy(float)
    edges_c = np.column_stack(
        [to_celsius(bins["low"] - 0.5, bins["unit"]), to_celsius(bins["high"] + 0.5, bins["unit"])]
    )
    return bins.assign(disagreement=source_disagreement(Forecast.of(bins), centres_c, edges_c)[:, 0])


def plain_ladders(forecasts: pd.DataFrame, key: list[str]) -> pd.DataFrame:
    """Bins of one degree around each forecast, open at both ends, with the forecast's columns."""
    forecast = Forecast.of(forecasts)
    first, last = (
        whole_degrees(forecast.quantile(level), forecasts["unit"])
        for level in (_PLAIN_LADDER_TAIL, 1 - _PLAIN_LADDER_TAIL)
    )
    first, last = np.where(first < last, first, first - 1), np.where(first < last, last, last + 1)
    row = np.repeat(np.arange(len(forecasts)), (last - first + 1).astype(int))
    degree = first[row] + np.arange(len(row)) - np.searchsorted(row, row)
    low, high = np.where(degree == first[row], -np.inf, degree), np.where(degree == last[row], np.inf, degree)
    return numbered(forecasts.iloc[row].assign(low=low, high=high), key)


def _with_plain_ladders(bins: pd.DataFrame, forecasts: pd.DataFrame) -> pd.DataFrame:
    unlisted = forecasts[~among(forecasts, bins[bins["whole"]], FORECAST_KEY)]
    plain = plain_ladders(unlisted, FORECAST_KEY).assign(
        venue=NO_VENUE, whole=True, no_market="no whole ladder is listed"
    )
    return numbered(pd.concat([bins[bins["whole"]], plain]), [*FORECAST_KEY, "venue"])


def _layers_for(bins: pd.DataFrame, schedule: Schedule, epoch: Epoch) -> Iterator[tuple[Layers, pd.DataFrame]]:
    """Each set of layers, with the bins that it serves."""
    cutoffs = period_start(instants(bins["decided_at"]), 1)
    clocks = epoch.local_clocks(bins, schedule)
    clocks = clocks.map({clock: learning_clock(clock) for clock in set(clocks)})
    for (lead, clock), rows in bins.groupby(["lead", clocks]).indices.items():
        distinct = np.unique(cutoffs[rows])
        for cutoff, layers in zip(distinct, epoch.layers_at(distinct, int(lead), clock), strict=True):
            yield layers, bins.iloc[rows[cutoffs[rows] == cutoff]]
