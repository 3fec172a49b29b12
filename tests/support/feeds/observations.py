"""aviationweather.gov, the Iowa Environmental Mesonet and the Hong Kong Observatory."""

import datetime as dt
import re

from tests.support.feeds import world
from tests.support.feeds.markets import DAY, EXTRACT_DELAY, day_bounds
from tests.support.feeds.server import Answer, feed
from tests.support.feeds.world import HOUR

_RECEIPT = dt.timedelta(minutes=4)
IEM_SERVICES = {}


@feed("awc")
def aviationweather(servers, request):
    end = request.time("date")
    if set(request.query) - {"ids", "format", "date", "hours"} or servers.now() - end > 30 * 24 * HOUR:
        return Answer({"status": "error", "error": "Data is available for up to 30 days for date"}, 400)
    start, last = end - int(request.one("hours")) * HOUR, min(end, servers.now() - _RECEIPT) + dt.timedelta(seconds=1)
    reports = [
        {
            "icaoId": icao,
            "obsTime": int(time.timestamp()),
            "receiptTime": f"{time + _RECEIPT:%Y-%m-%dT%H:%M:%S}.367Z",
            "reportTime": f"{time + HOUR / 4:%Y-%m-%dT%H}:00:00.000Z",
            "metarType": "METAR",
            "rawOb": f"METAR {world.metar(icao, time)}",
        }
        for icao in request.one("ids").split(",")
        if icao != "HKO"
        for time in world.report_times(icao, start, last)
    ]
    return Answer(sorted(reports, key=lambda report: -report["obsTime"])[:400]) if reports else Answer(status=204)


@feed("iem")
def iem(servers, request):
    if request.path != "cgi-bin/request/asos.py":
        return IEM_SERVICES[request.path](servers, request)
    assert (request.one("tz"), request.one("data"), request.one("format")) == ("UTC", "metar", "onlycomma")
    icao, types = request.one("station"), request.query["report_type"]
    times = world.report_times(icao, request.time("sts"), min(request.time("ets"), servers.now() - 2 * HOUR))
    rows = [
        f"{icao.removeprefix('K')},{time:%Y-%m-%d %H:%M},{world.metar(icao, time)}\n"
        for time in times
        if ("4" if time.minute == 30 else "3") in types and icao != "HKO"
    ]
    return Answer("".join(["station,valid,metar\n", *rows]).encode())


@feed("hko")
def daily_extract(servers, request):
    """The switch `revised_tenths` is added to every temperature."""
    found = re.fullmatch(r"cis/dailyExtract/dailyExtract_(\d{4})(\d\d)\.xml", request.path)
    first, rows = dt.date(int(found[1]), int(found[2]), 1), []
    for date in (first + n * DAY for n in range(31) if (first + n * DAY).month == first.month):
        start, end = day_bounds("HKO", date)
        if end + EXTRACT_DELAY <= servers.now():
            high, low = (
                (world.extreme_tenths("HKO", start, end, pick) + servers.state.get("revised_tenths", 0)) / 10
                for pick in (max, min)
            )
            temperatures = [f"{celsius:4.1f}" for celsius in (high, (high + low) / 2, low, low - 3)]
            rows.append([f"{date:%d}", "1012.5", *temperatures, "74", "64", "Trace"])
    if not rows:
        return Answer(b"Not Found", 404)
    rows += [[name, *rows[0][1:]] for name in ("Mean/Total", "Normal")]
    return Answer({"stn": {"data": [{"month": first.month, "dayData": rows}]}})
