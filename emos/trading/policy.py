"""The rules of trading, and the venues' fees. No order is ever placed."""

import datetime as dt
import math

from pydantic import BaseModel, ConfigDict, Field

_ALWAYS = dt.datetime.min.replace(tzinfo=dt.UTC)
# A taker pays rate × p × (1 − p) a share, at each rate from its time. A book that states its own rate overrules these.
_FEE_RATES = {
    "polymarket": (
        (_ALWAYS, 0.0),
        (dt.datetime(2026, 3, 30, tzinfo=dt.UTC), 0.05),
        (dt.datetime(2026, 11, 21, tzinfo=dt.UTC), 0.01),
    ),
    "kalshi": ((_ALWAYS, 0.07),),
}
_LEAST_SHARES = {"polymarket": 5.0}
# Brokered accounts round each order's fee up to a cent. Direct ones pay a little less.
_ROUNDS_FEES_UP = {"kalshi"}
CENT = 0.01


class Policy(BaseModel):
    """Caps are shares of the bankroll. The spread and depth stand in where only a midpoint is known."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    bankroll: float = Field(default=1000, gt=0)
    kelly_fraction: float = Field(default=0.25, gt=0, le=1)
    min_edge: float = Field(default=0.02, ge=0, le=1)
    bin_cap: float = Field(default=0.02, gt=0, le=1)
    event_cap: float = Field(default=0.05, gt=0, le=1)
    open_cap: float = Field(default=0.25, gt=0, lt=1)
    assumed_spread: float = Field(default=0.03, ge=0, le=1)
    assumed_depth_shares: float = Field(default=100, gt=0)


def fee_rate(venue: str, time: dt.datetime) -> float:
    """A venue whose fee is unknown is charged the highest that is known."""
    if venue not in _FEE_RATES:
        return max(rate for rates in _FEE_RATES.values() for _, rate in rates)
    return next(rate for since, rate in reversed(_FEE_RATES[venue]) if time >= since)


def charged(venue: str, fee: float) -> float:
    """One order's fee, as the venue rounds it."""
    return math.ceil(fee / CENT - 1e-7) * CENT if venue in _ROUNDS_FEES_UP else fee


def least_shares(venue: str) -> float:
    """The smallest order, where a book does not state it."""
    return _LEAST_SHARES.get(venue, 1.0)
