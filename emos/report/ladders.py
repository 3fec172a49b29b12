"""The coming days: each ladder with its probabilities, edges, paper stakes and red flags."""

import datetime as dt
from typing import Any

import numpy as np
import pandas as pd

from emos.core.ladders import EVENT_KEY, bin_label
from emos.core.records import FORECAST_KEY, LAYERED, Records
from emos.core.settlement.screening import NAMED_FOR
from emos.core.stations import Stations
from emos.core.timeline import instant, instants, is_public
from emos.core.units import from_celsius
from emos.distributions.forecast import Forecast
from emos.evaluation.paper import Advice, settled
from emos.layers.implied import implied
from emos.pipeline.outlook import NO_VENUE, Outlook
from emos.report.flags import by_source, red_flags, set_aside_flags
from emos.report.health import settlements
from emos.trading.edges import POOL, with_edges
from emos.trading.policy import Policy
from emos.trading.portfolio import Account

_OF_A_BIN = ["low", "high", *LAYERED, "p_market", "bid", "ask", "edge_yes", "edge_no"]
_OF_A_FORECAST = [
    "station",
    "truth",
    "target",
    "lead",
    "decided_at",
    "unit",
    "mu_c",
    "sigma_c",
    "nu",
    "floor_c",
    "provisional",
    "fit",
    "layers",
]


def describe_ladders(
    outlook: Outlook, advice: Advice, records: Records, stations: Stations, policy: Policy, now: dt.datetime
) -> dict[str, Any]:
    """The `ladders` and the `portfolio`. `advice` holds all that was advised up to `now`, these ladders' included."""
    row_of = pd.Series(outlook.forecasts.index, pd.MultiIndex.from_frame(outlook.forecasts[FORECAST_KEY])).to_dict()
    moment = instant(now)
    paid, set_aside = settlements(records, stations), records.set_aside
    agreements = dict(iter(paid[is_public(instants(paid["known_at"]), moment)].groupby(["venue", "station"])["agrees"]))
    known_at = instants(set_aside["known_at"])
    set_aside = set_aside[is_public(known_at, moment) & (known_at > moment - NAMED_FOR)]
    account = Account.at(moment, settled(advice.trades[advice.trades["trader"] == POOL], records, stations), policy)
    held = account.held.groupby(EVENT_KEY).indices
    reasons = advice.passes.set_index([*EVENT_KEY, "decided_at"])["reason"]

    ladders = []
    for _, bins in with_edges(outlook.bins, policy).groupby("event"):
        first = bins.iloc[0]
        features = outlook.features.rows(pd.Index([row_of[tuple(first[FORECAST_KEY])]]))
        agreed = agreements.get((first["venue"], first["station"]), pd.Series())
        trades = account.held.iloc[held.get(tuple(first[EVENT_KEY]), [])]
        is_new = trades["decided_at"] == first["decided_at"]
        flags = red_flags(bins, features, outlook.layers[first["layers"]], agreed)
        forecast, market = Forecast.of(bins), None if first["no_market"] else implied(bins)
        ladder = {
            "city": stations[first["station"]].city,
            "venue": None if first["venue"] == NO_VENUE else first["venue"],
            "date": first["date"].date(),
            "days_from_today": (first["date"].date() - stations[first["station"]].today(now)).days,
            "decided_at_local": first["decided_at"].tz_convert(stations[first["station"]].timezone),
            **first[_OF_A_FORECAST],
            "centre": float(from_celsius(forecast.centre_c[0], first["unit"])),
            "spread": float(np.diff(from_celsius([0, forecast.spread_c[0]], first["unit"]))[0]),
            "market_centre": market.centre[0] if market else None,
            "market_spread": market.standard_deviation[0] if market else None,
            "no_market": first["no_market"] or None,
            "run_age_hours": by_source(features.age_hours),
            "flags": flags + set_aside_flags(set_aside[set_aside["station"] == first["station"]]),
            "paper_trades": _described(trades[is_new]),
            "held": _described(trades[~is_new]),
            "no_trade": reasons.get(tuple(first[[*EVENT_KEY, "decided_at"]])),
            "bins": bins[_OF_A_BIN].assign(label=_labels(bins)).to_dict("records"),
        }
        ladders.append(ladder)
    portfolio = {
        "bankroll": account.bankroll,
        "cap": policy.open_cap * account.bankroll,
        "open": account.held["stake"].sum(),
        "new_trades": sum(len(ladder["paper_trades"]) for ladder in ladders),
        "new": sum(trade["stake"] for ladder in ladders for trade in ladder["paper_trades"]),
    }
    ladders.sort(key=lambda ladder: (ladder["city"], ladder["station"], ladder["date"]))
    return {"ladders": ladders, "portfolio": portfolio}


def _described(trades: pd.DataFrame) -> list[dict[str, Any]]:
    return [
        {"bin": label, "side": side, "stake": stake, "edge": edge}
        for label, side, stake, edge in zip(
            _labels(trades), trades["side"], trades["stake"], trades["edge"], strict=True
        )
    ]


def _labels(bins: pd.DataFrame) -> list[str]:
    return list(map(bin_label, bins["low"], bins["high"], bins["unit"]))
