"""aviationweather.gov and the Iowa Environmental Mesonet."""

import datetime as dt

from tests.support.feeds import world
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
        if ("4" if time.minute == 30 else "3") in types
    ]
    return Answer("".join(["station,valid,metar\n", *rows]).encode())
