"""Following a cursor. A short page is not the last one, and a cursor that repeats is a fault."""

from collections.abc import Callable, Iterator
from typing import Any

from ingest.fetching.http import FeedError, Service
from ingest.fetching.jobs import Feeds

_MOST_PAGES = 100


def pages(
    feeds: Feeds,
    service: Service,
    url: str,
    query: dict[str, Any],
    parameter: str,
    cursor_of: Callable[[Any], str | None],
) -> Iterator[Any]:
    seen: list[str] = []
    while len(seen) < _MOST_PAGES:
        page = feeds.http.json(service, url, query | ({parameter: seen[-1]} if seen else {}))
        yield page
        cursor = cursor_of(page)
        if not cursor:
            return
        if cursor in seen:
            raise FeedError(f"{service.name} repeated its cursor, so it is ignoring {parameter}")
        seen.append(cursor)
    raise FeedError(f"{service.name} gave more than {_MOST_PAGES} pages, so it is ignoring the filters")
