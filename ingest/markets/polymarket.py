"""Polymarket: events from Gamma, live books, and both price histories."""

import datetime as dt
from collections.abc import Iterator, Sequence
from typing import Any

from emos.core.targets import TMAX, TMIN, Target
from ingest.markets.events import Bin, Book, Event, Price, Quote, Shares, Skipped
from ingest.markets.gamma import parse_event
from ingest.markets.paging import pages
from ingest.transport.answers import Contract, ContractError, UnixSeconds, listed
from ingest.transport.http import FeedError, RefusedError, Service
from ingest.transport.jobs import ONE_DAY, Cost, Feeds, chunks, midnight

GAMMA = Service("Polymarket Gamma", concurrency=2, windows=((200, 10),))
CLOB = Service("Polymarket CLOB", concurrency=8, windows=((400, 10),))
DATA_API = Service("Polymarket data API", concurrency=4, windows=((150, 10),))

# The narrowest tag that events of each period carry.
_TAGS = {
    target: ((dt.date(2026, 4, 17), own_tag), (dt.date(2026, 1, 3), 103040), (dt.date.min, 84))
    for target, own_tag in ((TMAX, 104596), (TMIN, 104597))
}
_BOOKS_PER_REQUEST = 500
# The newer history keeps half-hourly points for 90 days, and three-hourly ones for good.
_FINE_HISTORY = dt.timedelta(days=85)


class _Listing(Contract):
    events: list[dict[str, Any]]
    next_cursor: str | None = None


class _Asset(Contract):
    asset_id: str


class _Level(Contract):
    price: Price
    size: Shares


class _Book(Contract):
    bids: list[_Level]
    asks: list[_Level]


class _LegacyPoint(Contract):
    t: UnixSeconds
    p: Price


class _LegacyHistory(Contract):
    history: list[_LegacyPoint]


class _Point(Contract):
    timestamp: UnixSeconds
    price: Price
    resolution_seconds: UnixSeconds


class Pagination(Contract):
    next_cursor: str | None = None


class _History(Contract):
    data: list[_Point]
    pagination: Pagination


class Polymarket:
    name = "polymarket"
    bins_per_event = 11
    events_per_run = 560
    # Its first low is not known. The tag for highs and lows together is no older.
    lows_since = dt.date(2025, 12, 31)

    def spelled(self, slug: str, target: Target = TMAX) -> str:
        return slug.lower()

    def listing_cost(self, stations: int) -> Cost:
        """One listing holds every city."""
        return Cost(1, 400_000)

    def events(
        self, feeds: Feeds, slugs: Sequence[str], target: Target, first: dt.date, last: dt.date, *, settled: bool
    ) -> list[Event | Skipped]:
        return [parse_event(event) for event in listing(feeds, first, last, settled, target)]

    def books(self, feeds: Feeds, bins: Sequence[Bin]) -> dict[str, Book | ContractError]:
        books: dict[str, Book | ContractError] = {}
        for part in chunks(bins, _BOOKS_PER_REQUEST):
            answer = feeds.http.json(
                CLOB, f"{feeds.settings.clob_url}/books", post=[{"token_id": one.token} for one in part]
            )
            for book in listed(answer):
                token = _Asset.of(book).asset_id
                try:
                    books[token] = parse_book(book)
                except ContractError as error:
                    books[token] = error
        return books

    def history(self, feeds: Feeds, event: Event, token: str, start: dt.datetime, end: dt.datetime) -> list[Quote]:
        """The legacy service keeps hourly points for good, but is not known to have v2 tokens."""
        if event.protocol == 2:
            return _newer_history(feeds, token, start, end)
        query = {"market": token, "startTs": int(start.timestamp()), "endTs": int(end.timestamp()), "fidelity": 60}
        try:
            quotes = parse_legacy_history(feeds.http.json(CLOB, f"{feeds.settings.clob_url}/prices-history", query))
        except FeedError as error:
            quotes = _newer_history(feeds, token, start, end)
            if not quotes and not (isinstance(error, RefusedError) and error.status in (404, 410)):
                raise
            return quotes
        return quotes or _newer_history(feeds, token, start, end)


def listing(
    feeds: Feeds, first: dt.date, last: dt.date, settled: bool, target: Target = TMAX
) -> Iterator[dict[str, Any]]:
    query = {
        "tag_id": next(tag for since, tag in _TAGS[target] if first >= since),
        "closed": str(settled).lower(),
        "end_date_min": f"{midnight(first):%Y-%m-%dT%H:%M:%SZ}",
        "end_date_max": f"{midnight(last) + ONE_DAY:%Y-%m-%dT%H:%M:%SZ}",
        "limit": 100,
        "version": ["v1", "v2"],
    }
    url = f"{feeds.settings.gamma_url}/events/keyset"
    found = pages(feeds, GAMMA, url, query, "after_cursor", _Listing, lambda page: page.next_cursor)
    events = [event for page in found for event in page.events]
    return iter({str(event.get("id", event.get("slug"))): event for event in events}.values())


def parse_book(answer: Any) -> Book:
    book = _Book.of(answer)
    bids, asks = ([(level.price, level.size) for level in side] for side in (book.bids, book.asks))
    return Book(sorted(bids, reverse=True), sorted(asks))


def parse_legacy_history(answer: Any) -> list[Quote]:
    return [Quote(dt.datetime.fromtimestamp(point.t, dt.UTC), point.p) for point in _LegacyHistory.of(answer).history]


def parse_newer_history(answer: Any) -> list[Quote]:
    """A point is stamped with the start of its bucket, but is known only at the end."""
    return [
        Quote(dt.datetime.fromtimestamp(point.timestamp + point.resolution_seconds, dt.UTC), point.price)
        for point in _History.of(answer).data
    ]


def _newer_history(feeds: Feeds, token: str, start: dt.datetime, end: dt.datetime) -> list[Quote]:
    bucket = 1800 if feeds.clock() - start < _FINE_HISTORY else 10800
    query = {"token_id": token, "start": int(start.timestamp()), "end": int(end.timestamp()), "bucket_seconds": bucket}
    url = f"{feeds.settings.polymarket_data_url}/v2/prices-history"
    found = pages(
        feeds, DATA_API, url, query | {"limit": 1000}, "cursor", _History, lambda page: page.pagination.next_cursor
    )
    return [quote for page in found for quote in parse_newer_history(page)]
