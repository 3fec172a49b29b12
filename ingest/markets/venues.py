"""The venues, and the jobs that fetch their books, price histories and results."""

import datetime as dt
import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pandas as pd

from emos.stations import Station
from ingest.fetching.jobs import ONE_DAY, Batch, Cost, Feeds, Job, Ledger, Wanted, midnight
from ingest.markets.events import Book, Event, Quote, Skipped, Venue, conflict
from ingest.markets.kalshi import Kalshi
from ingest.markets.polymarket import Polymarket
from ingest.store import schema

_KNOWN: tuple[Venue, ...] = (Polymarket(), Kalshi())
VENUES = {venue.name: venue for venue in _KNOWN}

_LISTED_DAYS_AHEAD = 3
_HISTORY_BYTES = 3_000


def plan_books(venue: Venue, wanted: Wanted) -> list[Job]:
    stations = [station for station in wanted.stations if venue.name in station.markets]
    return (
        [Job(venue.name, f"{venue.name} books", venue.listing_cost(len(stations)), partial(_books, venue, stations))]
        if stations
        else []
    )


def plan_history(venue: Venue, wanted: Wanted, ledger: Ledger) -> list[Job]:
    """The daily run wants the days since it first saved a book. Earlier ones are for a backfill."""
    stations = [station for station in wanted.stations if venue.name in station.markets]
    since = {
        one.icao: min(ledger.times(f"{venue.name}/books", one.icao) | ledger.times(venue.name, one.icao), default=None)
        for one in stations
    }
    jobs = []
    for day in wanted.days():
        needed = [
            one
            for one in stations
            if one.markets[venue.name].rule_on(day)
            and day < one.today(wanted.now)
            and ledger.needs(venue.name, one.icao, midnight(day), "history")
            and (not wanted.live or (since[one.icao] or wanted.now + ONE_DAY) <= midnight(day))
        ]
        if needed:
            requests = len(needed) * venue.bins_per_event
            cost = venue.listing_cost(len(needed)) + Cost(requests, requests * _HISTORY_BYTES)
            jobs.append(Job(venue.name, f"{venue.name} history", cost, partial(_history, venue, needed, day)))
    return jobs


def _checked(
    venue: Venue, stations: Sequence[Station], first: dt.date, last: dt.date, settled: bool, feeds: Feeds, batch: Batch
) -> Iterator[Event]:
    """The stations' events that agree with the station table. The rest are reported."""
    by_slug: dict[str, list[Station]] = {}
    for station in stations:
        by_slug.setdefault(venue.spelled(station.markets[venue.name].slug), []).append(station)
    listed = venue.events(feeds, list(by_slug), first, last, settled=settled)
    events = [event for event in listed if event.slug in by_slug and event.date and first <= event.date <= last]
    for event in events:
        twins = [
            other
            for other in events
            if isinstance(other, Event) and (other.slug, other.date) == (event.slug, event.date)
        ]
        reason = event.reason if isinstance(event, Skipped) else conflict(event, venue.name, by_slug[event.slug])
        reason = reason or ("it is listed twice" if len(twins) > 1 else None)
        if reason:
            batch.problems.append(f"{event.slug} on {event.date} is left out: {reason}")
        elif isinstance(event, Event):
            yield event


def _books(venue: Venue, stations: list[Station], feeds: Feeds, batch: Batch) -> None:
    today = feeds.clock().date()
    events = list(_checked(venue, stations, today - ONE_DAY, today + _LISTED_DAYS_AHEAD * ONE_DAY, False, feeds, batch))
    books = venue.books(feeds, [one.token for event in events for one in event.bins])
    now = feeds.clock()
    prices, levels = [], []
    for event in events:
        for one in event.bins:
            book = books.get(one.token, Book())
            where = _row(venue, event, one.low, one.high) | {"time": now}
            prices.append(where | _top_of(book, now))
            sides = {"bid": book.bids, "ask": book.asks}
            levels += [
                where | {"side": side, "price": price, "size": size} for side in sides for price, size in sides[side]
            ]
    batch.add(schema.PRICES, pd.DataFrame(prices))
    batch.add(schema.BOOKS, pd.DataFrame(levels))
    batch.mark(f"{venue.name}/books", "books", [(event.icao, midnight(event.date), True) for event in events], now)
    if not events and not batch.problems:
        batch.problems.append("no open market is listed for these stations")


def _top_of(book: Book, now: dt.datetime) -> dict[str, object]:
    (bid, bid_size), (ask, ask_size) = (side[0] if side else (math.nan, math.nan) for side in (book.bids, book.asks))
    return vars(Quote.between(now, bid, ask)) | {"bid_size": bid_size, "ask_size": ask_size}


def _history(venue: Venue, stations: list[Station], day: dt.date, feeds: Feeds, batch: Batch) -> None:
    start, end = midnight(day) - _LISTED_DAYS_AHEAD * ONE_DAY, min(midnight(day) + 2 * ONE_DAY, feeds.clock())
    done = set()
    for event in _checked(venue, stations, day, day, True, feeds, batch):
        if event.winner is None:
            continue
        paid = _row(venue, event, event.winner.low, event.winner.high)
        batch.add(schema.RESULTS, pd.DataFrame([paid | {"settled_value": event.settled_value}]))
        with ThreadPoolExecutor(4) as pool:
            histories = list(
                pool.map(partial(venue.history, feeds, event, start=start, end=end), [one.token for one in event.bins])
            )
        rows = [
            _row(venue, event, one.low, one.high) | vars(quote)
            for one, quotes in zip(event.bins, histories, strict=True)
            for quote in quotes
            if quote.time <= end
        ]
        batch.add(schema.PRICES, pd.DataFrame(rows).assign(bid_size=math.nan, ask_size=math.nan))
        batch.mark(venue.name, "history", [(event.icao, midnight(day), True)], feeds.clock())
        done.add(event.icao)
    absent = [(one.icao, midnight(day), False) for one in stations if one.icao not in done]
    batch.mark(venue.name, "history", absent, feeds.clock())


def _row(venue: Venue, event: Event, low: float, high: float) -> dict[str, object]:
    where = {"venue": venue.name, "station": event.icao, "date": pd.Timestamp(event.date)}
    return where | {"unit": event.unit, "low": low, "high": high}
