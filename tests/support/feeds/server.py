"""The HTTP side: routing, a log of requests, a clock, and faults to inject."""

import contextlib
import datetime as dt
import gzip
import json
import threading
import time
from collections import Counter
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

HANDLERS = {}
# Each feed's setting, and the listener that it is on: mirrors must be different hosts.
ADDRESSES = {
    "dynamical_url": ("dynamical", 0),
    "gfs_url": ("gfs", 0),
    "gefs_url": ("gefs", 1),
    "open_meteo_url": ("open-meteo", 0),
    "open_meteo_single_runs_url": ("single-runs", 1),
    "open_meteo_previous_runs_url": ("previous-runs", 2),
    "aviationweather_url": ("awc", 0),
    "iem_url": ("iem", 0),
    "hko_url": ("hko", 0),
    "gamma_url": ("gamma", 0),
    "clob_url": ("clob", 0),
    "kalshi_url": ("kalshi", 0),
    "nbm_url": ("nbm", 2),
    "polymarket_data_url": ("data-api", 0),
}


def feed(*names):
    def register(handler):
        HANDLERS.update(dict.fromkeys(names, handler))
        return handler

    return register


@dataclass
class Request:
    feed: str
    path: str
    query: dict
    headers: object
    body: object
    text: str
    sent: int = 0
    status: int = 0

    def one(self, name, default=None):
        return self.query.get(name, [default])[0]

    def time(self, name):
        return dt.datetime.fromisoformat(self.one(name))


@dataclass
class Answer:
    body: object = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    stall: float = 0
    cut_off: bool = False


@dataclass
class Fault:
    """`answer` is an Answer, or a function of the right one."""

    text: str
    answer: object
    times: float = float("inf")


class Servers:
    def __init__(self, now=None, latency=0.0):
        self.fixed_now, self.latency = now, latency
        self.log, self.faults = [], []
        # Switches that the feeds read: runs that are late, members that are missing, and so on.
        self.state = {}
        # The calls under each limit in each of its periods. Limits are enforced only with the switch `metered`.
        self.counted, self._counting = Counter(), threading.Lock()
        self._listeners = [_Listener(("127.0.0.1", 0), _Handler) for _ in range(3)]
        for listener in self._listeners:
            listener.servers = self
            threading.Thread(target=listener.serve_forever, args=(0.02,), daemon=True).start()

    def now(self):
        return self.fixed_now or dt.datetime.now(dt.UTC)

    def url(self, name, listener=0):
        return f"http://127.0.0.1:{self._listeners[listener].server_port}/{name}"

    @property
    def settings(self):
        addresses = {setting: self.url(*where) for setting, where in ADDRESSES.items()}
        mirrors = [self.url("ecmwf-a", 0), self.url("ecmwf-b", 1)]
        quick = {"respect_rate_limits": False, "retry_wait_seconds": 0.001, "price_history_days": 0, "history_days": 0}
        return addresses | {"ecmwf_urls": mirrors} | quick

    def configure(self, folder, **more):
        folder.mkdir(exist_ok=True)
        (folder / "settings.yaml").write_text(json.dumps(self.settings | more))

    def fail(self, text, answer, times=float("inf")):
        self.faults.append(Fault(text, answer, times))

    def be_busy(self, text, seconds, retry_after=5):
        """From its first request, a feed answers as dynamical.org does under load."""
        ends = []

        def answer(right):
            ends[:] = ends or [time.monotonic() + seconds]
            busy = Answer({"detail": "Server busy"}, 503, {"Retry-After": retry_after} if retry_after else {})
            return busy if time.monotonic() < ends[0] else right

        self.fail(text, answer)

    def passes_limit(self, limit, period_format, calls, most):
        period = limit, self.now().strftime(period_format)
        with self._counting:
            self.counted[period] += calls
            return self.state.get("metered", False) and self.counted[period] > most

    def asked(self, text):
        return [request for request in self.log if text in request.text]

    def close(self):
        for listener in self._listeners:
            listener.shutdown()
            listener.server_close()

    def answer(self, request):
        self.log.append(request)
        time.sleep(self.latency)
        if "emos/" not in request.headers.get("User-Agent", "") and request.feed == "awc":
            return Answer(b"Set a User-Agent", 403)
        if not request.one("cursor", request.one("after_cursor", "0")).isdecimal():
            return Answer({"error": "invalid cursor"}, 400)
        for fault in self.faults:
            if fault.text in request.text and fault.times > 0:
                fault.times -= 1
                return fault.answer(HANDLERS[request.feed](self, request)) if callable(fault.answer) else fault.answer
        return HANDLERS[request.feed](self, request)


class _Listener(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, request, client_address):
        with contextlib.suppress(ConnectionError):
            raise


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        address, raw = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
        _, name, path = address.path.split("/", 2)
        query, text = parse_qs(address.query), f"{self.path} {raw.decode()}"
        request = Request(name, path, query, self.headers, json.loads(raw or "null"), text)
        answer = self.server.servers.answer(request)
        body, headers = answer.body, dict(answer.headers)
        if not isinstance(body, bytes):
            body = json.dumps(body).encode()
            if "gzip" in self.headers.get("Accept-Encoding", ""):
                body, headers["Content-Encoding"] = gzip.compress(body, 1), "gzip"
        time.sleep(answer.stall)
        self.send_response(answer.status)
        for header, value in (
            {"Content-Length": len(body), "Content-Type": "application/octet-stream"} | headers
        ).items():
            self.send_header(header, str(value))
        self.end_headers()
        request.sent, request.status = len(body), answer.status
        if self.command != "HEAD":
            self.wfile.write(body[: len(body) // 2] if answer.cut_off else body)
        self.close_connection = answer.cut_off

    do_POST = do_HEAD = do_GET

    def log_message(self, *_):
        pass
