"""The coming days: each ladder with its probabilities, edges, paper stakes and red flags."""

from typing import Any

import pandas as pd

from emos.forecasting.forecaster import FORECAST_KEY
from emos.forecasting.outlook import NO_VENUE, Outlook
from emos.layers.stack import LAYERED
from emos.markets.ladders import bin_label
from emos.report.flags import by_source, red_flags
from emos.stations import Stations
from emos.trading.policy import Policy
from emos.trading.sizing import SIDES, stakes, with_edges
from emos.units import from_celsius

_OF_A_BIN = ["low", "high", *LAYERED, "p_market", "bid", "ask", "edge_yes", "edge_no"]
_OF_A_FORECAST = [
    "station",
    "truth",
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
    outlook: Outlook, stations: Stations, settlements: pd.DataFrame, policy: Policy
) -> list[dict[str, Any]]:
    forecasts = outlook.forecasts.set_index(FORECAST_KEY)
    agreements = dict(iter(settlements.groupby(["venue", "station"])["agrees"]))
    ladders = []
    for _, bins in with_edges(outlook.bins, policy).groupby("event"):
        first = bins.iloc[0]
        forecast = forecasts.loc[tuple(first[FORECAST_KEY])]
        labels = list(map(bin_label, bins["low"], bins["high"], bins["unit"]))
        money = stakes(bins, policy, policy.bankroll)
        agreed = agreements.get((first["venue"], first["station"]), pd.Series())
        ladder = {
            "city": stations[first["station"]].city,
            "venue": None if first["venue"] == NO_VENUE else first["venue"],
            "date": first["date"].date(),
            **first[_OF_A_FORECAST],
            "centre": float(from_celsius(max(first["mu_c"], first["floor_c"]), first["unit"])),
            "no_market": first["no_market"] or None,
            "run_age_hours": by_source(forecast, "age_hours"),
            "flags": red_flags(bins, forecast, outlook.layers[first["layers"]], agreed),
            "paper_trades": [
                {
                    "bin": labels[row],
                    "side": SIDES[side],
                    "stake": money[row, side],
                    "edge": bins[f"edge_{SIDES[side]}"].iloc[row],
                }
                for row, side in zip(*money.nonzero(), strict=True)
            ],
            "bins": bins[_OF_A_BIN].assign(label=labels).to_dict("records"),
        }
        ladders.append(ladder)
    return sorted(ladders, key=lambda ladder: (ladder["city"], ladder["station"], ladder["date"]))
