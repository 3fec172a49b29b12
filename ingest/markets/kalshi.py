"""Kalshi: events, quotes, candles and results, from its live and its historical tier."""

import datetime as dt
import math
import re
from collections.abc import Sequence
from itertools import groupby
from typing import Any

from ingest.fetching.http import RefusedError, Service
from ingest.fetching.jobs import ONE_DAY, Cost, Feeds
from ingest.markets.events import Bin, Book, Event, Quote, Skipped, UnusableError, price_of, whole_ladder
from ingest.markets.paging import pages

SERVICE = Service("Kalshi", concurrency=2, windows=((4, 1),))

_HOUR = dt.timedelta(hours=1)
_MONTHS = "JANFEBMARAPRMAYJUNJULAUGSEPOCTNOVDEC"
_EVENT_TICKER = re.compile(r"(?:KX)?(?P<series>HIGH[A-Z]+)-(?P<year>\d\d)(?P<month>[A-Z]{3})(?P<day>\d\d)")
_REPORT_CODE = re.compile(r"\bCLI([A-Z]{3})\b")
# Older rules name the place and not its report.
_PLACES = {
    "Central Park": "KNYC",
    "Chicago Midway": "KMDW",
    "Miami International": "KMIA",
    "Austin Bergstrom": "KAUS",
    "Denver International": "KDEN",
    "Los Angeles Airport": "KLAX",
    "Philadelphia International": "KPHL",
}


class Kalshi:
    name = "kalshi"
    bins_per_event = 6

    def spelled(self, slug: str) -> str:
        return slug.upper()

    def listing_cost(self, stations: int) -> Cost:
        return Cost(2 * stations, 17_000 * stations)

    def events(
        self, feeds: Feeds, slugs: Sequence[str], first: dt.date, last: dt.date, *, settled: bool
    ) -> list[Event | Skipped]:
        if not settled:
            return parse_events(
                [one for slug in slugs for one in _markets(feeds, "markets", series_ticker=slug, status="open")]
            )
        days = [first + ONE_DAY * day for day in range((last - first).days + 1)]
        return [event for slug in slugs for day in days for event in _settled(feeds, slug, day)]

    def books(self, feeds: Feeds, tokens: Sequence[str]) -> dict[str, Book]:
        """The best bid and ask, which is what a listing holds."""
        events = dict.fromkeys("-".join(token.split("-")[:2]) for token in tokens)
        return {
            one["ticker"]: parse_book(one) for event in events for one in _markets(feeds, "markets", event_ticker=event)
        }

    def history(self, feeds: Feeds, event: Event, token: str, start: dt.datetime, end: dt.datetime) -> list[Quote]:
        query = {"start_ts": int(start.timestamp()), "end_ts": int(end.timestamp()), "period_interval": 60}
        root = feeds.settings.kalshi_url
        try:
            answer = feeds.http.json(SERVICE, f"{root}/series/{event.slug}/markets/{token}/candlesticks", query)
        except RefusedError:
            answer = feeds.http.json(SERVICE, f"{root}/historical/markets/{token}/candlesticks", query)
        return _through_quiet_hours(parse_candles(answer), end)


def parse_events(markets: list[dict[str, Any]]) -> list[Event | Skipped]:
    distinct = sorted({one["ticker"]: one for one in markets}.values(), key=lambda one: one["event_ticker"])
    return [_event(ticker, list(group)) for ticker, group in groupby(distinct, lambda one: one["event_ticker"])]


def parse_bin(market: dict[str, Any]) -> Bin:
    """Both tails are strict: `less` than 70 is at most 69."""
    kind, floor, cap = (market.get(key) for key in ("strike_type", "floor_strike", "cap_strike"))
    if kind == "less" and cap is not None:
        low, high = -math.inf, float(math.ceil(cap) - 1)
    elif kind == "greater" and floor is not None:
        low, high = float(math.floor(floor) + 1), math.inf
    elif kind == "between" and floor is not None and cap is not None:
        low, high = float(math.ceil(floor)), float(math.floor(cap))
    else:
        raise UnusableError(f"the strikes of {market['ticker']} are missing, or of an unknown kind")
    if not re.fullmatch(r"[A-Z0-9][A-Z0-9.-]*", market["ticker"]):
        raise UnusableError("a ticker has characters that no ticker should")
    return Bin(low, high, market["ticker"], market.get("result") == "yes")


def parse_book(market: dict[str, Any]) -> Book:
    """A bid of 0 or an ask of 1 is no quote."""
    (bid, bid_size), (ask, ask_size) = (
        (price_of(market[f"yes_{side}_dollars"]), float(market.get(f"yes_{side}_size_fp") or math.nan))
        for side in ("bid", "ask")
    )
    return Book([(bid, bid_size)] * (bid > 0), [(ask, ask_size)] * (ask < 1))


def parse_candles(answer: dict[str, Any]) -> list[Quote]:
    """A candle is known only when it has ended. The two tiers spell its close differently."""
    quotes = []
    for candle in answer["candlesticks"]:
        closes = (candle[side].get("close_dollars", candle[side].get("close")) for side in ("yes_bid", "yes_ask"))
        bid, ask = (none if close is None else price_of(close) for close, none in zip(closes, (0.0, 1.0), strict=True))
        time = dt.datetime.fromtimestamp(candle["end_period_ts"], dt.UTC)
        quotes.append(Quote.between(time, bid if bid > 0 else math.nan, ask if ask < 1 else math.nan))
    return sorted(quotes, key=lambda quote: quote.time)


def _event(ticker: str, markets: list[dict[str, Any]]) -> Event | Skipped:
    named = _EVENT_TICKER.fullmatch(ticker)
    if not named:
        return Skipped(None, None, f"{ticker} is no daily-high event")
    slug, date = (
        f"KX{named['series']}",
        dt.date(2000 + int(named["year"]), _MONTHS.index(named["month"]) // 3 + 1, int(named["day"])),
    )
    try:
        icao, ladder = station_of(markets[0]), whole_ladder([parse_bin(market) for market in markets])
    except UnusableError as error:
        return Skipped(slug, date, str(error))
    value = float(markets[0].get("expiration_value") or math.nan)
    return Event(slug, date, icao, "F", "climate_report", ladder, value)


def station_of(market: dict[str, Any]) -> str:
    """Series titles can be wrong, so only the rules count."""
    text = f"{market.get('rules_primary')} {market.get('rules_secondary')}"
    if not re.search("Climatological Report|Weather Company", text) or "celsius" in text.lower():
        raise UnusableError("the wording of its rule is unknown")
    stations = {f"K{code}" for code in _REPORT_CODE.findall(text)} or {
        icao for place, icao in _PLACES.items() if place in text
    }
    if len(stations) != 1:
        raise UnusableError("its rule does not name one station")
    return stations.pop()


def _markets(feeds: Feeds, path: str, **query: str) -> list[dict[str, Any]]:
    url = f"{feeds.settings.kalshi_url}/{path}"
    found = pages(feeds, SERVICE, url, {**query, "limit": 1000}, "cursor", lambda page: page.get("cursor"))
    return [market for page in found for market in page["markets"]]


def _settled(feeds: Feeds, slug: str, day: dt.date) -> list[Event | Skipped]:
    """An archived event is an empty answer from the live tier, and the oldest tickers lack their KX."""
    ticker = f"{slug}-{day:%y}{_MONTHS[3 * day.month - 3 : 3 * day.month]}{day:%d}"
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
