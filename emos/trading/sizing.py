"""From what the books offer, and what is held, to stakes. The paper trader and the ticket both size here."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from emos.core.arrays import Array
from emos.core.ladders import EVENT_KEY
from emos.trading.kelly import Bets, allocate
from emos.trading.policy import Policy

# The values of `EVENT_KEY`.
Event = tuple[str, str, str, pd.Timestamp]


class Offers(NamedTuple):
    """[offer]: shares of one side of a bin at one price. They are in order of `row`, side and `cost`.

    `row` is the bin's position in its table or ladder, and `least` is the smallest stake of an order.
    """

    row: Array
    is_no: Array
    cost: Array
    edge: Array
    shares: Array
    least: Array


class Holding(NamedTuple):
    low: float
    high: float
    is_no: bool
    shares: float
    stake: float


class Ladder(NamedTuple):
    """`low`, `high` and `belief` are [bin]."""

    event: Event
    low: Array
    high: Array
    belief: Array
    offers: Offers

    def within(self, held: Holding) -> Array:
        return np.asarray((self.low >= held.low) & (self.high <= held.high))

    def bets(self, held: Sequence[Holding], bankroll: float, policy: Policy) -> Bets:
        gain, staked = np.zeros((2, len(self.low)))
        for one in held:
            gain += (self.within(one) != one.is_no) * one.shares - one.stake
            staked += self.within(one) * one.stake
        offers = self.offers
        pays = (np.arange(len(self.low))[:, None] == offers.row) != offers.is_no
        order, money = 2 * offers.row + offers.is_no, np.maximum(offers.shares, 0) * offers.cost
        # Cheaper levels fill first, so each has what they leave of the bin's cap.
        before = np.cumsum(money) - money
        cheaper = before - before[np.searchsorted(order, order)]
        return Bets(
            probability=self.belief,
            # Each share is charged the part of its chance that `with_edges` does not credit.
            returns=(pays - (self.belief @ pays - offers.edge)) / offers.cost,
            held=gain,
            least=offers.least,
            most=np.maximum(np.minimum(policy.bin_cap * bankroll - staked[offers.row] - cheaper, money), 0),
            room=policy.event_cap * bankroll - sum(one.stake for one in held),
            order=order,
        )


def events_of(rows: pd.DataFrame) -> list[Event]:
    return list(zip(*(rows[name].tolist() for name in EVENT_KEY), strict=True))


def holdings_of(held: pd.DataFrame) -> dict[Event, list[Holding]]:
    """From rows of a bin, `side`, `cost` and `stake`."""
    found: dict[Event, list[Holding]] = {}
    shares = held["stake"] / held["cost"]
    holdings = map(Holding, held["low"], held["high"], held["side"] == "no", shares, held["stake"])
    for event, holding in zip(events_of(held), holdings, strict=True):
        found.setdefault(event, []).append(holding)
    return found


def ladders_of(priced: pd.DataFrame, offers: Offers) -> list[Ladder]:
    """The ladders from `with_edges` that have an offer. One after another, their offers are `offers`."""
    bin_edges = np.append(np.flatnonzero(np.diff(priced["event"].to_numpy(), prepend=-1)), len(priced))
    offer_edges = np.searchsorted(offers.row, bin_edges)
    offered = np.flatnonzero(np.diff(offer_edges))
    low, high, belief = (priced[name].to_numpy(float) for name in ("low", "high", "belief"))
    ladders = []
    for number, event in zip(offered, events_of(priced.iloc[bin_edges[offered]]), strict=True):
        bins, own = slice(*bin_edges[number : number + 2]), slice(*offer_edges[number : number + 2])
        its = Offers(offers.row[own] - bins.start, *(values[own] for values in offers[1:]))
        ladders.append(Ladder(event, low[bins], high[bins], belief[bins], its))
    return ladders


def stakes_on(
    ladders: Sequence[Ladder], held: Mapping[Event, Sequence[Holding]], bankroll: float, room: float, policy: Policy
) -> Array:
    """[offer] for one ladder after another, in whole cents and at most `room` in all."""
    if not bankroll or not any(one.offers.least.min() <= room for one in ladders):
        return np.zeros(sum(len(one.offers.row) for one in ladders))
    bets = [one.bets(held.get(one.event, ()), bankroll, policy) for one in ladders]
    return np.round(np.concatenate(allocate(bets, policy.kelly_fraction * bankroll, room)), 2)
