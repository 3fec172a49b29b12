"""Kalshi's two tiers, IEM's climate reports and NBM archive, and NOAA's NBM bulletins."""

import datetime as dt
import functools
import math
import re
from zoneinfo import ZoneInfo

from tests.support.feeds import world
from tests.support.feeds.markets import DAY, ladder, lists_lows
from tests.support.feeds.observations import IEM_SERVICES
from tests.support.feeds.server import Answer, feed
from tests.support.feeds.world import HOUR

_SERIES = {one.markets["kalshi"].slug: icao for icao, one in world.STATIONS.items() if "kalshi" in one.markets}
_LOW_CITIES = "ATL AUS BOS CHI DAL DC DEN EWR HOU LAX LV MIA MIN NOLA NYC OKC PHIL PHX SAN SATX SDF SEA SFO TTN"
_AIRPORTS = {
    "CHI": "MDW",
    "DAL": "DFW",
    "DC": "DCA",
    "LV": "LAS",
    "MIN": "MSP",
    "NOLA": "MSY",
    "PHIL": "PHL",
    "SATX": "SAT",
}
LOW_SERIES = {f"KXLOWT{city}": f"K{_AIRPORTS.get(city, city)}" for city in _LOW_CITIES.split()}
_NBM_DELAY = dt.timedelta(minutes=90)


def standard_day(icao, date):
    offset = dt.datetime(date.year, 1, 1, tzinfo=ZoneInfo(world.STATIONS[icao].timezone)).utcoffset()
    return [dt.datetime.combine(day, dt.time(0), dt.UTC) - offset for day in (date, date + DAY)]


def climate_high(icao, date):
    """Continuous sensing catches more than the hourly reports do. Here, always 2 °F more."""
    return world.high(icao, *standard_day(icao, date), "F") + 2


def climate_low(icao, date):
    return world.low(icao, *standard_day(icao, date), "F") - 1


def _markets(servers, series, date):
    is_low = series in LOW_SERIES and lists_lows(servers, LOW_SERIES[series])
    icao, ticker = (LOW_SERIES if is_low else _SERIES).get(series), f"{series}-{date:%y%b%d}".upper()
    if not icao or servers.now() < dt.datetime.combine(date - DAY, dt.time(15), dt.UTC):
        return []
    settled = servers.now() > standard_day(icao, date)[1] + 7 * HOUR
    paid, word = (climate_low(icao, date), "minimum") if is_low else (climate_high(icao, date), "maximum")
    markets = []
    for low, top, price, won in ladder(paid, "F", (icao, date), bins=6):
        strikes = {"strike_type": "between", "floor_strike": low, "cap_strike": top, "ticker": f"{ticker}-B{low + 0.5}"}
        if math.isinf(low):
            strikes = {"strike_type": "less", "cap_strike": top + 1, "ticker": f"{ticker}-T{top + 1}"}
        if math.isinf(top):
            strikes = {"strike_type": "greater", "floor_strike": low - 1, "ticker": f"{ticker}-T{low - 1}"}
        title = (
            f"{top}° or below" if math.isinf(low) else f"{low}° or above" if math.isinf(top) else f"{low}° to {top}°"
        )
        strikes["yes_sub_title"] = title
        quotes = {
            "yes_bid_dollars": f"{max(0, price - 0.01):.4f}",
            "yes_ask_dollars": f"{price + 0.01:.4f}",
            "yes_ask_size_fp": "40.00",
            "price_ranges": [{"start": "0.0000", "end": "1.0000", "step": "0.0100"}],
        }
        outcome = {"status": "finalized", "result": "yes" if won else "no", "expiration_value": f"{paid}.00"}
        rules = f"If the {word} temperature (CLI{icao[1:]}) according to The Weather Company is in range, Yes."
        if place := servers.state.get("as_in_2024", {}).get(icao):
            rules = f"If the highest temperature recorded in {place} in the Daily Climate Report is in range, Yes."
            outcome["expiration_value"] = f"{paid}. The report was not finalized." if won else ""
            strikes = {key: strikes[key] for key in ("ticker", "yes_sub_title")} if won else strikes
        markets.append(
            strikes
            | quotes
            | {"event_ticker": ticker, "rules_primary": rules}
            | (outcome if settled else {"status": "active", "result": ""})
        )
    return markets


def _of_event(servers, ticker, historical):
    try:
        series, day = ticker.split("-")[:2]
        date = dt.datetime.strptime(f"{day}Z", "%y%b%d%z").date()
    except ValueError:
        return []
    archived = date < servers.now().date() - 60 * DAY
    return _markets(servers, series, date) if archived == historical else []


@feed("kalshi")
def kalshi(servers, request):
    historical = request.path.startswith("historical/")
    if found := re.search(r"markets/([\w.-]+)/candlesticks", request.path):
        market = next((one for one in _of_event(servers, found[1], historical) if one["ticker"] == found[1]), None)
        if not market:
            return Answer({"error": {"code": "not_found"}}, 404)
        close = "close" if historical else "close_dollars"
        quotes = {side: {close: market[f"{side}_dollars"]} for side in ("yes_bid", "yes_ask")}
        # Most hours are quiet, and have no candle.
        times = range(int(request.one("start_ts")) // 3600 * 3600 + 3600, int(request.one("end_ts")), 9 * 3600)
        return Answer({"candlesticks": [{"end_period_ts": time} | quotes for time in times]})
    if "event_ticker" in request.query:
        markets = _of_event(servers, request.one("event_ticker"), historical)
    else:
        days = [servers.now().date() + n * DAY for n in (-1, 0, 1)]
        markets = [
            one
            for day in days
            for one in _markets(servers, request.one("series_ticker"), day)
            if one["status"] == "active"
        ]
    start = int(request.one("cursor", "0"))
    return Answer(
        {"markets": markets[start : start + 10], "cursor": str(start + 10) if start + 10 < len(markets) else ""}
    )


def climate_reports(servers, request):
    icao, first, results = request.one("station"), dt.date(int(request.one("year")), 1, 1), []
    for date in (first + n * DAY for n in range(366) if (first + n * DAY).year == first.year):
        start, end = standard_day(icao, date)
        for issued, shortfall in ((end + 1.5 * HOUR, 0), (start + 16 * HOUR, 3)):
            if issued <= servers.now():
                product = f"{issued:%Y%m%d%H%M}-KOKX-CDUS41-CLI{icao[1:]}"
                results.append(
                    {
                        "station": icao,
                        "valid": str(date),
                        "high": climate_high(icao, date) - shortfall,
                        "low": climate_low(icao, date) + shortfall,
                        "product": product,
                    }
                )
                break
    return Answer({"results": results})


def _blend(icao, run):
    """(hours, TXN, XND, TMP) for each three-hourly column. The 12z column has the minimum from 00z to 18z."""
    for hours in range(6, 73, 3):
        time, miss = run + hours * HOUR, round(1.5 * world.noise("nbm", icao, run.timestamp(), hours))
        extreme = "", ""
        if time.hour == 0 and hours >= 12:
            extreme = climate_high(icao, (time - DAY).date()) + miss, 2
        elif time.hour == 12 and hours >= 12:
            extreme = world.low(icao, time - 12 * HOUR, time + 6 * HOUR, "F") - 1 + miss, 3
        yield hours, *extreme, _fahrenheit(icao, time)


@functools.cache
def _fahrenheit(icao, time):
    return round(world.observed(icao, time) * 1.8 + 32)


def nbm_archive(servers, request):
    icao, first, last = (
        request.one("station"),
        request.time("sts"),
        min(request.time("ets"), servers.now() - _NBM_DELAY),
    )
    runs = [first + 6 * HOUR * n for n in range(int((last - first) / (6 * HOUR)) + 1) if last >= first]
    # A column that holds only midnights is written as dates.
    style = "%Y-%m-%d %H:%M:%S" if any(run.hour for run in runs) else "%Y-%m-%d"
    rows = [
        f"{run:{style}},{run + hours * HOUR:%Y-%m-%d %H:%M:%S},{request.one('model')},{tmp},{icao},{txn},{xnd}\n"
        for run in runs
        for hours, txn, xnd, tmp in _blend(icao, run)
    ]
    return Answer("".join(["runtime,ftime,model,tmp,station,txn,xnd\n", *rows]).encode())


@feed("nbm")
def nbm_bulletin(servers, request):
    found = re.fullmatch(r"blend\.(\d{8})/(\d\d)/text/blend_nbstx\.t\2z", request.path)
    run = found and dt.datetime.strptime(f"{found[1]}{found[2]}Z", "%Y%m%d%H%z")
    if not run or run + _NBM_DELAY > servers.now():
        return Answer(b"NoSuchKey", 404)
    lines = ["1", " " * 70]
    for icao in (icao for icao in world.STATIONS if icao[0] == "K"):
        hours, txn, xnd, tmp = zip(*_blend(icao, run), strict=True)
        lines.append(f" {icao}    NBM V5.0 NBS GUIDANCE   {run.month:2}/{run:%d/%Y  %H}00 UTC")
        rows = {"FHR": [f"{one:02d}" for one in hours], "TXN": txn, "XND": xnd, "TMP": tmp}
        lines += [f" {label} " + "".join(f"{cell:>3}" for cell in cells) for label, cells in rows.items()] + [" " * 70]
    return Answer("\n".join(lines).encode())


IEM_SERVICES.update({"json/cli.py": climate_reports, "cgi-bin/request/mos.py": nbm_archive})
