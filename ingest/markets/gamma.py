"""Reading Polymarket's events: target, station, unit, rule and bins, or the reason for leaving one out."""

import datetime as dt
import json
import math
import re
from typing import Annotated, Any

from pydantic import BeforeValidator

from emos.core.targets import TMAX, TMIN, Target
from emos.core.truths import Counts
from ingest.markets.events import (
    TARGET_CALLED,
    Bin,
    Event,
    Price,
    Shares,
    Skipped,
    UnusableError,
    month_number,
    require_rule_for,
    whole_ladder,
)
from ingest.observations import hong_kong
from ingest.transport.answers import CamelContract, ContractError

_SLUG = re.compile(r"(?P<extreme>highest|lowest)-temperature-in-(?P<city>.+?)-on-(?P<when>.*)")
_WHEN = re.compile(r"(?P<month>[a-z]+)-(?P<day>[0-9]{1,2})(?:-(?P<year>20[0-9]{2}))?(?:-[0-9]+)*")
_OLD_SLUGS = {"new-york-city": "nyc"}
_LABEL = re.compile(
    r"(?P<low>-?[0-9]{1,3})(?:\s*(?:°(?P<first_unit>[CF]))?\s*(?:-|to)\s*(?P<high>-?[0-9]{1,3}))?\s*°\s*(?P<unit>[CF])"
    r"(?: or (?P<end>below|lower|higher|above))?"
)
_ROUTINE_ONLY = "begins with SPECI is a special observation and does not count"
# Each resolution source's address, which names the station, and what counts there.
_RULES: tuple[tuple[re.Pattern[str], Counts], ...] = (
    (re.compile(r"aviationweather\.gov/api/data/metar\?\S*?ids=([^&\s]*\w)"), "routine_reports"),
    (re.compile(r"weather\.gov/wrh/timeseries\?site=(\w+)"), "all_reports"),
    (re.compile(r"wunderground\.com/history/daily/\S*/([A-Z][A-Z0-9]{3})\b"), "all_reports"),
)
_EXTRACT_COLUMN = {TMAX: "Absolute Daily Max", TMIN: "Absolute Daily Min"}

# Gamma puts some arrays inside strings.
_Unwrapped = BeforeValidator(lambda value: json.loads(value) if isinstance(value, str) else value or [])


class _Described(CamelContract):
    resolution_source: str | None = None
    description: str | None = None


class _Fees(CamelContract):
    rate: Price | None = None


class _Market(_Described):
    group_item_title: str | None = None
    neg_risk_other: bool | None = None
    version: str | None = None
    outcomes: Annotated[tuple[str, ...], _Unwrapped] = ()
    outcome_prices: Annotated[tuple[Price, ...], _Unwrapped] = ()
    clob_token_ids: Annotated[tuple[str, ...], _Unwrapped] = ()
    position_ids: Annotated[tuple[str, ...], _Unwrapped] = ()
    closed: bool | None = None
    uma_resolution_status: str | None = None
    resolution_status: str | None = None
    fees_enabled: bool | None = None
    fee_schedule: _Fees | None = None
    order_min_size: Shares | None = None
    order_price_min_tick_size: Price | None = None


class _Dated(CamelContract):
    event_date: str | None = None
    end_date: str | None = None


class _Event(_Described):
    markets: list[_Market] | None = None


def parse_event(answer: dict[str, Any]) -> Event | Skipped:
    named = _SLUG.fullmatch(str(answer.get("slug")))
    if not named:
        return Skipped(None, None, None, f"{answer.get('slug')} is a duplicate, a trial or on no day's high or low")
    city, target, date = _OLD_SLUGS.get(named["city"], named["city"]), TARGET_CALLED[named["extreme"]], None
    try:
        date = _date(_Dated.of(answer), named["when"])
        event = _Event.of(answer)
        # A V2 event can have one more market, which pays if there is no temperature at all.
        markets = [market for market in event.markets or [] if not market.neg_risk_other]
        icao, counts = _rule([event, *markets[:1]], target)
        unit, bins = _ladder(markets)
    except (UnusableError, ContractError) as error:
        return Skipped(city, target, date, str(error))
    return Event(city, target, date, icao, unit, counts, bins, protocol=2 if markets[0].version == "v2" else 1)


def parse_label(label: str) -> tuple[float, float, str]:
    found = _LABEL.fullmatch(re.sub("[−–]", "-", label.replace("º", "°")).strip())
    if (
        not found
        or (found["end"] and found["high"])
        or found["first_unit"] not in (None, found["unit"])
        or float(found["high"] or math.inf) < float(found["low"])
    ):
        raise UnusableError(f"the wording of the bin {label[:40]!r} is unknown")
    low, high = float(found["low"]) + 0.0, float(found["high"] or found["low"]) + 0.0
    if found["end"]:
        low, high = (-math.inf, high) if found["end"] in ("below", "lower") else (low, math.inf)
    return low, high, found["unit"]


def _date(event: _Dated, when: str) -> dt.date:
    if not (named := _WHEN.fullmatch(when)):
        raise UnusableError(f"the ending of its slug, {when[:40]!r}, is unknown")
    try:
        if event.event_date:
            return dt.date.fromisoformat(event.event_date[:10])
        month, day = month_number(named["month"]), int(named["day"])
        if named["year"]:
            return dt.date(int(named["year"]), month, day)
        ended = dt.date.fromisoformat((event.end_date or "")[:10])
        return dt.date(ended.year + round((ended.month - month) / 12), month, day)
    except ValueError:
        raise UnusableError("its date cannot be read") from None


def _rule(parts: list[_Described], target: Target) -> tuple[str, Counts]:
    text = " ".join(" ".join(f"{part.resolution_source or ''} {part.description or ''}" for part in parts).split())
    if "Hong Kong Observatory" in text:
        return _observatorys_rule(text, target)
    stations = sorted({icao.upper() for address, _ in _RULES for icao in address.findall(text)})
    if not stations:
        raise UnusableError("its resolution source is unknown, and may not be an airport's METARs")
    if len(stations) > 1 or not re.fullmatch("[A-Z0-9]{4}", stations[0]):
        raise UnusableError(f"its rule does not name one station: {', '.join(stations):.60}")
    counts = next(counts for address, counts in _RULES if address.search(text))
    # The current rule names an older source as its fallback, and must never be taken for that source's rule.
    if (counts == "routine_reports") != (_ROUTINE_ONLY in text):
        raise UnusableError("the wording of its rule is unknown")
    require_rule_for(target, text)
    return stations[0], counts


def _observatorys_rule(text: str, target: Target) -> tuple[str, Counts]:
    columns = {one for one, column in _EXTRACT_COLUMN.items() if column in text}
    if columns != {target} or "Daily Extract" not in text or any(address.search(text) for address, _ in _RULES):
        raise UnusableError("the wording of its rule is unknown")
    require_rule_for(target, text)
    return hong_kong.STATION, "daily_extract"


def _ladder(markets: list[_Market]) -> tuple[str, tuple[Bin, ...]]:
    labels = [parse_label(market.group_item_title or "") for market in markets]
    ladder = whole_ladder([_bin(market, low, high) for market, (low, high, _) in zip(markets, labels, strict=True)])
    if len(units := {unit for _, _, unit in labels}) > 1:
        raise UnusableError("its bins are in two units")
    return units.pop(), ladder


def _bin(market: _Market, low: float, high: float) -> Bin:
    # A v2 market may carry both kinds of id, and only its own kind works.
    tokens = market.position_ids if market.version == "v2" else market.clob_token_ids
    if not tokens:
        raise UnusableError("it was never opened for trading")
    resolved = market.closed and "resolved" in (market.uma_resolution_status, market.resolution_status)
    token_of = dict(zip(market.outcomes, tokens, strict=False))
    paid = dict(zip(market.outcomes, market.outcome_prices, strict=False)).get("Yes")
    if not token_of.keys() >= {"Yes", "No"} or (resolved and paid is None):
        raise ContractError("a market lacks a token, or the payout for Yes")
    rate = 0.0 if market.fees_enabled is False else (market.fee_schedule or _Fees()).rate
    fee_rate, min_shares, tick = (
        math.nan if term is None else term for term in (rate, market.order_min_size, market.order_price_min_tick_size)
    )
    return Bin(low, high, token_of["Yes"], token_of["No"], bool(resolved) and paid == 1, fee_rate, min_shares, tick)
