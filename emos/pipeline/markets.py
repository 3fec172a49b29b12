"""The markets' ladders beside forecasts, as they were quoted at each decision."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from emos.core.arrays import Array
from emos.core.ladders import EVENT_KEY
from emos.core.quotes import MAX_PRICE_AGE, listed_events, quoted_ladders, with_winners
from emos.core.records import FORECAST_KEY, Records
from emos.core.stations import Stations
from emos.core.timeline import instants, is_public


@dataclass(frozen=True)
class Markets:
    records: Records
    stations: Stations

    @cached_property
    def listed(self) -> pd.DataFrame:
        """The priced events."""
        return listed_events(self.records.prices, self.stations)

    def bins(self, forecasts: pd.DataFrame, *, only_priced: bool = False) -> pd.DataFrame:
        """With `only_priced`, the older prices, which could only say why a ladder has no market, are not read."""
        prices = self.records.prices
        events = self.listed.reset_index(names="position").merge(forecasts[[*FORECAST_KEY, "decided_at"]])
        of_event = np.full(len(self.listed), np.datetime64("NaT", "us"))
        of_event[events.pop("position")] = instants(events["decided_at"])
        time, decided_at = instants(prices["time"]), of_event[self._event_of_price]
        prices = prices[is_public(time, decided_at) & ((decided_at - time <= MAX_PRICE_AGE) | (not only_priced))]
        ladders = quoted_ladders(prices, events)
        return ladders.merge(forecasts.drop(columns=["unit", "decided_at"]), "left", on=FORECAST_KEY)

    def resolved_bins(self, forecasts: pd.DataFrame) -> pd.DataFrame:
        """Of the ladders that had prices and have a winner."""
        bins = self.bins(forecasts, only_priced=True)
        bins = with_winners(bins[bins["p_market"].notna()], self.records.results, self.stations)
        return bins[bins["won"].notna()]

    @cached_property
    def _event_of_price(self) -> Array:
        return np.asarray(self.records.prices[EVENT_KEY].merge(self.listed.reset_index(), "left")["index"])
