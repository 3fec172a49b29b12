"""The paper record: advising and settling trades, live or replayed, for the pool and for its control."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from emos.core.quotes import with_outcomes
from emos.core.records import PASS, TRADE, Records, empty, require_columns
from emos.core.settlement.observed import with_observed
from emos.core.stations import Stations
from emos.core.timeline import instants
from emos.pipeline.outlook import Outlook
from emos.trading.edges import BELIEFS, CONTROL, POOL, with_edges
from emos.trading.policy import Policy
from emos.trading.portfolio import Account, advise, as_booked, has_edge, passes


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

    def before(self, moment: np.datetime64) -> "Advice":
        return Advice(*(rows[instants(rows["decided_at"]) < moment] for rows in (self.trades, self.passes)))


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
    observed = with_observed(trades, records.observations, stations)
    return _with_profit(with_outcomes(observed, records.results, stations))


def replayed_trades(bins: pd.DataFrame, policy: Policy) -> pd.DataFrame:
    """The settled record of resolved ladders, each advised at its own decision on the bankroll as it stood."""
    records = []
    for trader in BELIEFS:
        priced = with_edges(bins, policy, trader).reset_index(drop=True)
        tempting = priced[priced["event"].isin(priced.loc[has_edge(priced, policy), "event"])]
        record = _with_profit(empty(TRADE).assign(won=0.0, resolved_at=priced["resolved_at"].iloc[:0]))
        for _, ladders in tempting.groupby("decided_at"):
            new = advise(ladders, Account.at(instants(ladders["decided_at"])[0], record, policy), policy)
            if len(new):
                record = pd.concat([record, _with_profit(new.assign(trader=trader))[list(record)]], ignore_index=True)
        records.append(record)
    return pd.concat(records, ignore_index=True)


def _with_profit(trades: pd.DataFrame) -> pd.DataFrame:
    paid_out = trades["won"].where(trades["side"] == "yes", 1 - trades["won"])
    return trades.assign(trade_won=paid_out, profit=trades["stake"] * (paid_out / trades["cost"] - 1))
