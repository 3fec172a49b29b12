"""What prices did after a decision: whether they moved toward the model, and where they closed."""

import datetime as dt

import numpy as np
import pandas as pd

from emos.core.arrays import Array, ratio
from emos.core.ladders import EVENT_KEY, as_column, renumbered
from emos.core.quotes import MAX_PRICE_AGE, quoted_ladders
from emos.core.stations import Stations
from emos.core.targets import TARGETS
from emos.core.timeline import HOUR, at_local_time, in_utc, instants
from emos.evaluation.verdicts import Look, Verdict
from emos.layers.implied import implied

LATER = 6 * HOUR
# The model is set against a price this much older, so that the starting price's noise cannot pass for drift.
_EARLIER = 6 * HOUR
_BIN_KEY = [*EVENT_KEY, "low", "high"]
MOVES = ["move", "gap", "smoothing", "sharpening"]


def price_windows(decisions: pd.DataFrame, stations: Stations) -> pd.DataFrame:
    """For each station and date among one target's decisions, the `first` and `last` times of the prices needed."""
    days = decisions.groupby(["station", "target", "date"])["decided_at"].agg(["min", "max"]).reset_index()
    last = np.maximum(instants(days.pop("max")) + LATER, closing_times(days, stations))
    return days.assign(first=instants(days.pop("min")) - 2 * MAX_PRICE_AGE - _EARLIER, last=last)


def with_moves(bins: pd.DataFrame, prices: pd.DataFrame) -> pd.DataFrame:
    """Add the `MOVES`, which are NaN for an event without three distinct ladders.

    `move` is the change in price over the 6 hours after the decision. The others are reckoned on an
    older ladder, m. The last two are the controls: the two ways in which the fair price departs from m.

        gap        = p_raw − m
        smoothing  = q − m, where q is the bin's probability under the Student-t that m implies
        sharpening = m · (ln m − Σ m · ln m), which is the slope of mᵏ ÷ Σ mᵏ in k at 1
    """
    events = bins.drop_duplicates("event")[[*EVENT_KEY, "decided_at"]]
    now = _priced(prices, events)
    quoted = now.groupby(EVENT_KEY, as_index=False)["time"].min()
    older = _priced(prices, quoted.assign(decided_at=quoted.pop("time") - _EARLIER))
    later = _priced(prices, events.assign(decided_at=events["decided_at"] + LATER))
    later = later[later["time"] > later["decided_at"] - LATER]

    price, information = older["p_market"], older["p_market"] * np.log(older["p_market"].clip(lower=1e-12))
    smoothing = as_column(older, implied(older).probability) - price
    older = older.assign(
        smoothing=smoothing, sharpening=information - price * information.groupby(older["event"]).transform("sum")
    )
    before, start, end = (bins[_BIN_KEY].merge(rows, "left").set_axis(bins.index) for rows in (older, now, later))
    moves = before[MOVES[2:]].assign(move=end["p_market"] - start["p_market"], gap=bins["p_raw"] - before["p_market"])
    whole = moves.notna().all(axis=1).groupby(bins["event"]).transform("all")
    return bins.join(moves.where(whole, axis=0))


def drift(bins: pd.DataFrame, look: Look) -> Verdict:
    """The share of its gap to the model that a price closes: the slope of `move` on `gap`, given the controls.

    Were there no drift, each event's Σ gap·move would be as likely to have the other sign.
    """
    known = bins[bins["move"].notna() & (bins["lead"] > 0)]
    controls, event = known[MOVES[2:]].to_numpy(float), pd.factorize(known["event"])[0]
    gap, move = (_beyond(controls, known[name].to_numpy(float)) for name in ("gap", "move"))
    slopes = ratio(np.bincount(event, gap * move) * len(np.unique(event)), gap @ gap, 0.0)
    return look.judge(slopes, slopes**2, known.drop_duplicates("event")["date"].to_numpy())


def with_closing_lines(trades: pd.DataFrame, prices: pd.DataFrame, stations: Stations) -> pd.DataFrame:
    """Add `closing_line_value`: what a share of the side was worth at the close, less what it cost with its fee."""
    events = trades[EVENT_KEY].drop_duplicates()
    closing = _priced(prices, events.assign(decided_at=in_utc(closing_times(events, stations))))
    yes = trades[_BIN_KEY].merge(closing[[*_BIN_KEY, "p_market"]], "left")["p_market"].to_numpy()
    return trades.assign(closing_line_value=np.where(trades["side"] == "yes", yes, 1 - yes) - trades["cost"])


def _priced(prices: pd.DataFrame, events: pd.DataFrame) -> pd.DataFrame:
    ladders = quoted_ladders(prices, events)
    return renumbered(ladders[ladders["p_market"].notna()])


def closing_times(days: pd.DataFrame, stations: Stations) -> Array:
    closes = instants(days["date"]).copy()
    for (icao, target), rows in days.groupby(["station", "target"]).indices.items():
        closes[rows] = at_local_time(closes[rows], dt.time(TARGETS[target].closing_hour), stations[icao].timezone)
    return closes


def _beyond(controls: Array, values: Array) -> Array:
    """What a least-squares fit on the [row, control] controls leaves of the values."""
    return np.asarray(values - controls @ np.linalg.lstsq(controls, values, rcond=None)[0])
