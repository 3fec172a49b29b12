"""Polymarket: Gamma, the books, and both price histories."""

import datetime as dt
import functools
import json
import math
from zoneinfo import ZoneInfo

from tests.support.feeds import world
from tests.support.feeds.server import Answer, feed
from tests.support.feeds.world import HOUR

DAY = dt.timedelta(days=1)
EXTRACT_DELAY = 30 * HOUR
_V2_FROM = dt.date(2026, 11, 23)
_CODES = list(world.STATIONS)
# A low's tokens are numbered as if it were a station this much further down the list.
_LOWS_FROM = 500
_TAGGED = {"104596": [max], "104597": [min], "103040": [max, min], "84": [max, min]}


def lists_lows(servers, icao):
    """The switch `lows` is True for every station, or a list of some. It serves Kalshi too."""
    lows = servers.state.get("lows", ())
    return lows is True or icao in lows


def day_bounds(icao, date):
    zone = ZoneInfo(world.STATIONS[icao].timezone)
    return [dt.datetime.combine(day, dt.time(0), zone).astimezone(dt.UTC) for day in (date, date + DAY)]


@functools.cache
def ladder(high, unit, key, bins=11):
    """(low, high, price, won) for each bin, from a market whose view is up to a degree off."""
    width, view = (2, high + 2 * world.noise(*key)) if unit == "F" else (1, high + world.noise(*key))
    lows = [round(view) + width * (n - bins // 2) for n in range(bins)]
    bounds = [
        (-math.inf if n == 0 else low, math.inf if n == bins - 1 else low + width - 1) for n, low in enumerate(lows)
    ]
    cdf = lambda x: 0.5 + 0.5 * math.erf((x - view) / width / 1.2)  # noqa: E731
    return [
        (low, top, max(0.002, round(cdf(top + 0.5) - cdf(low - 0.5), 3)), low <= high <= top) for low, top in bounds
    ]


def _ladder(servers, icao, date, pick):
    unit, bounds = world.STATIONS[icao].markets["polymarket"].nearest_rule(date).unit, day_bounds(icao, date)
    paid = world.settled(icao, *bounds, unit, pick)
    if icao == "HKO" and not (pick is min and servers.state.get("rounds_hong_kongs_lows")):
        paid = world.extreme_tenths(icao, *bounds, pick) // 10
    return ladder(paid, unit, (icao, date) if pick is max else (icao, date, "low"))


def _is_closed(servers, icao, date):
    closes = day_bounds(icao, date)[1] + 2 * HOUR + EXTRACT_DELAY * (icao == "HKO")
    return (icao, date) not in servers.state.get("disputed", ()) and servers.now() > closes


def _rule(servers, icao, date, word):
    """The resolution source and the description."""
    opening = f"This market will resolve to the range that contains the {word} temperature recorded"
    if icao == "HKO":
        column = f"Absolute Daily {'Max' if word == 'highest' else 'Min'} (deg. C)"
        return "", f'{opening} by the Hong Kong Observatory, specifically the "{column}" in the "Daily Extract".'
    named = servers.state.get("settles_on", {}).get(icao, icao)
    if date < servers.state.get("routine_from", dt.date(2026, 10, 23)):
        source = f"https://www.wunderground.com/history/daily/xx/city/{named}"
        return source, f"{opening}, from {source}."
    source = f"https://aviationweather.gov/api/data/metar?ids={named}&format=raw&hours=30"
    speci = "A report whose line begins with SPECI is a special observation and does not count."
    return source, f"{opening}. {speci} Without data, this market will resolve to the lowest bracket.\n{source}"


def _event(servers, station, date, rule, pick):
    icao, closed, v2 = station.icao, _is_closed(servers, station.icao, date), date >= _V2_FROM
    word = "highest" if pick is max else "lowest"
    source, text = _rule(servers, icao, date, word)
    markets = []
    for n, (low, high, price, won) in enumerate(_ladder(servers, icao, date, pick)):
        title = f"{low}°{rule.unit}" if low == high else f"{low}-{high}°{rule.unit}"
        title = f"{high}°{rule.unit} or below" if n == 0 else f"{low}°{rule.unit} or higher" if n == 10 else title
        token = f"{date:%Y%m%d}{_CODES.index(icao) + _LOWS_FROM * (pick is min):03d}{n:02d}"
        market = {
            "groupItemTitle": title,
            "outcomes": '["Yes", "No"]',
            "closed": closed,
            "version": "v2" if v2 else "v1",
        }
        market |= {"orderMinSize": 5, "feeSchedule": {"exponent": 1, "rate": servers.state.get("fee_rate", 0.01)}}
        market["outcomePrices"] = json.dumps(
            [str(int(won)), str(int(not won))] if closed else [str(price), str(1 - price)]
        )
        market["orderPriceMinTickSize"] = 0.01 if 0.04 <= price <= 0.96 else 0.001
        tokens = [token, f"{token}0"]
        market["clobTokenIds"] = json.dumps(["1", "2"] if v2 else tokens)
        market |= {"positionIds": tokens, "resolutionStatus": "resolved" if closed else "active"} if v2 else {}
        markets.append(market | ({"umaResolutionStatus": "resolved"} if closed and not v2 else {}))
    if v2:
        other = {"groupItemTitle": "Official temperature unavailable", "negRiskOther": True, "positionIds": ["3", "4"]}
        markets.append(markets[0] | other | {"outcomePrices": '["0", "1"]'})
    city = servers.state.get("slugs", {}).get(icao, station.markets["polymarket"].slug)
    slug = f"{word}-temperature-in-{city}-on-{date:%B}-{date.day}-{date.year}".lower()
    event = {
        "id": f"{icao}{date}{word}",
        "slug": slug,
        "description": text,
        "resolutionSource": source,
        "closed": closed,
    }
    return event | {"eventDate": str(date), "version": "v2" if v2 else "v1", "markets": markets[3:] + markets[:3]}


@feed("gamma")
def gamma(servers, request):
    if request.path != "events/keyset":
        return Answer({"type": "not found error"}, 404)
    if "gzip" not in request.headers.get("Accept-Encoding", ""):
        return Answer({"error": "gzip_required"}, 406)
    events = servers.state.get("events")
    if events is None:
        first, last = ((request.time(name) - 12 * HOUR) for name in ("end_date_min", "end_date_max"))
        dates = [first.date() + DAY * (n + 1) for n in range((last - first).days)]
        events = [
            _event(servers, station, date, rule, pick)
            for date in dates
            for station in world.STATIONS.values()
            if station.icao in servers.state.get("listed", world.STATIONS) and "polymarket" in station.markets
            if (rule := station.markets["polymarket"].rule_on(date))
            if dt.datetime.combine(date - 2 * DAY, dt.time(5), dt.UTC) <= servers.now()
            if str(_is_closed(servers, station.icao, date)).lower() == request.one("closed")
            for pick in _TAGGED.get(request.one("tag_id"), [])
            if pick is max or lists_lows(servers, station.icao)
        ]
        events = [event for event in events if event["version"] in request.query.get("version", ["v1"])]
    events = events if request.one("tag_id") in _TAGGED else []
    start = int(request.one("after_cursor", "0"))
    end = start + min(100, int(request.one("limit", "20")))
    return Answer({"events": events[start:end]} | ({"next_cursor": str(end)} if end < len(events) else {}))


def _bin(servers, token):
    if len(token) != 13:
        return None
    is_low, code = divmod(int(token[8:11]), _LOWS_FROM)
    icao, date = _CODES[code], dt.date.fromisoformat(token[:8])
    return icao, date, _ladder(servers, icao, date, min if is_low else max)[int(token[11:])][2]


def _points(servers, token, start, end, step):
    if not (found := _bin(servers, token)):
        return []
    icao, date, price = found
    listed = dt.datetime.combine(date - 2 * DAY, dt.time(5), dt.UTC).timestamp()
    last = min(int(end), servers.now().timestamp(), day_bounds(icao, date)[1].timestamp())
    return [(time, price) for time in range(int(max(int(start), listed)), int(last), step)]


@feed("clob")
def clob(servers, request):
    if request.path == "prices-history":
        token, step = request.one("market"), 60 * int(request.one("fidelity"))
        points = _points(servers, token, request.one("startTs"), request.one("endTs"), step)
        return Answer(
            {"history": [{"t": time, "p": price} for time, price in points if token[:8] < f"{_V2_FROM:%Y%m%d}"]}
        )
    if len(request.body) > 500:
        return Answer({"error": "too many"}, 400)
    books = []
    for token in (item["token_id"] for item in reversed(request.body)):
        if (found := _bin(servers, token)) and not _is_closed(servers, *found[:2]):
            bids, asks = (
                [{"price": f"{p:.3f}", "size": "150"} for away in (0.03, 0.01) if 0 < (p := found[2] + side * away) < 1]
                for side in (-1, 1)
            )
            books.append({"asset_id": token, "timestamp": "1781082142615", "bids": bids, "asks": asks})
    return Answer(books)


@feed("data-api")
def data_api(servers, request):
    start, end, step = (int(request.one(name)) for name in ("start", "end", "bucket_seconds"))
    if end - start > 15 * 86400:
        return Answer({"error": "window too long"}, 400)
    expired = step < 10800 and servers.now().timestamp() - start > 90 * 86400
    points = [] if expired else _points(servers, request.one("token_id"), start, end, step)
    offset, limit = (
        int(request.one("cursor", "0")),
        min(int(request.one("limit", "100")), servers.state.get("page", 1000)),
    )
    data = [
        {"timestamp": time, "price": price, "resolution_seconds": step}
        for time, price in points[offset : offset + limit]
    ]
    more = offset + limit < len(points)
    return Answer(
        {"data": data, "pagination": {"has_more": more, "next_cursor": str(offset + limit) if more else None}}
    )
