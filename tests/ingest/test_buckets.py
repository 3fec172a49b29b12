"""What boto3 carries is held to the same rules as every other answer."""

import gzip
import subprocess
import sys

import pytest

from ingest.forecasts.noaa import SERVICE
from ingest.settings import Settings
from ingest.transport import http
from ingest.transport.buckets import Bucket
from ingest.transport.carriers import Line
from ingest.transport.http import FeedError, Http, RefusedError
from tests.support.feeds.server import Answer
from tests.support.fetching import fetch, free_port

RIGHT = Answer(b"right")


def ask(servers, *answers, path="gfs/key", **options):
    for answer in answers[:-1]:
        servers.fail("/", answer, times=1)
    servers.fail("/", answers[-1])
    return Http(Settings(**servers.settings, timeout_seconds=0.5)).content(SERVICE, servers.url(path), **options)


def in_a_new_process(code):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("path", ["gfs/key", "gfs/~me/two%20words/mirror/gfs.t00z.f003"])
def test_boto3_asks_a_mirror_unsigned_under_any_prefix(servers, path):
    assert ask(servers, Answer(b"part", 206), path=path, byte_range=(5, 8)) == b"part"
    (request,) = servers.log
    assert (request.text.strip(), request.headers["Range"]) == (f"/{path}", "bytes=5-8")
    assert request.headers["User-Agent"].startswith("Boto3/")
    assert "Authorization" not in request.headers


def test_a_mirrors_password_is_sent(servers):
    servers.fail("/", RIGHT)
    Http(Settings()).content(SERVICE, servers.url("gfs/key").replace("://", "://me:pw@"))
    assert servers.log[0].headers["Authorization"] == "Basic bWU6cHc="


@pytest.mark.parametrize(
    ("setting", "name"),
    [("gfs_url", "noaa-gfs-bdp-pds"), ("gefs_url", "noaa-gefs-pds"), ("nbm_url", "noaa-nbm-grib2-pds")],
)
def test_the_default_addresses_are_noaas_buckets(setting, name):
    root = Settings.model_fields[setting].default
    bucket = Bucket(root, Line(1, 1, {"proxies": {}, "verify": True}))
    # This spells the address and sends nothing.
    spelled = bucket.client.generate_presigned_url("get_object", {"Bucket": bucket.name, "Key": "a/b.idx"})
    assert (bucket.name, spelled) == (name, f"{root}/a/b.idx")


@pytest.mark.parametrize(
    "fault",
    [Answer(b"<Error><Code>SlowDown</Code></Error>", 503), Answer(b"late", stall=1), Answer(b"half", cut_off=True)],
)
def test_a_passing_fault_is_retried(servers, fault):
    assert ask(servers, fault, RIGHT) == b"right"
    assert len(servers.log) == 2


@pytest.mark.parametrize(
    ("answer", "error", "words", "requests"),
    [
        (Answer(b"InternalError", 500), FeedError, "answered 500: InternalError", 4),
        (Answer(b"NoSuchKey", 404), RefusedError, "answered 404: NoSuchKey", 1),
        (Answer(b"<Error><Code>PermanentRedirect</Code></Error>", 301), RefusedError, "answered 301", 1),
        (RIGHT, FeedError, "ignored a byte range", 1),
        (Answer(bytes(2_000), 206), FeedError, "more than the limit", 1),
        (Answer(gzip.compress(bytes(2_000)), 403, {"Content-Encoding": "gzip"}), FeedError, "more than the limit", 1),
    ],
)
def test_boto3_adds_no_request_and_lifts_no_limit(servers, monkeypatch, answer, error, words, requests):
    monkeypatch.setattr(http, "MAX_ANSWER_BYTES", 1_000)
    with pytest.raises(error, match=words):
        ask(servers, answer, byte_range=(0, 9))
    assert len(servers.log) == requests


def test_an_unreachable_bucket_is_named():
    with pytest.raises(FeedError, match=r"NOAA \(127.0.0.1:\d+\) cannot be reached"):
        Http(Settings(retry_wait_seconds=0)).content(SERVICE, f"http://127.0.0.1:{free_port()}/key")


def test_the_aws_settings_of_the_users_store_are_not_read(servers, monkeypatch, tmp_path):
    (tmp_path / "config").write_text("not a file that boto3 can parse")
    theirs = {
        "AWS_PROFILE": "absent",
        "AWS_CONFIG_FILE": str(tmp_path / "config"),
        "AWS_SHARED_CREDENTIALS_FILE": str(tmp_path / "config"),
        "AWS_ENDPOINT_URL": servers.url("store"),
        "AWS_EC2_METADATA_SERVICE_ENDPOINT": servers.url("metadata/"),
        "AWS_EC2_METADATA_DISABLED": "false",
        "AWS_DEFAULTS_MODE": "auto",
        "AWS_USE_FIPS_ENDPOINT": "true",
    }
    for name, value in theirs.items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    servers.fail("/", RIGHT)
    in_a_new_process(
        "from ingest.settings import Settings; from ingest.transport.http import Http, Service;"
        f"Http(Settings()).content(Service('NOAA', 1, in_buckets=True), {servers.url('gfs/key')!r})"
    )
    assert [request.feed for request in servers.log] == ["gfs"]


def test_a_daily_run_that_needs_no_grib_loads_neither_library(servers, data):
    servers.fixed_now = None
    servers.configure(data, sources=["gfs"])
    fetch(servers, data, "2026-06-01", sources=["gfs"])
    servers.log.clear()
    said = in_a_new_process(
        "import atexit, sys; from flows.cli import main;"
        "atexit.register(lambda: print('loaded', {'boto3', 'botocore', 'ecmwf.opendata'} & set(sys.modules)));"
        "main(['run', '--station', 'EGLC'])"
    )
    assert servers.asked("dynamical")
    assert "loaded set()" in said
