"""Following a cursor. A short page is not the last one, and a cursor that repeats is a fault."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from ingest.transport.answers import Contract
from ingest.transport.http import FeedError, Service
from ingest.transport.jobs import Feeds

Page = TypeVar("Page", bound=Contract)

_MOST_PAGES = 100


def pages(
    feeds: Feeds,
    service: Service,
    url: str,
    query: dict[str, Any],
    parameter: str,
    contract: type[Page],
    cursor_of: Callable[[Page], str | None],
) -> Iterator[Page]:
    seen: list[str] = []
    while len(seen) < _MOST_PAGES:
        page = contract.of(feeds.http.json(service, url, query | ({parameter: seen[-1]} if seen else {})))
        yield page
        cursor = cursor_of(page)
        if not cursor:
            return
        if cursor in seen:
            raise FeedError(f"{service.name} repeated its cursor, so it is ignoring {parameter}")
        seen.append(cursor)
    raise FeedError(f"{service.name} gave more than {_MOST_PAGES} pages, so it is ignoring the filters")
