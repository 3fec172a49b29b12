"""The user's positions, as data: what is open, what each temperature would pay, and what is closed."""

import datetime as dt
from typing import Any

import numpy as np
import pandas as pd

from emos.core.arrays import ratio
from emos.core.ladders import EVENT_KEY, bin_label
from emos.core.quotes import quoted_ladders
from emos.core.records import BIN
from emos.core.stations import Stations
from emos.report.ticket import STALE_QUOTE, describe_bin
from emos.trading.holdings import bins_of

_OF_ANY = ["side", "shares", "stake", "fees", "realised", "closing_line_value"]
_OF_AN_OPEN = ["cost", "mark", "mark_is_midpoint", "quoted_at", "stale", "unrealised", "chance", "expected_profit"]


def describe_positions(
    positions: pd.DataFrame, prices: pd.DataFrame, forecast: pd.DataFrame, stations: Stations, now: dt.datetime
) -> dict[str, Any]:
    """`positions` are settled, with `fees` and closing-line values. `forecast` has the bins of the coming days."""
    positions = positions.sort_values(["date", "station", "venue", "target", "low"])
    held, closed = _marked(positions[positions["is_open"]], prices, forecast, now), positions[~positions["is_open"]]
    ladders = {event: forecast.iloc[rows] for event, rows in forecast.groupby(EVENT_KEY).indices.items()}
    value, staked = (positions[name].sum() for name in ("closing_line_value", "staked_before_close"))

    def described(rows: pd.DataFrame, columns: list[str]) -> list[dict[str, Any]]:
        return [describe_bin(one, stations) | {name: one[name] for name in columns} for one in rows.to_dict("records")]

    return {
        "positions": described(held, [*_OF_ANY, *_OF_AN_OPEN]),
        "outcomes": [
            dict(zip(EVENT_KEY, (*event[:3], event[3].date()), strict=True))
            | {"unit": rows["unit"].iloc[0], "bins": _outcomes(rows, ladders.get(event))}
            for event, rows in positions.merge(held[EVENT_KEY].drop_duplicates()).groupby(EVENT_KEY, sort=False)
        ],
        "closed": described(closed, [*_OF_ANY, "paid", "profit"]),
        "totals": {
            "open": held["stake"].sum(),
            "unrealised": held["unrealised"].sum(),
            "unmarked": int(held["mark"].isna().sum()),
            "profit": positions["profit"].sum(),
            "fees": positions["fees"].sum(),
            "closing_line_value": value if staked else np.nan,
            "closing_line_share": float(ratio(value, staked)),
        },
    }


def _marked(held: pd.DataFrame, prices: pd.DataFrame, forecast: pd.DataFrame, now: dt.datetime) -> pd.DataFrame:
    """A mark is the side's best bid, before the fee of selling. With no bid it is 0, and with no book the midpoint."""
    quotes = quoted_ladders(prices, held[EVENT_KEY].drop_duplicates().assign(decided_at=pd.Timestamp(now)))
    held = held.merge(quotes[[*BIN, "time", "price", "bid", "ask"]], "left").merge(forecast[[*BIN, "chance"]], "left")
    is_yes, no_book = held["side"] == "yes", held["bid"].isna() & held["ask"].isna()
    bid = held["bid"].where(is_yes, 1 - held["ask"]).fillna(0)
    mark = bid.mask(no_book, held["price"].where(is_yes, 1 - held["price"]))
    value = held["chance"].where(is_yes, 1 - held["chance"])
    return held.assign(
        cost=held["stake"] / held["shares"],
        mark=mark,
        mark_is_midpoint=no_book & mark.notna(),
        quoted_at=held["time"].where(mark.notna()),
        stale=mark.notna() & (now - held["time"] > STALE_QUOTE),
        unrealised=mark * held["shares"] - held["stake"],
        chance=value,
        expected_profit=value * held["shares"] - held["stake"],
    )


def _outcomes(held: pd.DataFrame, ladder: pd.DataFrame | None) -> list[dict[str, Any]]:
    """One event's profit, sales included, at each temperature. With no forecast, the bins held divide the scale."""
    held_low, held_high, unit = held["low"].to_numpy(), held["high"].to_numpy(), held["unit"].iloc[0]
    if ladder is not None and set(bins_of(held)) <= set(bins_of(ladder)):
        low, high, chance = (ladder[name].to_numpy() for name in ("low", "high", "chance"))
    else:
        starts = np.unique([-np.inf, *held_low, *held_high + 1, np.inf])
        low, high, chance = starts[:-1], starts[1:] - 1, np.full(len(starts) - 1, np.nan)
    pays = ((low[:, None] >= held_low) & (high[:, None] <= held_high)) != (held["side"] == "no").to_numpy()
    profit = pays @ held["shares"].to_numpy() + (held["realised"] - held["stake"]).sum()
    return [
        {"low": first, "high": last, "bin": bin_label(first, last, unit), "chance": likely, "profit": gain}
        for first, last, likely, gain in zip(low, high, chance, profit, strict=True)
    ]
