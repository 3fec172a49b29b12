"""A carrier takes one request to a host and hands back the answer unread. `Http` judges it, and tries again."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Any, Protocol

import requests
from urllib3 import BaseHTTPResponse
from urllib3.exceptions import HTTPError

CONNECTIONS_PER_HOST = 32


class NoAnswerError(Exception):
    """It holds only the kind of fault, because a library's own text quotes the address with its key."""

    def __init__(self, fault: Exception, *, connected: bool) -> None:
        super().__init__(type(fault).__name__)
        self.connected = connected


@dataclass(frozen=True)
class Line:
    """How a host is reached. `environment` has the machine's proxies and certificates, as `requests` finds them."""

    connect_seconds: float
    read_seconds: float
    environment: Mapping[str, Any]


class Carrier(Protocol):
    def open(self, request: requests.PreparedRequest) -> AbstractContextManager[BaseHTTPResponse]:
        """The answer, whatever its status, or `NoAnswerError`."""


class Web:
    def __init__(self, line: Line) -> None:
        self._line = line
        self._session = requests.Session()
        for scheme in ("http://", "https://"):
            self._session.mount(scheme, requests.adapters.HTTPAdapter(pool_maxsize=CONNECTIONS_PER_HOST))

    @contextmanager
    def open(self, request: requests.PreparedRequest) -> Iterator[BaseHTTPResponse]:
        timeout = (self._line.connect_seconds, self._line.read_seconds)
        try:
            response = self._session.send(request, timeout=timeout, **self._line.environment)
        except (requests.RequestException, HTTPError) as error:
            raise NoAnswerError(error, connected=isinstance(error, requests.ReadTimeout)) from None
        with response:
            yield response.raw
            # Tells requests that the connection is clean and can be used again.
            _ = response.content
