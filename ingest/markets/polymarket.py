"""Polymarket: events from Gamma, live books, and both price histories."""

import datetime as dt
from collections.abc import Iterator, Sequence
from typing import Any

from ingest.fetching.http import FeedError, RefusedError, Service
from ingest.fetching.jobs import ONE_DAY, Cost, Feeds, chunks, midnight
from ingest.markets.events import Book, Event, Quote, Skipped, price_of
from ingest.markets.gamma import parse_event
from ingest.markets.paging import pages

GAMMA = Service("Polymarket Gamma", concurrency=2, windows=((200, 10),))
CLOB = Service("Polymarket CLOB", concurrency=8, windows=((400, 10),))
DATA_API = Service("Polymarket data API", concurrency=4, windows=((150, 10),))

# The narrowest tag that events of each period carry.
_TAGS = ((dt.date(2026, 4, 17), 104596), (dt.date(2026, 1, 3), 103040), (dt.date.min, 84))
_BOOKS_PER_REQUEST = 200
# The newer history keeps half-hourly points for 90 days, and three-hourly ones for good.
_FINE_HISTORY = dt.timedelta(days=85)


class Polymarket:
    name = "polymarket"
    bins_per_event = 11

    def spelled(self, slug: str) -> str:
        return slug.lower()

    def listing_cost(self, stations: int) -> Cost:
        """One listing holds every city."""
        return Cost(1, 400_000)

    def events(
        self, feeds: Feeds, slugs: Sequence[str], first: dt.date, last: dt.date, *, settled: bool
    ) -> list[Event | Skipped]:
        return [parse_event(event) for event in listing(feeds, first, last, settled)]

    def books(self, feeds: Feeds, tokens: Sequence[str]) -> dict[str, Book]:
        books: dict[str, Book] = {}
        for part in chunks(tokens, _BOOKS_PER_REQUEST):
            answer = feeds.http.json(
                CLOB, f"{feeds.settings.clob_url}/books", post=[{"token_id": token} for token in part]
            )
            books |= {book["asset_id"]: parse_book(book) for book in answer}
        return books

    def history(self, feeds: Feeds, event: Event, token: str, start: dt.datetime, end: dt.datetime) -> list[Quote]:
        """The legacy service is finer. Whether it serves v2 tokens, or will last, is unconfirmed."""
        query = {"market": token, "startTs": int(start.timestamp()), "endTs": int(end.timestamp()), "fidelity": 60}
        try:
            quotes = parse_legacy_history(feeds.http.json(CLOB, f"{feeds.settings.clob_url}/prices-history", query))
        except FeedError as error:
            quotes = _newer_history(feeds, token, start, end)
            if not quotes and not isinstance(error, RefusedError):
                raise
            return quotes
        return quotes or _newer_history(feeds, token, start, end)


def listing(feeds: Feeds, first: dt.date, last: dt.date, settled: bool) -> Iterator[dict[str, Any]]:
    query = {
        "tag_id": next(tag for since, tag in _TAGS if first >= since),
        "closed": str(settled).lower(),
        "end_date_min": f"{midnight(first):%Y-%m-%dT%H:%M:%SZ}",
        "end_date_max": f"{midnight(last) + ONE_DAY:%Y-%m-%dT%H:%M:%SZ}",
        "limit": 100,
        "version": ["v1", "v2"],
    }
    url = f"{feeds.settings.gamma_url}/events/keyset"
    found = pages(feeds, GAMMA, url, query, "after_cursor", lambda page: page.get("next_cursor"))
    return iter({event["id"]: event for page in found for event in page["events"]}.values())


def parse_book(book: dict[str, Any]) -> Book:
    bids, asks = (
        [(price_of(level["price"]), float(level["size"])) for level in book[side]] for side in ("bids", "asks")
    )
    return Book(sorted(bids, reverse=True), sorted(asks))


def parse_legacy_history(answer: dict[str, Any]) -> list[Quote]:
    return [Quote(dt.datetime.fromtimestamp(point["t"], dt.UTC), price_of(point["p"])) for point in answer["history"]]


def parse_newer_history(answer: dict[str, Any]) -> list[Quote]:
    """A point is stamped with the start of its bucket, but is known only at the end."""
    return [
        Quote(
            dt.datetime.fromtimestamp(point["timestamp"] + point["resolution_seconds"], dt.UTC),
            price_of(point["price"]),
        )
        for point in answer["data"]
    ]


def _newer_history(feeds: Feeds, token: str, start: dt.datetime, end: dt.datetime) -> list[Quote]:
    bucket = 1800 if feeds.clock() - start < _FINE_HISTORY else 10800
    query = {"token_id": token, "start": int(start.timestamp()), "end": int(end.timestamp()), "bucket_seconds": bucket}
    url = f"{feeds.settings.polymarket_data_url}/v2/prices-history"
    found = pages(feeds, DATA_API, url, query, "cursor", lambda page: page["pagination"].get("next_cursor"))
    return [quote for page in found for quote in parse_newer_history(page)]
