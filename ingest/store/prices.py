"""Reading only the prices that are needed. Hourly prices for years would not fit in memory."""

from collections.abc import Collection, Sequence
from itertools import product

import numpy as np
import pandas as pd

from emos.core.arrays import Array
from emos.core.quotes import MAX_PRICE_AGE
from emos.core.records import BIN
from emos.core.stations import Stations
from emos.core.timeline import Schedule, instants, is_public


def last_before_decisions(
    prices: pd.DataFrame,
    stations: Stations,
    schedules: Collection[Schedule],
    leads: Sequence[int],
    listed_from: np.datetime64 | None,
) -> pd.DataFrame:
    """Each bin's last price before each decision, and after them all.

    Before `listed_from` only fresh ones are kept. The others say no more than that a bin was listed.
    """
    if prices.empty:
        return prices
    time, dates = instants(prices["time"]), instants(prices["date"])
    (station, codes), (day, days) = pd.factorize(prices["station"]), pd.factorize(dates)
    zone, zones = pd.factorize(np.array([stations[icao].timezone for icao in codes]))
    # [zone, day, decision], in order of time.
    decisions = np.array(
        [[one.decisions(days, lead, name) for one, lead in product(schedules, leads)] for name in zones]
    )
    decisions = np.sort(decisions.transpose(0, 2, 1)).reshape(len(zones) * len(days), -1)
    zone_day, count = zone[station] * len(days) + day, decisions.shape[1]
    # How many of its day's decisions each price came too late for, which is the position of the first that may use it.
    missed = sum(~is_public(time, decided_at[zone_day]) for decided_at in decisions.T)
    fresh = (missed < count) & (decisions[zone_day, np.minimum(missed, count - 1)] - time <= MAX_PRICE_AGE)
    bin_number = prices.groupby(list(BIN), sort=False, observed=True).ngroup().to_numpy()
    last = _is_greatest(time.view("int64"), bin_number * (count + 1) + missed)
    return prices[last if listed_from is None else last & (fresh | (dates >= listed_from))]


def _is_greatest(values: Array, group: Array) -> Array:
    greatest = np.full(group.max() + 1, values.min())
    np.maximum.at(greatest, group, values)
    return np.asarray(values == greatest[group])
