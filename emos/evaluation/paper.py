"""The paper record: advising and settling trades, live or replayed, for the pool and for its control."""

from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter

import numpy as np
import pandas as pd

from emos.core.ladders import EVENT_KEY
from emos.core.quotes import with_outcomes
from emos.core.records import PASS, TRADE, Records, require_columns
from emos.core.settlement.observed import with_observed
from emos.core.stations import Stations
from emos.core.timeline import instants, is_public
from emos.pipeline.outlook import Outlook
from emos.trading.edges import BELIEFS, CONTROL, POOL, with_edges
from emos.trading.policy import Policy
from emos.trading.portfolio import Account, advise, as_booked, as_trades, best_offers, passes
from emos.trading.sizing import ladders_of, stakes_on


@dataclass(frozen=True)
class Advice:
    """Both traders' `trades`, and the pool's `passes`."""

    trades: pd.DataFrame
    passes: pd.DataFrame

    def __post_init__(self) -> None:
        require_columns(self.trades, TRADE)
        require_columns(self.passes, PASS)

    def then(self, later: "Advice") -> "Advice":
        return Advice(*(pd.concat([vars(self)[name], rows], ignore_index=True) for name, rows in vars(later).items()))


def advice_on(outlook: Outlook, earlier: pd.DataFrame, now: np.datetime64, policy: Policy) -> Advice:
    """`outlook` is of one moment, and `earlier` is the settled record."""
    priced = {trader: with_edges(outlook.bins, policy, trader) for trader in BELIEFS}
    accounts = {trader: Account.at(now, earlier[earlier["trader"] == trader], policy) for trader in BELIEFS}
    trades = {trader: advise(priced[trader], accounts[trader], policy) for trader in BELIEFS}
    return Advice(
        pd.concat([as_booked(trades[trader], trader) for trader in (POOL, CONTROL)], ignore_index=True),
        passes(priced[POOL], trades[POOL], accounts[POOL], outlook.layers, policy),
    )


def settled(trades: pd.DataFrame, records: Records, stations: Stations) -> pd.DataFrame:
    """Booked trades with `resolved_at`, and with `won` (the bin), `trade_won` and `profit`, NaN while open."""
    return _with_profit(with_results(trades, records, stations))


def with_results(bins: pd.DataFrame, records: Records, stations: Stations) -> pd.DataFrame:
    """Add `won` and `resolved_at` to bins with a `truth`. Observations are looked up only where no result is stored."""
    bins = bins.reset_index(drop=True)
    unpaid = bins[EVENT_KEY].merge(records.results[[*EVENT_KEY, "unit"]], "left")["unit"].isna()
    observed = with_observed(bins[unpaid], records.observations, stations)[["observed_c", "observed_at"]]
    return with_outcomes(bins.assign(**observed.reindex(bins.index)), records.results, stations)


def replayed_trades(bins: pd.DataFrame, policy: Policy) -> pd.DataFrame:
    """The settled record of resolved ladders, each advised at its own decision on the bankroll as it stood.

    Each event is decided once, so no ladder is ever added to.
    """
    return pd.concat([_replayed(with_edges(bins, policy, one), one, policy) for one in BELIEFS], ignore_index=True)


def _replayed(priced: pd.DataFrame, trader: str, policy: Policy) -> pd.DataFrame:
    priced = priced.sort_values("decided_at", kind="stable")
    offers = best_offers(priced, policy)
    decided_at, resolved_at = (instants(priced[name])[offers.row] for name in ("decided_at", "resolved_at"))
    returns = (priced["won"].to_numpy()[offers.row] != offers.is_no) / offers.cost - 1
    stakes, ladders, done = np.zeros(len(returns)), ladders_of(priced, offers), 0
    moments = decided_at[np.cumsum([0, *(len(one.offers.row) for one in ladders)])[:-1]]
    for moment, pairs in groupby(zip(moments, ladders, strict=True), itemgetter(0)):
        closed = is_public(resolved_at[:done], moment)
        bankroll = max(policy.bankroll + (stakes * returns)[:done][closed].sum(), 0.0)
        room = policy.open_cap * bankroll - stakes[:done][~closed].sum()
        new = stakes_on([ladder for _, ladder in pairs], {}, bankroll, room, policy)
        stakes[done : done + len(new)] = new
        done += len(new)
    trades = as_trades(priced, offers, stakes).sort_values("decided_at", kind="stable").reset_index(drop=True)
    return _with_profit(as_booked(trades, trader).assign(won=trades["won"], resolved_at=trades["resolved_at"]))


def _with_profit(trades: pd.DataFrame) -> pd.DataFrame:
    paid_out = trades["won"].where(trades["side"] == "yes", 1 - trades["won"])
    return trades.assign(trade_won=paid_out, profit=trades["stake"] * (paid_out / trades["cost"] - 1))
