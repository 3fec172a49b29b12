"""What every venue's events look like once read, and the check against the station table."""

import datetime as dt
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, Protocol

import numpy as np
from pydantic import Field

from emos.core.ladders import covers_once
from emos.core.stations import Station
from emos.core.targets import TMAX, TMIN, Target
from emos.core.truths import Counts
from ingest.transport.answers import ContractError
from ingest.transport.jobs import Cost, Feeds

Price = Annotated[float, Field(ge=0, le=1)]
Shares = Annotated[float, Field(ge=0)]

TARGET_CALLED = {"highest": TMAX, "maximum": TMAX, "lowest": TMIN, "minimum": TMIN}
MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
_AN_EXTREME = re.compile(rf"\b({'|'.join(TARGET_CALLED)}) temperature", re.IGNORECASE)


@dataclass(frozen=True)
class Book:
    """(price, size) levels, the best first."""

    bids: list[tuple[float, float]] = field(default_factory=list)
    asks: list[tuple[float, float]] = field(default_factory=list)


@dataclass(frozen=True)
class Bin:
    """The tokens are the venue's own names for the Yes and the No side. A term that it does not state is NaN."""

    low: float
    high: float
    token: str
    no_token: str
    won: bool = False
    fee_rate: float = math.nan
    min_shares: float = math.nan
    tick: float = math.nan
    # Where a listing holds the books, they need no request of their own.
    listed_book: Book | ContractError | None = None


@dataclass(frozen=True)
class Event:
    """Target, station, unit and rule are as the event itself states them. `protocol` is the venue's own version."""

    slug: str
    target: Target
    date: dt.date
    icao: str
    unit: str
    counts: Counts
    bins: tuple[Bin, ...]
    settled_value: float = math.nan
    protocol: int = 1

    @property
    def winner(self) -> Bin | None:
        winners = [one for one in self.bins if one.won]
        return winners[0] if len(winners) == 1 else None


@dataclass(frozen=True)
class Skipped:
    """`slug` is None for what is no market on a day's high or low."""

    slug: str | None
    target: Target | None
    date: dt.date | None
    reason: str


@dataclass(frozen=True)
class Quote:
    time: dt.datetime
    price: float
    bid: float = math.nan
    ask: float = math.nan

    @classmethod
    def between(cls, time: dt.datetime, bid: float, ask: float) -> "Quote":
        """A missing bid counts as 0 and a missing ask as 1, but an empty book has no price at all."""
        empty = math.isnan(bid) and math.isnan(ask)
        midpoint = ((0 if math.isnan(bid) else bid) + (1 if math.isnan(ask) else ask)) / 2
        return cls(time, math.nan if empty else midpoint, bid, ask)


class UnusableError(ValueError):
    """An event must be left out, for this reason."""


class Venue(Protocol):
    """A new venue is one module with these, and one entry in `venues.VENUES`."""

    name: str
    bins_per_event: int
    # As many past events as its rate limit lets a daily run fetch in about seven minutes.
    events_per_run: int
    # It listed no low before this date.
    lows_since: dt.date

    def spelled(self, slug: str, target: Target = TMAX) -> str:
        """A slug from `stations.yaml`, as the venue writes it for that target's events."""

    def listing_cost(self, stations: int) -> Cost: ...

    def events(
        self, feeds: Feeds, slugs: Sequence[str], target: Target, first: dt.date, last: dt.date, *, settled: bool
    ) -> list[Event | Skipped]:
        """At least those of these slugs and this target."""

    def books(self, feeds: Feeds, bins: Sequence[Bin]) -> dict[str, Book | ContractError]:
        """By token. One book that cannot be read does not stop the others."""

    def history(self, feeds: Feeds, event: Event, token: str, start: dt.datetime, end: dt.datetime) -> list[Quote]:
        """Hourly quotes, each stamped with the time at which it was known."""


def whole_ladder(bins: Sequence[Bin]) -> tuple[Bin, ...]:
    ordered = tuple(sorted(bins, key=lambda one: one.low))
    ends = np.array([(one.low, one.high) for one in ordered]).reshape(-1, 2)
    if not ordered or not covers_once(ends[:, 0], ends[:, 1], np.zeros(len(ends), int)).all():
        raise UnusableError("its bins do not cover every degree once")
    return ordered


def require_rule_for(target: Target, rule: str) -> None:
    """An event's name says which target it is, and its rule must say the same and nothing else."""
    if {TARGET_CALLED[word.lower()] for word in _AN_EXTREME.findall(rule)} != {target}:
        raise UnusableError(f"its rule does not say that it is on the day's {target.word}")


def title_of(event: Event | Skipped) -> str:
    return f"{event.slug}{' (low)' * (event.target == TMIN)} on {event.date or 'an unknown date'}"


def conflict(event: Event, venue: str, stations: Sequence[Station]) -> str | None:
    """Why the event may not be set beside a forecast. `stations` are those that have its slug."""
    rules = {one.icao: rule for one in stations if (rule := one.markets[venue].rule_on(event.date))}
    if event.icao not in rules:
        ours = " or ".join(rules) or "no market on that date"
        return f"it settles on {event.icao}, but stations.yaml has {ours}"
    rule = rules[event.icao]
    if (rule.unit, rule.counts) != (event.unit, event.counts):
        return f"it counts {event.counts} in °{event.unit}, but stations.yaml has {rule.counts} in °{rule.unit}"
    return None


def month_number(name: str) -> int:
    """From its English name or the first three letters of that, whatever the locale."""
    return MONTHS.index(name[:3].upper()) + 1
