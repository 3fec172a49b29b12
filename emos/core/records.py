"""Everything that forecasts are made from and scored against, as plain tables."""

from dataclasses import dataclass, field
from functools import cache

import numpy as np
import pandas as pd

from emos.core.arrays import Array
from emos.core.targets import TMAX

LABEL = "str"
DATE = "datetime64[us]"
INSTANT = "datetime64[us, UTC]"
NUMBER = "float64"

RUN = {"station": LABEL, "target": LABEL, "date": DATE, "source": LABEL, "init_time": INSTANT, "available_at": INSTANT}
EVENT = {"venue": LABEL, "station": LABEL, "target": LABEL, "date": DATE}
# An open end is −inf or +inf.
BIN = EVENT | {"unit": LABEL, "low": NUMBER, "high": NUMBER}
QUOTE = dict.fromkeys(("price", "bid", "ask", "bid_size", "ask_size"), NUMBER)
# The taker's fee rate and the least order, where the market states them with its book.
TERMS = dict.fromkeys(("fee_rate", "min_shares"), NUMBER)

COLUMNS: dict[str, dict[str, str]] = {
    # One run's value for a day: the mean and variance over its members. `whole_day` is false for a
    # run that began after local midnight. A station with a truth that keeps `standard_time` has rows for that day too.
    "forecasts": RUN
    | {"value_c": NUMBER, "variance": NUMBER, "members": "int16", "whole_day": "bool", "standard_time": "bool"},
    # `basis` is a truth's name for a maximum given as it is, or what counted for one derived from
    # reports. `available_at` is set only where the value is known to have come late.
    "observations": {
        "station": LABEL,
        "target": LABEL,
        "date": DATE,
        "basis": LABEL,
        "value_c": NUMBER,
        "available_at": INSTANT,
    },
    # Any daily quantity that may bear on the temperature, such as cloud.
    "predictors": {"station": LABEL, "date": DATE, "predictor": LABEL, "available_at": INSTANT, "value": NUMBER},
    # How much warmer than at this local `hour` a run expects the rest of the day to get. It is never below 0.
    "rises": {
        "station": LABEL,
        "target": LABEL,
        "date": DATE,
        "hour": "int16",
        "available_at": INSTANT,
        "value_c": NUMBER,
    },
    "prices": BIN | {"time": INSTANT} | QUOTE | TERMS,
    # `settled_value` is the temperature that the venue says it settled on, where it says.
    "results": BIN | {"settled_value": NUMBER},
    "reports": {
        "station": LABEL,
        "time": INSTANT,
        "available_at": INSTANT,
        "routine": "bool",
        "temperature_c": NUMBER,
    },
}
FORECAST_KEY = ["station", "truth", "target", "date", "lead"]
PARAMETERS = ["mu_c", "sigma_c", "nu"]
# A forecast. `fit` names its parameters, and `disputed` says that its sources are far apart.
FORECAST = (
    {"station": LABEL, "truth": LABEL, "target": LABEL, "date": DATE, "lead": "int64", "decided_at": INSTANT}
    | {"unit": LABEL, "family": LABEL}
    | dict.fromkeys((*PARAMETERS, "floor_c", "chance_of_less"), NUMBER)
    | {"fit": LABEL, "provisional": "bool", "disputed": "bool", "observed_c": NUMBER, "observed_at": INSTANT}
)
LAYERED = ["p_raw", "p_model", "p_pooled", "p_fair", "p_sharpened", "confidence", "tier"]
# A bin beside its forecast. `event` numbers the ladders, and `no_market` says why `p_market` is NaN.
FORECAST_BIN = (
    FORECAST
    | BIN
    | QUOTE
    | TERMS
    | dict.fromkeys((*LAYERED, "p_market", "doubt"), NUMBER)
    | {"event": "int64", "no_market": LABEL, "layers": LABEL}
)
# One of the user's own purchases, or with negative `shares` a sale. `price` is that side's own, and `fee` is in all.
FILL = BIN | {"side": LABEL, "time": INSTANT} | dict.fromkeys(("shares", "price", "fee"), NUMBER)
# A paper trade. `cost` is of one share with its fee, and `trader` is the pool or its control.
TRADE = (
    BIN
    | {"truth": LABEL, "decided_at": INSTANT, "lead": "int16", "trader": LABEL, "side": LABEL}
    | dict.fromkeys(("cost", "edge", "stake", "p_model", "p_market", "p_pooled"), NUMBER)
    | {"assumed_spread": "bool"}
)
# Why nothing was advised on a ladder.
PASS = EVENT | {"decided_at": INSTANT, "reason": LABEL}
# Values that are stored but not used. `what` is an observation or a report.
SET_ASIDE = {"station": LABEL, "date": DATE, "what": LABEL, "value_c": NUMBER, "reason": LABEL, "known_at": INSTANT}


def require_columns(table: pd.DataFrame, schema: dict[str, str]) -> None:
    """A table that crosses from one package to another is checked where it is wrapped."""
    if missing := schema.keys() - set(table.columns):
        raise KeyError(f"a table lacks its declared columns {sorted(missing)}")


def empty(columns: dict[str, str]) -> pd.DataFrame:
    return _empty(tuple(columns.items())).copy(deep=False)


@cache
def _empty(columns: tuple[tuple[str, str], ...]) -> pd.DataFrame:
    return pd.DataFrame({name: pd.Series(dtype=kind) for name, kind in columns})


@dataclass(frozen=True)
class Records:
    """The tables of `COLUMNS`, holding one target's rows."""

    forecasts: pd.DataFrame = field(default_factory=lambda: empty(COLUMNS["forecasts"]))
    observations: pd.DataFrame = field(default_factory=lambda: empty(COLUMNS["observations"]))
    prices: pd.DataFrame = field(default_factory=lambda: empty(COLUMNS["prices"]))
    results: pd.DataFrame = field(default_factory=lambda: empty(COLUMNS["results"]))
    reports: pd.DataFrame = field(default_factory=lambda: empty(COLUMNS["reports"]))
    predictors: pd.DataFrame = field(default_factory=lambda: empty(COLUMNS["predictors"]))
    rises: pd.DataFrame = field(default_factory=lambda: empty(COLUMNS["rises"]))
    set_aside: pd.DataFrame = field(default_factory=lambda: empty(SET_ASIDE))
    # What screening set each observation against, in the order in which they were read.
    forecast_ranges: Array = field(default_factory=lambda: np.zeros((0, 4)))
    target: str = TMAX.name

    def __post_init__(self) -> None:
        for name, schema in (COLUMNS | {"set_aside": SET_ASIDE}).items():
            require_columns(getattr(self, name), schema)
