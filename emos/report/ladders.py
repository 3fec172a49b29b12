"""The coming days: each ladder with its probabilities, edges, paper stakes and red flags."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from emos.core.arrays import Array
from emos.core.ladders import EVENT_KEY, bin_label
from emos.core.records import BIN, FORECAST_KEY, LAYERED, Records
from emos.core.settlement.screening import NAMED_FOR
from emos.core.stations import Stations
from emos.core.timeline import DAY, instant, instants, is_public
from emos.core.units import from_celsius
from emos.distributions.forecast import Forecast
from emos.evaluation.paper import Advice, settled
from emos.layers.implied import implied
from emos.pipeline.outlook import NO_VENUE, Outlook
from emos.report.flags import Inputs, red_flags, set_aside_flags
from emos.report.health import settlements
from emos.trading.edges import POOL, likely_tick, limit_price, with_edges
from emos.trading.policy import Policy
from emos.trading.portfolio import Account
from emos.trading.sizing import Event, events_of

_OF_A_BIN = ["low", "high", *LAYERED, "p_market", "bid", "ask", "edge_yes", "edge_no"]
_OF_A_FORECAST = [
    *("station", "truth", "target", "lead", "decided_at", "unit"),
    *("mu_c", "sigma_c", "nu", "floor_c", "provisional", "fit", "layers"),
]
_SERIES_DAY = ["station", "truth", "target", "date"]
# Whether our observations match what is paid is judged on this much of the past.
_AGREEMENT_MEMORY = 365 * DAY


def describe_ladders(
    outlook: Outlook, advice: Advice, records: Records, stations: Stations, policy: Policy, now: dt.datetime
) -> dict[str, Any]:
    """The `ladders` and the `portfolio`. `advice` holds all that was advised up to `now`, these ladders' included."""
    booked = advice.trades[(advice.trades["trader"] == POOL) & (advice.trades["target"] == records.target)]
    account = Account.at(instant(now), settled(booked, records, stations), policy)
    priced = with_edges(outlook.bins.sort_values("event", kind="stable"), policy)
    first = priced.drop_duplicates("event").reset_index(drop=True)
    spans = [slice(*ends) for ends in pairwise([*np.flatnonzero(~priced["event"].duplicated()), len(priced)])]
    rows = first[FORECAST_KEY].merge(outlook.forecasts[FORECAST_KEY].reset_index(names="row"), "left")["row"]
    first = first.assign(
        **_temperatures(first, priced),
        reason=first[[*EVENT_KEY, "decided_at"]].merge(advice.passes, "left")["reason"].fillna(""),
        # An issued ladder does not keep the times of its quotes.
        quoted_at=priced.groupby("event")["time"].min().array if "time" in priced else None,
    )
    bins = priced[_OF_A_BIN].assign(label=_labels(priced)).to_dict("records")
    model, market = (priced[name].to_numpy(float) for name in ("p_model", "p_market"))
    trades, agreements = _open_trades(account.held, priced, policy), _agreements(first, records, stations, now)
    known_at = instants(records.set_aside["known_at"])
    set_aside = set_aside_flags(
        records.set_aside[is_public(known_at, instant(now)) & (known_at > instant(now) - NAMED_FOR)]
    )

    ladders = []
    for one, event, span, inputs in zip(
        first.to_dict("records"), events_of(first), spans, Inputs.of(outlook.features.rows(pd.Index(rows))), strict=True
    ):
        station, agreed = stations[one["station"]], agreements.get(event[:2], np.zeros(0))
        flags = red_flags(model[span], market[span], inputs, outlook.layers[one["layers"]], agreed)
        flags |= set_aside.get(station.icao, {})
        ladder = {
            "city": station.city,
            "venue": None if one["venue"] == NO_VENUE else one["venue"],
            "date": one["date"].date(),
            "days_from_today": (one["date"].date() - station.today(now)).days,
            "decided_at_local": one["decided_at"].tz_convert(station.timezone),
            **{name: one[name] for name in (*_OF_A_FORECAST, "centre", "spread")},
            **{name: None if one["no_market"] else one[name] for name in ("market_centre", "market_spread")},
            "no_market": one["no_market"] or None,
            "run_age_hours": inputs.age_hours,
            "flags": list(flags.values()),
            "paper_trades": [trade for when, trade in trades.get(event, ()) if when == one["decided_at"]],
            "held": [trade for when, trade in trades.get(event, ()) if when != one["decided_at"]],
            "no_trade": one["reason"] or None,
            "bins": bins[span],
            "flag_kinds": list(flags),
            "quoted_at": None if pd.isna(one["quoted_at"]) else one["quoted_at"],
        }
        ladders.append(ladder)
    portfolio = {
        "bankroll": account.bankroll,
        "cap": policy.open_cap * account.bankroll,
        "open": account.held["stake"].sum(),
        "new_trades": sum(len(ladder["paper_trades"]) for ladder in ladders),
        "new": sum(trade["stake"] for ladder in ladders for trade in ladder["paper_trades"]),
    }
    return {"ladders": in_order(ladders), "portfolio": portfolio}


def in_order(ladders: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    return sorted(ladders, key=lambda ladder: (ladder["city"], ladder["station"], ladder["target"], ladder["date"]))


def all_portfolios(portfolios: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """The targets' paper accounts, added up."""
    return {name: sum(one[name] for one in portfolios) for name in portfolios[0]}


def with_movement(ladders: Sequence[dict[str, Any]], issues: pd.DataFrame) -> list[dict[str, Any]]:
    """Add how far each centre has `moved`, in the ladder's unit, and since when. `issues` are forecasts issued."""
    ours = pd.DataFrame(ladders, columns=[*_SERIES_DAY, "decided_at", "unit", "centre"])
    ours = ours.astype(issues[[*_SERIES_DAY, "decided_at"]].dtypes).rename(columns={"decided_at": "now"})
    pairs = ours.reset_index(names="ladder").merge(issues, on=_SERIES_DAY)
    last = pairs[pairs["decided_at"] < pairs["now"]].sort_values("decided_at").drop_duplicates("ladder", keep="last")
    moved = last["centre"] - from_celsius(Forecast.of(last).centre_c, last["unit"])
    found = {
        ladder: {"moved": change, "moved_since": since}
        for ladder, change, since in zip(last["ladder"], moved, last["decided_at"], strict=True)
    }
    return [ladder | found.get(n, {"moved": None, "moved_since": None}) for n, ladder in enumerate(ladders)]


def _temperatures(first: pd.DataFrame, bins: pd.DataFrame) -> dict[str, Array]:
    """[ladder]: the model's and the market's centres and standard deviations, in the ladder's unit."""
    forecast, unit, has_market = Forecast.of(first), first["unit"], (first["no_market"] == "").to_numpy()
    market = np.full((2, len(first)), np.nan)
    if has_market.any():
        found = implied(bins[bins["no_market"] == ""])
        market[:, has_market] = found.centre, found.standard_deviation
    return {
        "centre": from_celsius(forecast.centre_c, unit),
        "spread": from_celsius(forecast.spread_c, unit) - from_celsius(0, unit),
        "market_centre": market[0],
        "market_spread": market[1],
    }


def _agreements(
    ladders: pd.DataFrame, records: Records, stations: Stations, now: dt.datetime
) -> dict[tuple[str, str], Array]:
    """For each venue and station, whether each recent result held our observation."""
    results = records.results
    recent = results["station"].isin(ladders["station"]) & (results["date"] > instant(now) - _AGREEMENT_MEMORY)
    paid = settlements(replace(records, results=results[recent]), stations)
    paid = paid[is_public(instants(paid["known_at"]), instant(now))]
    agrees = paid["agrees"].to_numpy()
    return {market: agrees[rows] for market, rows in paid.groupby(["venue", "station"]).indices.items()}


def _open_trades(
    held: pd.DataFrame, priced: pd.DataFrame, policy: Policy
) -> dict[Event, list[tuple[pd.Timestamp, dict[str, Any]]]]:
    """Each event's paper trades with their times. Those made on these very quotes have their price and limit too."""
    held = held.merge(priced[[*BIN, "decided_at", "price_yes", "price_no", "fee_rate"]], "left")
    found: dict[Event, list[tuple[pd.Timestamp, dict[str, Any]]]] = {}
    for event, label, one in zip(events_of(held), _labels(held), held.to_dict("records"), strict=True):
        trade = {"bin": label, **{name: one[name] for name in ("side", "stake", "edge", "assumed_spread")}}
        trade["shares"] = one["stake"] / one["cost"]
        if pd.notna(price := one[f"price_{one['side']}"]):
            most_cost, tick = one["cost"] + one["edge"] - policy.min_edge, likely_tick(price, one["assumed_spread"])
            trade |= {"price": price, "limit_price": max(limit_price(most_cost, one["fee_rate"], tick), price)}
        found.setdefault(event, []).append((one["decided_at"], trade))
    return found


def _labels(bins: pd.DataFrame) -> list[str]:
    return list(map(bin_label, bins["low"], bins["high"], bins["unit"]))
