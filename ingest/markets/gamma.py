"""Reading Polymarket's events: station, unit, rule and bins, or the reason for leaving one out."""

import datetime as dt
import json
import math
import re
from typing import Any

from emos.settlement.truths import Counts
from ingest.markets.events import Bin, Event, Skipped, UnusableError, whole_ladder

_SLUG = re.compile(
    r"highest-temperature-in-(?P<city>[a-z-]+?)-on-(?P<month>[a-z]+)-(?P<day>\d+)(?:-(?P<year>20\d\d))?(?:-\d+)*"
)
_OLD_SLUGS = {"new-york-city": "nyc"}
_MONTHS = "janfebmaraprmayjunjulaugsepoctnovdec"
_LABEL = re.compile(
    r"(?P<low>-?[0-9]{1,3})(?:\s*(?:°[CF])?\s*(?:-|to)\s*(?P<high>-?[0-9]{1,3}))?\s*°\s*(?P<unit>[CF])"
    r"(?: or (?P<end>below|lower|higher|above))?"
)
# Each resolution source's address, which names the station, and the words of the rule that we know.
_RULES: tuple[tuple[re.Pattern[str], str, Counts], ...] = (
    (
        re.compile(r"aviationweather\.gov/api/data/metar\?\S*?ids=(\w{4})\b"),
        "begins with SPECI is a special observation and does not count",
        "routine_reports",
    ),
    (re.compile(r"weather\.gov/wrh/timeseries\?site=(\w{4})\b"), "highest", "all_reports"),
    (re.compile(r"wunderground\.com/history/daily/\S*/([A-Z][A-Z0-9]{3})\b"), "highest", "all_reports"),
)


def parse_event(event: dict[str, Any]) -> Event | Skipped:
    named = _SLUG.fullmatch(str(event.get("slug")))
    if not named:
        return Skipped(None, None, f"{event.get('slug')} is a duplicate, a trial or no daily-high market")
    city, date = _OLD_SLUGS.get(named["city"], named["city"]), None
    try:
        date = _date(event, named)
        icao, counts = _rule(event)
        unit, bins = _ladder(event.get("markets") or [])
    except UnusableError as error:
        return Skipped(city, date, str(error))
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        return Skipped(city, date, f"it does not follow the contract ({error!r:.80})")
    return Event(city, date, icao, unit, counts, bins)


def parse_label(label: str) -> tuple[float, float, str]:
    found = _LABEL.fullmatch(re.sub("[−–]", "-", label.replace("º", "°")).strip())
    if not found or (found["end"] and found["high"]) or float(found["high"] or math.inf) < float(found["low"]):
        raise UnusableError(f"the wording of the bin {label[:40]!r} is unknown")
    low, high = float(found["low"]) + 0.0, float(found["high"] or found["low"]) + 0.0
    if found["end"]:
        low, high = (-math.inf, high) if found["end"] in ("below", "lower") else (low, math.inf)
    return low, high, found["unit"]


def _date(event: dict[str, Any], named: re.Match[str]) -> dt.date:
    if event.get("eventDate"):
        return dt.date.fromisoformat(event["eventDate"][:10])
    month, day = _MONTHS.index(named["month"][:3]) // 3 + 1, int(named["day"])
    if named["year"]:
        return dt.date(int(named["year"]), month, day)
    ended = dt.date.fromisoformat(event["endDate"][:10])
    return dt.date(ended.year + round((ended.month - month) / 12), month, day)


def _rule(event: dict[str, Any]) -> tuple[str, Counts]:
    parts = [event, *(event.get("markets") or [])[:1]]
    text = " ".join(
        " ".join(str(part.get(key) or "") for part in parts for key in ("resolutionSource", "description")).split()
    )
    if "Hong Kong Observatory" in text:
        raise UnusableError("it settles on the Hong Kong Observatory's readings, not on an airport's METARs")
    for address, words, counts in _RULES:
        if stations := {icao.upper() for icao in address.findall(text)}:
            if len(stations) > 1:
                raise UnusableError(f"its rule names several stations: {', '.join(sorted(stations))}")
            if words not in text:
                raise UnusableError("the wording of its rule is unknown")
            return stations.pop(), counts
    raise UnusableError("its resolution source is unknown, and may not be an airport's METARs")


def _ladder(markets: list[dict[str, Any]]) -> tuple[str, tuple[Bin, ...]]:
    bins, units = [], set()
    for market in markets:
        low, high, unit = parse_label(market["groupItemTitle"])
        # A v2 market may carry both kinds of id, and only its own kind works.
        tokens = _array(market.get("positionIds" if market.get("version") == "v2" else "clobTokenIds"))
        if not tokens:
            raise UnusableError("it was never opened for trading")
        yes = _array(market["outcomes"]).index("Yes")
        resolved = market.get("closed") and "resolved" in (
            market.get("umaResolutionStatus"),
            market.get("resolutionStatus"),
        )
        bins.append(
            Bin(low, high, str(tokens[yes]), bool(resolved) and float(_array(market["outcomePrices"])[yes]) == 1)
        )
        units.add(unit)
    ladder = whole_ladder(bins)
    if len(units) > 1:
        raise UnusableError("its bins are in two units")
    return units.pop(), ladder


def _array(value: Any) -> list[Any]:
    return list(json.loads(value) if isinstance(value, str) else value or [])
