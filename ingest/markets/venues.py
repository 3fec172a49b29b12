"""The venues, and the jobs that fetch their books, price histories and results."""

import datetime as dt
import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import pandas as pd

from emos.core.stations import Station
from emos.core.targets import TARGETS, TMAX, Target
from ingest.markets.events import Book, Event, Quote, Venue, title_of
from ingest.markets.kalshi import Kalshi
from ingest.markets.matching import Listing
from ingest.markets.polymarket import Polymarket
from ingest.store import schema
from ingest.transport.answers import ContractError
from ingest.transport.http import FeedError, QuotaError
from ingest.transport.jobs import ONE_DAY, Batch, Cost, Feeds, Job, Wanted, midnight
from ingest.transport.ledger import Ledger

_KNOWN: tuple[Venue, ...] = (Polymarket(), Kalshi())
VENUES = {venue.name: venue for venue in _KNOWN}

_LISTED_DAYS_AHEAD = 3
_HISTORY_BYTES = 3_000
# Of `price_history_days`, what each later daily run adds.
_LATER_SHARE = 1 / 3


@dataclass(frozen=True)
class _Line:
    """One venue's events on one target. Every market has highs, but only some have lows."""

    venue: Venue
    target: Target

    @property
    def is_optional(self) -> bool:
        return self.target != TMAX

    @property
    def history_mark(self) -> str:
        """The ledger's name for its days whose results and prices are stored."""
        return f"{self.venue.name}/{self.target.name}" if self.is_optional else self.venue.name

    @property
    def books_mark(self) -> str:
        return f"{self.history_mark}/books"

    def slug(self, station: Station) -> str:
        return self.venue.spelled(station.markets[self.venue.name].slug, self.target)

    def hole_label(self, station: Station) -> str:
        """What a hole is recorded under. An event that one slug lacks, another may have."""
        return f"history {self.slug(station)}"

    def may_list(self, station: Station, day: dt.date) -> bool:
        market = station.markets.get(self.venue.name)
        return bool(market and market.rule_on(day)) and (not self.is_optional or day >= self.venue.lows_since)

    def listing(
        self, stations: Sequence[Station], first: dt.date, last: dt.date, feeds: Feeds, *, settled: bool
    ) -> Listing:
        slugs = list(dict.fromkeys(map(self.slug, stations)))
        listed = self.venue.events(feeds, slugs, self.target, first, last, settled=settled)
        ours = [event for event in listed if event.target == self.target]
        return Listing(self.venue, self.target, stations, feeds.stations, first, last, ours)


_Missing = list[tuple[_Line, dt.date, Station]]


def plan_books(venue: Venue, wanted: Wanted) -> list[Job]:
    """A job for each target, so that a fault in the lows' listing does not cost the highs' books."""
    stations = [station for station in wanted.stations if venue.name in station.markets]
    return [
        Job(venue.name, f"{venue.name} books", venue.listing_cost(len(stations)), partial(_books, line, stations))
        for line in _lines(venue)
        if stations
    ]


def plan_history(venue: Venue, wanted: Wanted, ledger: Ledger) -> list[Job]:
    """Highs before lows and newest first, so that a run which is cut short leaves the most useful days."""
    missing = [
        (line, day, one)
        for line in _lines(venue)
        for day in reversed(wanted.days())
        for one in wanted.stations
        if line.may_list(one, day)
        and day < one.today(wanted.now)
        and ledger.needs(line.history_mark, one.icao, midnight(day), line.hole_label(one))
    ]
    by_day: dict[tuple[_Line, dt.date], list[Station]] = {}
    for line, day, station in _daily_share(venue, missing, wanted, ledger) if wanted.live else missing:
        by_day.setdefault((line, day), []).append(station)
    jobs = []
    for (line, day), needed in by_day.items():
        requests = len(needed) * venue.bins_per_event
        cost = venue.listing_cost(len(needed)) + Cost(requests, requests * _HISTORY_BYTES)
        jobs.append(Job(venue.name, f"{venue.name} history", cost, partial(_history, line, needed, day)))
    return jobs


def _lines(venue: Venue) -> list[_Line]:
    return [_Line(venue, target) for target in TARGETS.values()]


def _daily_share(venue: Venue, missing: _Missing, wanted: Wanted, ledger: Ledger) -> _Missing:
    """Every day since a book was first saved and, within the venue's limit, the past that the pool learns from.

    The past of a station's lows waits until one has been seen listed, and an earlier run has fetched highs there.
    """
    days = wanted.settings.price_history_days
    awaited, past = [], []
    older_days = {
        (line, one.icao): math.ceil(days * _LATER_SHARE)
        for line, _, one in missing
        if ledger.times(line.history_mark, one.icao)
    }
    for event in missing:
        line, day, station = event
        booked = ledger.times(line.books_mark, station.icao)
        if any(time <= midnight(day) for time in booked):
            awaited.append(event)
        elif line.is_optional and not (booked and ledger.times(venue.name, station.icao)):
            continue
        elif (wanted.now.date() - day).days <= days and days:
            past.append(event)
        elif older_days.get((line, station.icao)):
            older_days[line, station.icao] -= 1
            past.append(event)
    return awaited + past[: venue.events_per_run]


def _books(line: _Line, stations: list[Station], feeds: Feeds, batch: Batch) -> None:
    venue, today = line.venue, feeds.clock().date()
    listing = line.listing(stations, today - ONE_DAY, today + _LISTED_DAYS_AHEAD * ONE_DAY, feeds, settled=False)
    events = listing.usable(batch.problems)
    batch.problems += [
        listing.absence(station, "in the coming days")
        for station in listing.unlisted()
        if not line.is_optional and line.may_list(station, station.today(feeds.clock()))
    ]
    books = venue.books(feeds, [one for event in events for one in event.bins])
    now = feeds.clock()
    prices, levels, contracts = [], [], []
    for event in events:
        for one in event.bins:
            if isinstance(book := books.get(one.token, Book()), ContractError):
                batch.problems.append(f"a book of {title_of(event)} is left out: {book}")
                book = Book()
            listed = _row(venue, event, one.low, one.high)
            contracts.append(listed | {"yes_id": one.token, "no_id": one.no_token, "tick": one.tick})
            where = listed | {"time": now}
            prices.append(where | _top_of(book, now) | {"fee_rate": one.fee_rate, "min_shares": one.min_shares})
            sides = {"bid": book.bids, "ask": book.asks}
            levels += [
                where | {"side": side, "price": price, "size": size} for side in sides for price, size in sides[side]
            ]
    batch.add(schema.PRICES, pd.DataFrame(prices))
    batch.add(schema.BOOKS, pd.DataFrame(levels))
    batch.add(schema.CONTRACTS, pd.DataFrame(contracts))
    batch.mark(line.books_mark, "books", [(event.icao, midnight(event.date), True) for event in events], now)


def _top_of(book: Book, now: dt.datetime) -> dict[str, object]:
    (bid, bid_size), (ask, ask_size) = (side[0] if side else (math.nan, math.nan) for side in (book.bids, book.asks))
    return vars(Quote.between(now, bid, ask)) | {"bid_size": bid_size, "ask_size": ask_size}


def _history(line: _Line, stations: list[Station], day: dt.date, feeds: Feeds, batch: Batch) -> None:
    listing = line.listing(stations, day, day, feeds, settled=True)
    for event in listing.usable(batch.problems):
        try:
            if _add_settled(line.venue, event, feeds, batch):
                codes = sorted({event.icao, *(station.icao for station in listing.asked_for(event))})
                batch.mark(line.history_mark, "history", [(icao, midnight(day), True) for icao in codes], feeds.clock())
        except QuotaError:
            raise
        except FeedError as error:
            batch.problems.append(f"the prices of {day} are incomplete: {error}")
    if not (unlisted := listing.unlisted()):
        return
    # An event that is still open will settle later.
    for station in line.listing(unlisted, day, day, feeds, settled=False).unlisted():
        if not line.is_optional:
            batch.problems.append(listing.absence(station, f"on {day}"))
        if not listing.other_slug(station):
            batch.mark(
                line.history_mark, line.hole_label(station), [(station.icao, midnight(day), False)], feeds.clock()
            )


def _add_settled(venue: Venue, event: Event, feeds: Feeds, batch: Batch) -> bool:
    """Add the event's result and prices. False while it has no single winner."""
    if event.winner is None:
        return False
    paid = _row(venue, event, event.winner.low, event.winner.high)
    batch.add(schema.RESULTS, pd.DataFrame([paid | {"settled_value": event.settled_value}]))
    start = midnight(event.date) - _LISTED_DAYS_AHEAD * ONE_DAY
    end = min(midnight(event.date) + 2 * ONE_DAY, feeds.clock())
    with ThreadPoolExecutor(4) as pool:
        histories = list(
            pool.map(partial(venue.history, feeds, event, start=start, end=end), [one.token for one in event.bins])
        )
    rows = [
        where | vars(quote)
        for where, quotes in zip((_row(venue, event, one.low, one.high) for one in event.bins), histories, strict=True)
        for quote in quotes
        if quote.time <= end
    ]
    batch.add(schema.PRICES, pd.DataFrame(rows).assign(bid_size=math.nan, ask_size=math.nan))
    return True


def _row(venue: Venue, event: Event, low: float, high: float) -> dict[str, object]:
    where = {"venue": venue.name, "station": event.icao, "target": event.target.name, "date": pd.Timestamp(event.date)}
    return where | {"unit": event.unit, "low": low, "high": high}
