"""A public Polymarket wallet's trades, as fills. It takes an address, never a key."""

import datetime as dt
import math
import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Literal
from urllib.parse import quote

import pandas as pd
from pydantic import Field

from emos.core.errors import InputError
from emos.core.records import FILL
from emos.trading.edges import SIDES
from emos.trading.holdings import bins_of
from ingest.markets import gamma
from ingest.markets.events import Price, Skipped
from ingest.markets.paging import pages
from ingest.markets.polymarket import DATA_API, GAMMA, Pagination, Polymarket
from ingest.store.fills import repeats
from ingest.transport.answers import Contract, ContractError, UnixSeconds
from ingest.transport.http import RefusedError
from ingest.transport.jobs import Feeds

_ADDRESS = re.compile(r"0x[0-9a-fA-F]{40}")
_ON_TEMPERATURE = re.compile(r"(highest|lowest)-temperature-in-")

# The values of `BIN`, and the side.
Tokens = dict[str, tuple[object, ...]]


class _Trade(Contract, frozen=True):
    token_id: str
    side: Literal["BUY", "SELL"]
    size: Annotated[float, Field(ge=0)]
    price: Price
    timestamp: UnixSeconds
    transaction_hash: str
    event_slug: str | None = None


class _Trades(Contract):
    data: list[_Trade]
    pagination: Pagination


@dataclass(frozen=True)
class Wallet:
    """`fills` are rows of the store's table. `left_out` counts the temperature trades that are not, by the reason."""

    fills: pd.DataFrame
    other_markets: int
    left_out: dict[str, int]


def read_wallet(feeds: Feeds, address: str, contracts: pd.DataFrame) -> Wallet:
    """`contracts` name the tokens that are known, so that only the other events are asked for.

    No fee is stated. A maker's is nothing, and a taker's is left to be charged at the venue's rate.
    """
    if not _ADDRESS.fullmatch(address):
        # What was given is not repeated, since it may be a private key.
        raise InputError("--address takes a wallet's public address: 0x and 40 hex digits. Never give a private key.")
    # Asked in this order, a taker's trade made meanwhile cannot be taken for a maker's.
    trades = _trades(feeds, address, taker_only=False)
    taken = Counter(_trades(feeds, address, taker_only=True))
    tokens = _known_tokens(contracts)
    ours = [one for one in trades if one.token_id in tokens or _ON_TEMPERATURE.match(one.event_slug or "")]
    slugs = sorted({str(one.event_slug) for one in ours if one.token_id not in tokens})
    with ThreadPoolExecutor(GAMMA.concurrency) as pool:
        events = dict(zip(slugs, pool.map(partial(_tokens_of, feeds), slugs), strict=True))

    rows, left_out = [], Counter[str]()
    for one in ours:
        listed = tokens if one.token_id in tokens else events[str(one.event_slug)]
        if isinstance(listed, str) or one.token_id not in listed:
            left_out[listed if isinstance(listed, str) else "its token is no temperature bin of its event"] += 1
            continue
        time, shares = dt.datetime.fromtimestamp(one.timestamp, dt.UTC), one.size * (1 if one.side == "BUY" else -1)
        rows.append((*listed[one.token_id], time, shares, one.price, math.nan if taken[one] > 0 else 0.0))
        taken[one] -= 1
    fills = pd.DataFrame(rows, columns=list(FILL)).astype(FILL)
    return Wallet(fills.assign(repeat=repeats(fills)), len(trades) - len(ours), dict(left_out))


def _trades(feeds: Feeds, address: str, *, taker_only: bool) -> list[_Trade]:
    """A `start` of 1 asks for the whole history."""
    query = {"user": address, "taker_only": str(taker_only).lower(), "start": 1, "limit": 1000}
    url = f"{feeds.settings.polymarket_data_url}/v2/trades"
    found = pages(feeds, DATA_API, url, query, "cursor", _Trades, lambda page: page.pagination.next_cursor)
    return [trade for page in found for trade in page.data]


def _known_tokens(contracts: pd.DataFrame) -> Tokens:
    contracts = contracts[contracts["venue"] == Polymarket.name]
    return {
        token: (*where, side)
        for side in SIDES
        for token, where in zip(contracts[f"{side}_id"], bins_of(contracts), strict=True)
    }


def _tokens_of(feeds: Feeds, slug: str) -> Tokens | str:
    """Or why the event cannot be used."""
    try:
        answer = feeds.http.json(GAMMA, f"{feeds.settings.gamma_url}/events/slug/{quote(slug, safe='')}")
    except RefusedError as error:
        if error.status != 404:
            raise
        return "Polymarket no longer lists its event"
    if not isinstance(answer, dict):
        raise ContractError("it is no event")
    if isinstance(event := gamma.parse_event(answer), Skipped):
        return event.reason
    if event.icao not in feeds.stations:
        return f"it settles on {event.icao}, which stations.yaml lacks"
    where = (Polymarket.name, event.icao, event.target.name, pd.Timestamp(event.date), event.unit)
    return {
        token: (*where, one.low, one.high, side)
        for one in event.bins
        for side, token in zip(SIDES, (one.token, one.no_token), strict=True)
    }
