"""Reading Kalshi's events: target, station, bins and settled value, or the reason for leaving one out."""

import datetime as dt
import math
import re
from typing import Any

from emos.core.targets import TMAX, TMIN, Target
from ingest.markets.events import (
    Bin,
    Event,
    Price,
    Skipped,
    UnusableError,
    month_number,
    require_rule_for,
    whole_ladder,
)
from ingest.transport.answers import Contract, ContractError

_EVENT_TICKER = re.compile(
    r"(?:KX)?(?P<series>(?P<extreme>HIGH|LOW)[A-Z]+)-(?P<year>\d\d)(?P<month>[A-Z]{3})(?P<day>\d\d)"
)
_SOURCE = re.compile("Climatological Report|Daily Climate Report|Weather Company")
_REPORT_CODE = re.compile(r"\bCLI([A-Z]{3})\b")
# Older rules name the place and not its report.
_PLACES = {
    "Central Park": "KNYC",
    "Chicago Midway": "KMDW",
    "Miami International": "KMIA",
    "Miami, FL": "KMIA",
    "Austin Bergstrom": "KAUS",
    "Denver International": "KDEN",
    "Denver, CO": "KDEN",
    "Los Angeles Airport": "KLAX",
    "Philadelphia International": "KPHL",
}
_SUB_TITLE = re.compile(r"(?P<first>-?[0-9]{1,3})°(?: to (?P<last>-?[0-9]{1,3})°| or (?P<end>below|above))?")
_SETTLED = re.compile(r"(?P<degrees>-?[0-9]{1,3}(?:\.[0-9]+)?)(?P<explained>\.? .*)?", re.DOTALL)


class Tickers(Contract):
    ticker: str
    event_ticker: str


class _Rules(Contract):
    rules_primary: str | None = None
    rules_secondary: str | None = None


class _PriceRange(Contract):
    step: Price


class _Market(Tickers):
    strike_type: str | None = None
    floor_strike: float | None = None
    cap_strike: float | None = None
    yes_sub_title: str | None = None
    result: str | None = None
    price_ranges: list[_PriceRange] | None = None


def parse_events(markets: list[dict[str, Any]]) -> list[Event | Skipped]:
    by_event: dict[str, dict[str, dict[str, Any]]] = {}
    for named, market in zip(Tickers.each_of(markets), markets, strict=True):
        by_event.setdefault(named.event_ticker, {})[named.ticker] = market
    return [_event(ticker, list(by_event[ticker].values())) for ticker in sorted(by_event)]


def parse_bin(answer: dict[str, Any]) -> Bin:
    """Both tails are strict: `less` than 70 is at most 69. Some old winners have lost their strikes."""
    market = _Market.of(answer)
    kind, floor, cap = market.strike_type, market.floor_strike, market.cap_strike
    if kind == "less" and cap is not None:
        low, high = -math.inf, float(math.ceil(cap) - 1)
    elif kind == "greater" and floor is not None:
        low, high = float(math.floor(floor) + 1), math.inf
    elif kind == "between" and floor is not None and cap is not None:
        low, high = float(math.ceil(floor)), float(math.floor(cap))
    else:
        low, high = parse_sub_title(market.yes_sub_title or "")
    if not re.fullmatch(r"[A-Z0-9][A-Z0-9.-]*", market.ticker):
        raise UnusableError("a ticker has characters that no ticker should")
    # Where the step differs along the prices, the widest is one that every price allows.
    tick = max((one.step for one in market.price_ranges or []), default=math.nan)
    return Bin(low, high, market.ticker, market.ticker, market.result == "yes", tick=tick)


def parse_sub_title(title: str) -> tuple[float, float]:
    found = _SUB_TITLE.fullmatch(title.strip())
    if not found or float(found["last"] or math.inf) < float(found["first"]):
        raise UnusableError(f"a bin has no known strikes, and the wording {title[:40]!r} is unknown")
    low, high = float(found["first"]) + 0.0, float(found["last"] or found["first"]) + 0.0
    return -math.inf if found["end"] == "below" else low, math.inf if found["end"] == "above" else high


def station_of(answer: dict[str, Any], target: Target = TMAX) -> str:
    """Series titles can be wrong, so only the rules count."""
    rules = _Rules.of(answer)
    text = f"{rules.rules_primary} {rules.rules_secondary}"
    if not _SOURCE.search(text) or "celsius" in text.lower():
        raise UnusableError("the wording of its rule is unknown")
    require_rule_for(target, rules.rules_primary or "")
    stations = {f"K{code}" for code in _REPORT_CODE.findall(text)}
    stations |= {icao for place, icao in _PLACES.items() if place in text}
    if len(stations) != 1:
        raise UnusableError("its rule does not name one station")
    return stations.pop()


def _event(ticker: str, markets: list[dict[str, Any]]) -> Event | Skipped:
    named = _EVENT_TICKER.fullmatch(ticker)
    if not named:
        return Skipped(None, None, None, f"{ticker} is on no day's high or low")
    slug, target = f"KX{named['series']}", TMAX if named["extreme"] == "HIGH" else TMIN
    try:
        date = dt.date(2000 + int(named["year"]), month_number(named["month"]), int(named["day"]))
    except ValueError:
        return Skipped(slug, target, None, f"the date in {ticker} cannot be read")
    try:
        bins = [parse_bin(market) for market in markets]
        if len(stations := {station_of(market, target) for market in markets}) > 1:
            raise UnusableError(f"its rules name several stations: {', '.join(sorted(stations))}")
        ladder = whole_ladder(bins)
    except (UnusableError, ContractError) as error:
        return Skipped(slug, target, date, str(error))
    return Event(slug, target, date, stations.pop(), "F", "climate_report", ladder, _settled_value(markets, bins))


def _settled_value(markets: list[dict[str, Any]], bins: list[Bin]) -> float:
    """It may be on one market alone. A number that opens a sentence counts only if it lies in the bin that paid."""
    values = set()
    for market in markets:
        if found := _SETTLED.fullmatch(str(market.get("expiration_value")).strip()):
            degrees = float(found["degrees"])
            if not found["explained"] or any(one.won and one.low <= degrees <= one.high for one in bins):
                values.add(degrees)
    return values.pop() if len(values) == 1 else math.nan
