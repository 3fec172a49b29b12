import gzip
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from ingest.settings import Settings
from ingest.transport import http
from ingest.transport.http import FeedError, Http, QuotaError, RefusedError, Service
from tests.support.feeds.server import Answer

SERVICE = Service("Feed", concurrency=2, throttled_text=b"Too many requests", quota_texts=(b"daily",))
RIGHT = Answer({"right": True})


def ask(servers, *answers, service=SERVICE, settings=None, **options):
    for answer in answers:
        servers.fail("gamma", answer, times=1)
    servers.fail("gamma", answers[-1])
    client = Http(Settings(**servers.settings | (settings or {})))
    return client.json(service, servers.url("gamma/x"), {"apikey": "s3cret"}, **options)


@pytest.mark.parametrize(
    "fault",
    [
        Answer(b"", 429),
        Answer(b"SlowDown", 503),
        Answer(b"Too many requests from your IP address, slow down."),
        Answer({"right": False}, stall=2),
        Answer(b'{"right": false, "padding": 1}', cut_off=True),
    ],
)
def test_a_passing_fault_is_retried(servers, fault):
    assert ask(servers, fault, fault, RIGHT, settings={"timeout_seconds": 0.5}) == {"right": True}
    assert len(servers.log) == 3


@pytest.mark.parametrize(
    ("answer", "error", "requests"),
    [
        (Answer(b"busy", 503), FeedError, 13),
        (Answer(b"broken", 500), FeedError, 4),
        (Answer(b"", 429), QuotaError, 13),
        (Answer(b"Daily limit exceeded", 429), QuotaError, 1),
        (Answer(b"", 429, {"Retry-After": "3600"}), QuotaError, 1),
        (Answer(b"no", 404), RefusedError, 1),
        (Answer(b"bad key s3cret", 401), RefusedError, 1),
        (Answer(b"Unexpected error while streaming data"), FeedError, 1),
    ],
)
def test_retries_are_bounded_and_no_message_holds_the_key(servers, answer, error, requests):
    with pytest.raises(error) as raised:
        ask(servers, answer, settings={"open_meteo_key": "s3cret"})
    assert len(servers.log) == requests
    assert "s3cret" not in str(raised.getrepr(style="value"))


def test_an_unreachable_host_is_named_without_its_address_line():
    with pytest.raises(FeedError, match=r"Feed \(127.0.0.1:9\) cannot be reached") as raised:
        Http(Settings(retry_wait_seconds=0)).json(SERVICE, "http://127.0.0.1:9/x", {"apikey": "s3cret"})
    assert "s3cret" not in str(raised.value)


def test_a_blocked_region_is_not_mistaken_for_no_markets(servers):
    with pytest.raises(FeedError, match="blocked in your region"):
        ask(servers, Answer(b"", 451))


def test_retry_after_and_rate_limits_are_waited_out(servers):
    started = time.monotonic()
    ask(servers, Answer(b"", 429, {"Retry-After": "1"}), RIGHT)
    assert time.monotonic() - started >= 1

    client, service = Http(Settings()), Service("Slow", 1, windows=((2, 0.5), (5, 3600)))
    started = time.monotonic()
    for _ in range(5):
        client.json(service, servers.url("gamma/x"))
    assert time.monotonic() - started >= 1
    with pytest.raises(QuotaError):
        client.json(service, servers.url("gamma/x"))


@pytest.mark.parametrize(("status", "retry_after"), [(503, 1), (429, 1), (503, None)])
def test_a_busy_spell_is_waited_out_and_the_user_is_told(servers, status, retry_after):
    busy = Answer(b"busy", status, {"Retry-After": retry_after} if retry_after else {})
    servers.fail("gamma", busy, times=2 if retry_after else 9)
    servers.fail("gamma", RIGHT)
    told = []
    client = Http(Settings(**servers.settings | {"retries": 1}), told.append)
    assert client.json(SERVICE, servers.url("gamma/x")) == {"right": True}
    assert len(told) == 1
    assert "Feed is busy. Waiting" in told[0]


def test_requests_share_one_allowance_and_a_host_that_stays_busy_is_given_up(servers):
    servers.fail("gamma", Answer(b"busy", 503, {"Retry-After": 1}))
    client, started = Http(Settings(**servers.settings | {"busy_wait_seconds": 2.8})), time.monotonic()
    with ThreadPoolExecutor(4) as pool:
        asked = [pool.submit(client.json, SERVICE, servers.url("gamma/x")) for _ in range(50)]
    assert all("503" in str(one.exception()) for one in asked)
    assert 2 <= time.monotonic() - started < 6
    assert len(servers.log) <= 2 * 3


def test_an_answer_that_unpacks_without_end_is_refused(servers):
    bomb = gzip.compress(bytes(10_000_000)) * (http.MAX_ANSWER_BYTES // 10_000_000 + 1)
    with pytest.raises(FeedError, match="more than the limit"):
        ask(servers, Answer(bomb, headers={"Content-Encoding": "gzip"}))


def test_a_whole_file_is_not_taken_for_a_range(servers):
    with pytest.raises(FeedError, match="ignored a byte range"):
        ask(servers, RIGHT, byte_range=(0, 9))
