"""Public S3 buckets, and mirrors of them, through unsigned boto3."""

import functools
import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any
from urllib.parse import unquote, urlsplit

import boto3
import botocore.session
import requests
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ReadTimeoutError
from botocore.httpsession import URLLib3Session
from urllib3 import BaseHTTPResponse

from ingest.transport.carriers import CONNECTIONS_PER_HOST, Line, NoAnswerError

_ON_AMAZON = re.compile(r"(?P<bucket>[a-z0-9-]{3,63})\.(?P<service>s3(\.[a-z0-9-]+)?\.amazonaws\.com)")
# boto3 must be given a bucket, and a mirror's address need have none. This name is taken out before sending.
_MIRROR = "mirror"
# A session is not safe between threads. Its clients are.
_session_lock = threading.Lock()


class _NoObjectError(Exception):
    def __init__(self, answer: BaseHTTPResponse) -> None:
        self.answer = answer


class Bucket:
    """The carrier for the host of `url`. An object's key is the whole path of its address."""

    def __init__(self, url: str, line: Line) -> None:
        address = urlsplit(url)
        host = address.netloc.rpartition("@")[2]
        if found := _ON_AMAZON.fullmatch(host):
            self.name, self.client = found["bucket"], _client(f"{address.scheme}://{found['service']}", "virtual")
        else:
            self.name, self.client = _MIRROR, _client(f"{address.scheme}://{host}", "path")
        self._is_mirror = not found
        # A mirror's own password, if its address has one.
        self._login = {
            name: value
            for name, value in requests.Request("GET", url).prepare().headers.items()
            if name == "Authorization"
        }
        proxy = requests.utils.select_proxy(url, line.environment["proxies"])
        self._connections = URLLib3Session(
            verify=line.environment["verify"],
            proxies={address.scheme: proxy} if proxy else None,
            timeout=(line.connect_seconds, line.read_seconds),
            max_pool_connections=CONNECTIONS_PER_HOST,
        )
        self.client.meta.events.register("before-send.s3.GetObject", self._send)
        self.client.meta.events.register("after-call.s3.GetObject", _keep_answer)

    @contextmanager
    def open(self, request: requests.PreparedRequest) -> Iterator[BaseHTTPResponse]:
        key = unquote(request.path_url.removeprefix("/"))
        part = {"Range": request.headers["Range"]} if "Range" in request.headers else {}
        try:
            answer = self.client.get_object(Bucket=self.name, Key=key, **part)["Answer"]
        except _NoObjectError as refusal:
            answer = refusal.answer
        except BotoCoreError as error:
            raise NoAnswerError(error, connected=isinstance(error, ReadTimeoutError)) from None
        try:
            yield answer
        finally:
            answer.close()
            answer.release_conn()

    def _send(self, request: Any, **_: Any) -> Any:
        """Left to itself, boto3 reads a refusal of any size, and after a redirect asks for the bucket's region."""
        if self._is_mirror:
            request.url = request.url.replace(
                f"{self.client.meta.endpoint_url}/{_MIRROR}", self.client.meta.endpoint_url, 1
            )
            request.headers.update(self._login)
        response = self._connections.send(request)
        if response.status_code >= 300:
            raise _NoObjectError(response.raw)
        return response


def _keep_answer(http_response: Any, parsed: dict[str, Any], **_: Any) -> None:
    """boto3's own `Body` waits for as many bytes as were asked for, so an answer that trickles would never end."""
    parsed["Answer"] = http_response.raw


def _client(endpoint: str, addressing_style: str) -> Any:
    config = Config(
        signature_version=botocore.UNSIGNED,
        # An unsigned request makes no use of the region. With one given, none is looked for.
        region_name="us-east-1",
        s3={"addressing_style": addressing_style},
        retries={"total_max_attempts": 1},
        response_checksum_validation="when_required",
        user_agent_extra=f"emos/{version('emos')}",
    )
    with _session_lock:
        return _session().client("s3", endpoint_url=endpoint, config=config)


@functools.cache
def _session() -> Any:
    """It reads none of the user's AWS variables and files, which are meant for an s3:// store."""
    defaults = {name: default for name, (_, _, default, _) in botocore.session.Session.SESSION_VARIABLES.items()}
    defaults |= {"config_file": os.devnull, "credentials_file": os.devnull}
    # Each is (its name in a file, its variable, its default, its conversion).
    fixed = {name: (None, None, default, None) for name, default in defaults.items()}
    return boto3.Session(botocore_session=botocore.session.Session(fixed))
