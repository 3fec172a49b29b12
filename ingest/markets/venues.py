"""The venues, and the jobs that fetch their books, price histories and results."""

import datetime as dt
import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pandas as pd

from emos.core.stations import Station
from ingest.markets.events import Book, Event, Quote, Venue
from ingest.markets.kalshi import Kalshi
from ingest.markets.matching import Listing
from ingest.markets.polymarket import Polymarket
from ingest.store import schema
from ingest.transport.answers import ContractError
from ingest.transport.http import FeedError, QuotaError
from ingest.transport.jobs import ONE_DAY, Batch, Cost, Feeds, Job, Ledger, Wanted, midnight

_KNOWN: tuple[Venue, ...] = (Polymarket(), Kalshi())
VENUES = {venue.name: venue for venue in _KNOWN}

_LISTED_DAYS_AHEAD = 3
_HISTORY_BYTES = 3_000
# Of `price_history_days`, what each later daily run adds.
_LATER_SHARE = 1 / 3


def plan_books(venue: Venue, wanted: Wanted) -> list[Job]:
    stations = [station for station in wanted.stations if venue.name in station.markets]
    return (
        [Job(venue.name, f"{venue.name} books", venue.listing_cost(len(stations)), partial(_books, venue, stations))]
        if stations
        else []
    )


def plan_history(venue: Venue, wanted: Wanted, ledger: Ledger) -> list[Job]:
    """Newest first, so that a run which is cut short leaves the most useful days."""
    missing = [
        (day, one)
        for day in reversed(wanted.days())
        for one in wanted.stations
        if venue.name in one.markets
        and one.markets[venue.name].rule_on(day)
        and day < one.today(wanted.now)
        and ledger.needs(venue.name, one.icao, midnight(day), _label(venue, one))
    ]
    by_day: dict[dt.date, list[Station]] = {}
    for day, station in _daily_share(venue, missing, wanted, ledger) if wanted.live else missing:
        by_day.setdefault(day, []).append(station)
    jobs = []
    for day, needed in by_day.items():
        requests = len(needed) * venue.bins_per_event
        cost = venue.listing_cost(len(needed)) + Cost(requests, requests * _HISTORY_BYTES)
        jobs.append(Job(venue.name, f"{venue.name} history", cost, partial(_history, venue, needed, day)))
    return jobs


def _daily_share(
    venue: Venue, missing: list[tuple[dt.date, Station]], wanted: Wanted, ledger: Ledger
) -> list[tuple[dt.date, Station]]:
    """Every day since a book was first saved and, within the venue's limit, the past that the pool learns from."""
    days = wanted.settings.price_history_days
    awaited, past = [], []
    older_days = {one.icao: math.ceil(days * _LATER_SHARE) for _, one in missing if ledger.times(venue.name, one.icao)}
    for day, station in missing:
        if any(time <= midnight(day) for time in ledger.times(f"{venue.name}/books", station.icao)):
            awaited.append((day, station))
        elif (wanted.now.date() - day).days <= days and days:
            past.append((day, station))
        elif older_days.get(station.icao):
            older_days[station.icao] -= 1
            past.append((day, station))
    return awaited + past[: venue.events_per_run]


def _label(venue: Venue, station: Station) -> str:
    """What a hole is recorded under. An event that one slug lacks, another may have."""
    return f"history {venue.spelled(station.markets[venue.name].slug)}"


def _listing(
    venue: Venue, stations: Sequence[Station], first: dt.date, last: dt.date, feeds: Feeds, *, settled: bool
) -> Listing:
    slugs = list(dict.fromkeys(venue.spelled(station.markets[venue.name].slug) for station in stations))
    listed = venue.events(feeds, slugs, first, last, settled=settled)
    return Listing(venue, stations, feeds.stations, first, last, listed)


def _books(venue: Venue, stations: list[Station], feeds: Feeds, batch: Batch) -> None:
    today = feeds.clock().date()
    listing = _listing(venue, stations, today - ONE_DAY, today + _LISTED_DAYS_AHEAD * ONE_DAY, feeds, settled=False)
    events = listing.usable(batch.problems)
    batch.problems += [
        listing.absence(station, "in the coming days")
        for station in listing.unlisted()
        if station.markets[venue.name].rule_on(station.today(feeds.clock()))
    ]
    books = venue.books(feeds, [one.token for event in events for one in event.bins])
    now = feeds.clock()
    prices, levels, contracts = [], [], []
    for event in events:
        for one in event.bins:
            if isinstance(book := books.get(one.token, Book()), ContractError):
                batch.problems.append(f"a book of {event.slug} on {event.date} is left out: {book}")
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
    batch.mark(f"{venue.name}/books", "books", [(event.icao, midnight(event.date), True) for event in events], now)


def _top_of(book: Book, now: dt.datetime) -> dict[str, object]:
    (bid, bid_size), (ask, ask_size) = (side[0] if side else (math.nan, math.nan) for side in (book.bids, book.asks))
    return vars(Quote.between(now, bid, ask)) | {"bid_size": bid_size, "ask_size": ask_size}


def _history(venue: Venue, stations: list[Station], day: dt.date, feeds: Feeds, batch: Batch) -> None:
    listing = _listing(venue, stations, day, day, feeds, settled=True)
    for event in listing.usable(batch.problems):
        try:
            if _add_settled(venue, event, feeds, batch):
                codes = sorted({event.icao, *(station.icao for station in listing.asked_for(event))})
                batch.mark(venue.name, "history", [(icao, midnight(day), True) for icao in codes], feeds.clock())
        except QuotaError:
            raise
        except FeedError as error:
            batch.problems.append(f"the prices of {day} are incomplete: {error}")
    if not (unlisted := listing.unlisted()):
        return
    # An event that is still open will settle later.
    for station in _listing(venue, unlisted, day, day, feeds, settled=False).unlisted():
        batch.problems.append(listing.absence(station, f"on {day}"))
        if not listing.other_slug(station):
            batch.mark(venue.name, _label(venue, station), [(station.icao, midnight(day), False)], feeds.clock())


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
