"""The stakes that maximise expected log growth over many ladders, with the caps as constraints.

    maximise  Σ_ladders Σ_outcomes p · ln(1 + (held + Σ_bets return · stake) ÷ W)

W is the Kelly fraction of the bankroll. The outcomes of one ladder exclude each other, and ladders
are taken to be independent. They meet only in the cap on all that is open, so each is solved alone
at a common price for money, which is raised until that cap holds.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import optimize

from emos.core.arrays import Array
from emos.trading.policy import CENT

_LEAST_WEALTH = 1e-3


@dataclass(frozen=True)
class Bets:
    """One ladder's bets. `returns` is [outcome, bet] per unit staked, and the rest is money."""

    probability: Array
    returns: Array
    # [outcome]: what the stakes already placed on this ladder would gain.
    held: Array
    # [bet]: a stake is 0, or lies between these.
    least: Array
    most: Array
    room: float
    # [bet]: the levels of one book share a number, and reach `least` together. By default each bet is an order.
    order: Array | None = None

    def by_order(self, money: Array) -> Array:
        """[bet]: the total of its order."""
        return money if self.order is None else np.bincount(self.order, money)[self.order]

    def without(self, given_up: Array) -> "Bets":
        return replace(self, most=np.where(given_up, 0, self.most)) if given_up.any() else self

    def growth(self, stakes: Array, wealth: float) -> Array:
        """[bet]: the gain in expected log wealth from one more unit on each, times `wealth`."""
        relative = np.maximum(1 + (self.held + self.returns @ stakes) / wealth, _LEAST_WEALTH)
        return np.asarray((self.probability / relative) @ self.returns)


def allocate(ladders: Sequence[Bets], wealth: float, room: float) -> list[Array]:
    """Each ladder's stakes in whole cents, at most `room` in all.

    Stakes under the least order are given up, the smaller half at a time, and their money is shared out again.
    """
    ladders = [one.without(np.minimum(one.by_order(one.most), min(one.room, room)) < one.least) for one in ladders]
    while True:
        stakes = [np.floor(found / CENT + 1e-4) * CENT for found in _within(ladders, wealth, room)]
        filled = [one.by_order(found) / one.least for one, found in zip(ladders, stakes, strict=True)]
        short = [(shares > 0) & (shares < 1) for shares in filled]
        if not any(marks.any() for marks in short):
            return stakes
        middle = np.median(np.concatenate([shares[marks] for shares, marks in zip(filled, short, strict=True)]))
        ladders = [
            one.without(marks & (shares <= middle)) for one, marks, shares in zip(ladders, short, filled, strict=True)
        ]


def _within(ladders: Sequence[Bets], wealth: float, room: float) -> list[Array]:
    def at(price: float) -> list[Array]:
        return [_best_stakes(one, wealth, price) for one in ladders]

    def total(stakes: list[Array]) -> float:
        return float(sum(map(np.sum, stakes)))

    if room < CENT:
        return [np.zeros(len(one.most)) for one in ladders]
    if total(free := at(0.0)) <= room:
        return free
    dearest = max(one.growth(np.zeros(len(one.most)), wealth).max() for one in ladders)
    stakes = at(optimize.brentq(lambda price: total(at(price)) - room, 0.0, dearest + 1e-9, xtol=1e-7))
    return [found * min(1, room / max(total(stakes), CENT)) for found in stakes]


def _best_stakes(bets: Bets, wealth: float, price: float) -> Array:
    """The optimum for one ladder, when each unit staked must earn `price`."""
    count = len(bets.most)
    start = 1 + bets.held / wealth
    # Even if every bet loses, some of W must be left.
    room = min(bets.room / wealth, start.min() - _LEAST_WEALTH)
    if room <= 0 or not ((bets.growth(np.zeros(count), wealth) > price) & (bets.most > 0)).any():
        return np.zeros(count)

    def loss(shares: Array) -> tuple[float, Array]:
        relative = np.maximum(start + bets.returns @ shares, _LEAST_WEALTH)
        value = price * shares.sum() - bets.probability @ np.log(relative)
        return float(value), price - (bets.probability / relative) @ bets.returns

    best = optimize.minimize(
        loss,
        np.zeros(count),
        jac=True,
        method="SLSQP",
        bounds=optimize.Bounds(0, bets.most / wealth),
        constraints={"type": "ineq", "fun": lambda shares: room - shares.sum(), "jac": lambda _: -np.ones(count)},
        options={"ftol": 1e-14},
    )
    shares = np.clip(best.x, 0, bets.most / wealth)
    return np.asarray(shares * min(1, room / max(shares.sum(), 1e-12)) * wealth)
