"""The user's real record, from their fills. Paper trades never enter it."""

import datetime as dt
from collections.abc import Mapping

import numpy as np
import pandas as pd

from emos.core.quotes import MAX_PRICE_AGE, listed_events
from emos.core.records import BIN, Records
from emos.core.stations import Stations
from emos.core.timeline import in_utc, instants, is_public
from emos.evaluation.drift import closing_times, with_closing_lines
from emos.evaluation.paper import with_results
from emos.trading.holdings import Position, as_table, bins_of, positions_after
from emos.trading.orders import Purse


def settled_positions(
    purchases: pd.DataFrame, records: Mapping[str, Records], stations: Stations, now: np.datetime64
) -> pd.DataFrame:
    """A row for each bin ever traded. `records` are by target, and hold each that was traded.

    `paid` is what a share paid, NaN until that was public. `profit` is that of sales, and of the result once paid.
    """
    rows = as_table(positions_after(purchases))
    rows = rows.merge(listed_events(rows, stations), "left")
    won = np.full(len(rows), np.nan)
    for target, own in rows.groupby("target").indices.items():
        found = with_results(rows.iloc[own], records[target], stations)
        won[own] = found["won"].where(is_public(instants(found["resolved_at"]), now))
    paid = pd.Series(np.where(rows["side"] == "yes", won, 1 - won))
    return rows.assign(
        paid=paid,
        profit=rows["realised"] + (paid * rows["shares"] - rows["stake"]).fillna(0),
        is_open=paid.isna() & (rows["shares"] > 0),
    )


def purse_of(positions: pd.DataFrame, first_bankroll: float) -> Purse:
    held = positions[positions["is_open"]]
    still = map(Position, held["side"] == "no", held["shares"], held["stake"])
    return Purse(first_bankroll + float(positions["profit"].sum()), dict(zip(bins_of(held), still, strict=True)))


def needed_prices(positions: pd.DataFrame, stations: Stations, now: dt.datetime) -> pd.DataFrame:
    """For each station and date, the `first` and `last` times of the prices at its close and, if it is open, now."""
    days = positions.groupby(["station", "target", "date"], as_index=False)["is_open"].any()
    closes = _closes(days, stations).clip(upper=now)
    days = days.assign(first=closes - MAX_PRICE_AGE, last=closes.mask(days["is_open"], now))
    return days.groupby(["station", "date"], as_index=False).agg(first=("first", "min"), last=("last", "max"))


def closing_line_values(
    purchases: pd.DataFrame, prices: pd.DataFrame, stations: Stations, now: dt.datetime
) -> pd.DataFrame:
    """For each bin, what its fills from before the close were worth then, less their cost, and that cost."""
    closes = _closes(purchases, stations)
    early = with_closing_lines(purchases[(purchases["time"] < closes) & (closes <= now)], prices, stations)
    early = early.dropna(subset="closing_line_value")
    totals = {"closing_line_value": early["closing_line_value"], "staked_before_close": early["cost"]}
    early = early[list(BIN)].assign(**{name: each * early["shares"] for name, each in totals.items()})
    return early.groupby(list(BIN), as_index=False).sum()


def _closes(days: pd.DataFrame, stations: Stations) -> pd.Series:
    return pd.Series(in_utc(closing_times(days, stations)), days.index)
