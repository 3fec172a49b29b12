"""Kalshi: events, quotes, candles and results, from its live and its historical tier."""

import datetime as dt
import math
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Annotated, Any

from pydantic import AliasChoices, BeforeValidator, Field

from emos.core.targets import TMAX, Target
from ingest.markets.events import MONTHS, Bin, Book, Event, Price, Quote, Shares, Skipped
from ingest.markets.kalshi_events import Tickers, parse_events
from ingest.markets.paging import pages
from ingest.transport.answers import Contract, ContractError, UnixSeconds
from ingest.transport.http import RefusedError, Service
from ingest.transport.jobs import ONE_DAY, Cost, Feeds

SERVICE = Service("Kalshi", concurrency=2, windows=((4, 1),))

_HOUR = dt.timedelta(hours=1)
# A series of lows is named after that of the highs, but for these.
_LOW_SERIES = {"KXHIGHNY": "KXLOWTNYC"}

_Size = Annotated[Shares | None, BeforeValidator(lambda value: value or None)]


class _Listing(Contract):
    markets: list[dict[str, Any]]
    cursor: str | None = None


class _Top(Contract):
    yes_bid_dollars: Price
    yes_ask_dollars: Price
    yes_bid_size_fp: _Size = None
    yes_ask_size_fp: _Size = None


class _Side(Contract):
    # The two tiers spell it differently.
    close: Price | None = Field(None, validation_alias=AliasChoices("close_dollars", "close"))


class _Candle(Contract):
    end_period_ts: UnixSeconds
    yes_bid: _Side
    yes_ask: _Side


class _Candles(Contract):
    candlesticks: list[_Candle]


class Kalshi:
    name = "kalshi"
    bins_per_event = 6
    events_per_run = 240
    lows_since = dt.date(2025, 12, 13)

    def spelled(self, slug: str, target: Target = TMAX) -> str:
        series = slug.upper()
        return series if target == TMAX else _LOW_SERIES.get(series, re.sub("^KXHIGHT?", "KXLOWT", series))

    def listing_cost(self, stations: int) -> Cost:
        return Cost(2 * stations, 17_000 * stations)

    def events(
        self, feeds: Feeds, slugs: Sequence[str], target: Target, first: dt.date, last: dt.date, *, settled: bool
    ) -> list[Event | Skipped]:
        days = [first + ONE_DAY * day for day in range((last - first).days + 1)] if settled else [None]
        events: list[Event | Skipped] = []
        for slug, day in product(slugs, days):
            try:
                events += _settled(feeds, slug, day) if day else _open(feeds, slug)
            except (ContractError, RefusedError) as error:
                events.append(Skipped(slug, target, day, str(error)))
        return events

    def books(self, feeds: Feeds, bins: Sequence[Bin]) -> dict[str, Book | ContractError]:
        """The best bid and ask, which is what a listing holds."""
        return {one.token: one.listed_book for one in bins if one.listed_book}

    def history(self, feeds: Feeds, event: Event, token: str, start: dt.datetime, end: dt.datetime) -> list[Quote]:
        query = {"start_ts": int(start.timestamp()), "end_ts": int(end.timestamp()), "period_interval": 60}
        root = feeds.settings.kalshi_url
        try:
            answer = feeds.http.json(SERVICE, f"{root}/series/{event.slug}/markets/{token}/candlesticks", query)
        except RefusedError as error:
            if error.status != 404:
                raise
            answer = feeds.http.json(SERVICE, f"{root}/historical/markets/{token}/candlesticks", query)
        return _through_quiet_hours([one for one in parse_candles(answer) if one.time <= end], end)


def parse_book(market: dict[str, Any]) -> Book:
    """A bid of 0 or an ask of 1 is no quote."""
    top = _Top.of(market)
    bid_size, ask_size = (math.nan if size is None else size for size in (top.yes_bid_size_fp, top.yes_ask_size_fp))
    bid, ask = top.yes_bid_dollars, top.yes_ask_dollars
    return Book([(bid, bid_size)] * (bid > 0), [(ask, ask_size)] * (ask < 1))


def parse_candles(answer: Any) -> list[Quote]:
    """A candle is known only when it has ended."""
    quotes = []
    for candle in _Candles.of(answer).candlesticks:
        bid, ask = candle.yes_bid.close or math.nan, candle.yes_ask.close
        time = dt.datetime.fromtimestamp(candle.end_period_ts, dt.UTC)
        quotes.append(Quote.between(time, bid, math.nan if ask is None or ask == 1 else ask))
    return sorted(quotes, key=lambda quote: quote.time)


def _markets(feeds: Feeds, path: str, **query: str) -> list[dict[str, Any]]:
    url = f"{feeds.settings.kalshi_url}/{path}"
    found = pages(feeds, SERVICE, url, {**query, "limit": 1000}, "cursor", _Listing, lambda page: page.cursor)
    return [market for page in found for market in page.markets]


def _open(feeds: Feeds, slug: str) -> list[Event | Skipped]:
    markets = _markets(feeds, "markets", series_ticker=slug, status="open")
    by_ticker = {Tickers.of(market).ticker: market for market in markets}

    def with_book(one: Bin) -> Bin:
        try:
            return replace(one, listed_book=parse_book(by_ticker[one.token]))
        except ContractError as error:
            return replace(one, listed_book=error)

    return [
        replace(event, bins=tuple(map(with_book, event.bins))) if isinstance(event, Event) else event
        for event in parse_events(markets)
    ]


def _settled(feeds: Feeds, slug: str, day: dt.date) -> list[Event | Skipped]:
    """An archived event is an empty answer from the live tier, and the oldest tickers lack their KX."""
    ticker = f"{slug}-{day:%y}{MONTHS[day.month - 1]}{day:%d}"
    markets: list[dict[str, Any]] = []
    for path, name in (
        ("markets", ticker),
        ("historical/markets", ticker),
        ("historical/markets", ticker.removeprefix("KX")),
    ):
        markets += _markets(feeds, path, event_ticker=name)
        if any(isinstance(event, Event) for event in parse_events(markets)):
            break
    return parse_events(markets)


def _through_quiet_hours(quotes: list[Quote], end: dt.datetime) -> list[Quote]:
    """An hour without a candle is one in which the quotes stood still."""
    ends = [quote.time for quote in quotes[1:]] + [end]
    return [
        Quote(quote.time + hour * _HOUR, quote.price, quote.bid, quote.ask)
        for quote, until in zip(quotes, ends, strict=False)
        for hour in range(max(1, math.ceil((until - quote.time) / _HOUR)))
    ]
