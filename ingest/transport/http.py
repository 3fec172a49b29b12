"""The one way out to the network: timeouts, retries, limits, and no keys in any message."""

import json
import random
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any
from urllib.parse import quote_plus, urlsplit

import requests
import urllib3

from emos.core.errors import EmosError
from ingest.settings import Settings
from ingest.transport.carriers import Carrier, Line, NoAnswerError, Web
from ingest.transport.pace import Pace, Quotas, Windows
from ingest.transport.patience import Patience

MAX_ANSWER_BYTES = 100_000_000
_CONNECT_SECONDS = 5
_REST_SECONDS = 120
_BUSY = frozenset({429, 503})
_TRANSIENT = frozenset({408, 500, 502, 504})
_MAY_MEAN_ABSENT = frozenset({400, 404, 422})


class FeedError(EmosError):
    """A feed did not give what its contract promises."""


class RefusedError(FeedError):
    """The feed answered that it does not have this, or does not understand the request."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class AbsentError(RefusedError):
    """The feed said, in its own words for it, that this does not exist."""


class QuotaError(FeedError):
    """The feed's quota is used up for now."""


class _TransientError(FeedError):
    def __init__(self, message: str, *, connected: bool = True) -> None:
        super().__init__(message)
        self.connected = connected


class _BusyError(_TransientError):
    def __init__(self, message: str, retry_after_seconds: float, *, limited: bool) -> None:
        super().__init__(message)
        self.retry_after_seconds, self.limited = retry_after_seconds, limited


@dataclass(frozen=True)
class Service:
    """A provider's limits: requests at once, and (calls, seconds) windows. They hold for each host."""

    name: str
    concurrency: int
    windows: Windows = ()
    # Some providers count all their hosts together.
    one_quota: bool = False
    # Text that marks an answer as throttled, or as out of quota, whatever its status.
    throttled_text: bytes | None = None
    quota_texts: tuple[bytes, ...] = ()
    # Text that marks an answer as failed although its status is 200.
    broken_text: bytes | None = None
    # The provider's words for "this does not exist".
    absent_texts: tuple[bytes, ...] = ()
    # Its addresses are objects in public S3 buckets.
    in_buckets: bool = False


class _Gate:
    def __init__(self, service: Service, host: str, quotas: Quotas | None) -> None:
        self.slots = threading.Semaphore(service.concurrency)
        self._failure: FeedError | None = None
        self._closed_until = 0.0
        self._service = service
        self._pace = Pace(service.name, host, service.windows, quotas)

    def close(self, failure: FeedError, seconds: float) -> FeedError:
        self._failure, self._closed_until = failure, time.monotonic() + seconds
        return failure

    def require_open(self) -> None:
        if self._failure and time.monotonic() < self._closed_until:
            raise type(self._failure)(str(self._failure))

    def wait_for_turn(self, calls: float) -> None:
        if not self._pace.wait_for_turn(calls):
            raise QuotaError(f"{self._service.name}'s quota is used up")


class Http:
    """Safe to share between threads. A busy host is waited for, and one that keeps failing is given a rest."""

    def __init__(
        self, settings: Settings, tell: Callable[[str], None] = lambda _: None, quotas: Quotas | None = None
    ) -> None:
        self.answered = threading.Event()
        self._settings, self._tell, self._quotas = settings, tell, quotas
        self._patience: dict[tuple[str, str], Patience] = {}
        self._gates: dict[tuple[str, str], _Gate] = {}
        self._carriers: dict[tuple[str, str], Carrier] = {}
        self._carriers_lock = threading.Lock()
        self._headers = {"User-Agent": f"emos/{version('emos')} (weather research)", "Accept-Encoding": "gzip"}

    def json(self, service: Service, url: str, params: Mapping[str, Any] | None = None, **options: Any) -> Any:
        """None for an empty answer."""
        body = self.content(service, url, params, **options)
        try:
            return json.loads(body) if body else None
        except (ValueError, RecursionError):
            raise FeedError(f"{service.name} did not answer in JSON: {self._excerpt(body)}") from None

    def content(
        self,
        service: Service,
        url: str,
        params: Mapping[str, Any] | None = None,
        *,
        post: Any = None,
        byte_range: tuple[int, int | None] | None = None,
        calls: float = 1,
        patient: bool = True,
    ) -> bytes:
        """`byte_range` is inclusive, and `calls` is what the request costs against the quota.

        Unless `patient`, as when there is a mirror to try, a busy answer counts as any other passing fault.
        """
        host = urlsplit(url).netloc
        health = self._gates.setdefault((service.name, host), _Gate(service, host, self._quotas))
        gate = (
            self._gates.setdefault((service.name, ""), _Gate(service, "", self._quotas))
            if service.one_quota
            else health
        )
        patience = self._patience.setdefault(
            (service.name, host), Patience(self._settings.busy_wait_seconds, self._settings.retry_wait_seconds)
        )
        headers = {}
        if byte_range:
            headers = {"Range": f"bytes={byte_range[0]}-{byte_range[1] or ''}", "Accept-Encoding": "identity"}
        request = requests.Request(
            "GET" if post is None else "POST", url, self._headers | headers, params=params, json=post
        ).prepare()
        attempt = 0
        while True:
            try:
                with gate.slots:
                    patience.wait()
                    gate.require_open()
                    health.require_open()
                    if self._settings.respect_rate_limits:
                        gate.wait_for_turn(calls)
                    asked_at = time.monotonic()
                    body = self._send(service, request, host)
                patience.answered()
                return body
            except _TransientError as error:
                if patient and isinstance(error, _BusyError):
                    if not patience.extend(asked_at, error.retry_after_seconds):
                        failure = (QuotaError if error.limited else FeedError)(str(error))
                        raise health.close(failure, _REST_SECONDS) from None
                    if patience.notice_is_due():
                        self._tell(f"{service.name} is busy. Waiting for it, up to {patience.left_seconds:.0f} s more.")
                    continue
                attempt += 1
                if attempt > (self._settings.retries if error.connected else min(self._settings.retries, 1)):
                    raise health.close(FeedError(str(error)), _REST_SECONDS) from None
                time.sleep(self._settings.retry_wait_seconds * 2 ** (attempt - 1) * random.uniform(0.5, 1.5))
            except QuotaError as error:
                gate.close(error, _REST_SECONDS)
                raise

    def _carrier(self, service: Service, url: str, host: str) -> Carrier:
        with self._carriers_lock:
            if (service.name, host) not in self._carriers:
                seconds = self._settings.timeout_seconds
                environment = requests.Session().merge_environment_settings(url, {}, True, None, None)
                line = Line(min(seconds, _CONNECT_SECONDS), seconds, environment)
                self._carriers[service.name, host] = _bucket(url, line) if service.in_buckets else Web(line)
            return self._carriers[service.name, host]

    def _send(self, service: Service, request: requests.PreparedRequest, host: str) -> bytes:
        who = f"{service.name} ({host.rpartition('@')[2]})"
        stalled = _TransientError(f"{who} stalled or broke off its answer")
        try:
            with self._carrier(service, request.url or "", host).open(request) as answer:
                self.answered.set()
                if "Range" in request.headers and answer.status == 200:
                    raise FeedError(f"{who} ignored a byte range, and a whole file is never fetched")
                body = _read(answer, who, time.monotonic() + 10 * self._settings.timeout_seconds)
        except NoAnswerError as error:
            if error.connected:
                raise stalled from None
            raise _TransientError(f"{who} cannot be reached ({error})", connected=False) from None
        except (requests.RequestException, urllib3.exceptions.HTTPError):
            # The library's own text is left out, because it quotes the address with its key.
            raise stalled from None
        return self._accepted(service, who, answer, body)

    def _accepted(self, service: Service, who: str, answer: urllib3.BaseHTTPResponse, body: bytes) -> bytes:
        status = answer.status
        broken = status < 300 and service.broken_text is not None and service.broken_text in body
        throttled = service.throttled_text is not None and service.throttled_text in body[:300]
        if status < 300 and not throttled and not broken:
            return body
        message = f"{who} answered {status}: {self._excerpt(body)}".rstrip(": ")
        if status == 429 and any(text in body.lower() for text in service.quota_texts):
            raise QuotaError(message)
        if status in _BUSY or throttled:
            raise _BusyError(message, _retry_after(answer), limited=status == 429 or throttled)
        if (broken or status in _MAY_MEAN_ABSENT) and any(text in body for text in service.absent_texts):
            raise AbsentError(message, status)
        if status in _TRANSIENT or broken:
            raise _TransientError(message)
        if status == 451:
            raise FeedError(f"{who} is blocked in your region (451), so its markets cannot be read")
        raise RefusedError(message, status)

    def _excerpt(self, body: bytes) -> str:
        text = body[:10_000].decode(errors="replace")
        if self._settings.open_meteo_key and (key := self._settings.open_meteo_key.get_secret_value()):
            text = text.replace(key, "…").replace(quote_plus(key), "…")
        return " ".join(text.split())[:160]


def _bucket(url: str, line: Line) -> Carrier:
    # boto3 is slow to load, and most commands never ask a bucket.
    from ingest.transport.buckets import Bucket

    return Bucket(url, line)


def _read(answer: urllib3.BaseHTTPResponse, who: str, deadline: float) -> bytes:
    parts, size = [], 0
    # read1 returns what has come, so that an answer which only trickles still meets the deadline.
    while part := answer.read1(1 << 20, decode_content=True):
        parts.append(part)
        size += len(part)
        if size > MAX_ANSWER_BYTES:
            raise FeedError(f"{who} sent more than the limit of {MAX_ANSWER_BYTES:,} bytes")
        if time.monotonic() > deadline:
            raise requests.ReadTimeout
    if answer.length_remaining:
        raise urllib3.exceptions.IncompleteRead(size, answer.length_remaining)
    return b"".join(parts)


def _retry_after(answer: urllib3.BaseHTTPResponse) -> float:
    try:
        return urllib3.Retry(0).get_retry_after(answer) or 0.0
    except urllib3.exceptions.InvalidHeader:
        return 0.0
