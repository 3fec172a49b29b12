"""The market's forecast at a decision, and the bin that won."""

import numpy as np
import pandas as pd

from emos.core.arrays import filled
from emos.core.ladders import EVENT_KEY, is_whole
from emos.core.records import QUOTE
from emos.core.stations import Stations
from emos.core.timeline import HOUR, RESULT_DELAY, in_utc, instants, is_public
from emos.core.truths import TRUTHS
from emos.core.units import whole_degrees

MAX_PRICE_AGE = 6 * HOUR
PRICE_SUM_RANGE = (0.85, 1.25)
# A price with this spread, or of this age, is trusted half as much.
_DOUBTFUL_SPREAD, _DOUBTFUL_AGE = 0.10, 3 * HOUR


def listed_events(prices: pd.DataFrame, stations: Stations) -> pd.DataFrame:
    """Each priced event, with the truth that it settles on."""
    events = prices[EVENT_KEY].drop_duplicates()
    markets = events[["venue", "station"]].drop_duplicates()
    truths = [stations.truth_of(venue, icao).name for venue, icao in markets.itertuples(index=False)]
    return events.merge(markets.assign(truth=pd.Series(truths, markets.index, dtype=str)))


def quoted_ladders(prices: pd.DataFrame, events: pd.DataFrame) -> pd.DataFrame:
    """The bins of `events` (with `decided_at`) that were listed by then, each with its last quote.

    `p_market` is the normalised price. Where it is NaN, `no_market` gives the reason.
    `doubt` is x ÷ (1 + x), for x = spread ÷ 0.10 + age ÷ 3 hours. A price with no quotes has its age alone.
    """
    found = prices[EVENT_KEY].merge(events[EVENT_KEY].assign(position=np.arange(len(events))), "left")["position"]
    rows = np.flatnonzero(found.notna())
    event = found.to_numpy()[rows].astype(int)
    time, low, high = instants(prices["time"])[rows], prices["low"].to_numpy()[rows], prices["high"].to_numpy()[rows]
    order = np.flatnonzero(is_public(time, instants(events["decided_at"])[event]))
    order = order[np.lexsort((time[order], high[order], low[order], event[order]))]
    order = order[
        ~pd.DataFrame({"event": event[order], "low": low[order], "high": high[order]}).duplicated(keep="last")
    ]
    of_event = events.drop(columns=EVENT_KEY).iloc[event[order]].reset_index(drop=True)
    bins = prices.iloc[rows[order]].reset_index(drop=True).join(of_event).assign(event=pd.factorize(event[order])[0])
    age = instants(bins["decided_at"]) - instants(bins["time"])
    bins.loc[age > MAX_PRICE_AGE, list(QUOTE)] = np.nan
    grounds = filled((bins["ask"] - bins["bid"]).to_numpy(float)).clip(0) / _DOUBTFUL_SPREAD + age / _DOUBTFUL_AGE
    bins["doubt"] = grounds / (1 + grounds)

    event = bins["event"].to_numpy()
    total = bins.groupby("event")["price"].sum(skipna=False).to_numpy()[event]
    whole = is_whole(bins)[event]
    least, most = PRICE_SUM_RANGE
    reason = np.select(
        [~whole, np.isnan(total), (total < least - 1e-9) | (total > most + 1e-9)],
        ["the ladder lacks a bin", "a bin has no price under 6 hours old", f"prices sum outside {least}–{most}"],
        "",
    )
    p_market = bins["price"] / np.where(reason == "", total, np.nan)
    return bins.assign(whole=whole, price_sum=total, p_market=p_market, no_market=pd.Series(reason, dtype=str))


def with_outcomes(bins: pd.DataFrame, results: pd.DataFrame, stations: Stations) -> pd.DataFrame:
    """Add `won` (NaN while unknown) and `resolved_at` to bins that carry `observed_c`.

    A bin won if it contains the stored result or, where none is stored, the observation.
    """
    paid = bins[EVENT_KEY].merge(results, how="left", on=EVENT_KEY)
    has_result = paid["unit"].notna().to_numpy()
    observed = whole_degrees(bins["observed_c"], bins["unit"])
    low, high = (np.where(has_result, paid[end], observed) for end in ("low", "high"))
    same_unit = ~has_result | (paid["unit"].to_numpy() == bins["unit"].to_numpy())
    inside = (bins["low"].to_numpy() <= low) & (high <= bins["high"].to_numpy())
    outside = (high < bins["low"].to_numpy()) | (bins["high"].to_numpy() < low)

    resolved_at = np.empty(len(bins), "datetime64[us]")
    for (icao, truth), rows in bins.groupby(["station", "truth"]).indices.items():
        ends = TRUTHS[truth].ends(instants(bins["date"])[rows], stations[icao].timezone)
        resolved_at[rows] = ends + RESULT_DELAY + TRUTHS[truth].lateness
    resolved_at = np.where(has_result, resolved_at, np.fmax(resolved_at, instants(bins["observed_at"])))
    return bins.assign(won=np.where(same_unit & (inside | outside), inside, np.nan), resolved_at=in_utc(resolved_at))


def with_winners(bins: pd.DataFrame, results: pd.DataFrame, stations: Stations) -> pd.DataFrame:
    """`with_outcomes` for whole ladders, in which `won` is NaN unless exactly one bin has won."""
    bins = with_outcomes(bins, results, stations)
    return bins.assign(won=bins["won"].where(bins.groupby("event")["won"].transform("sum") == 1))
