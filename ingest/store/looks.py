"""What each run found and left undone, from which the next one learns how much there is to do."""

import datetime as dt
import zlib
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from emos.core.ladders import EVENT_KEY
from emos.core.records import BIN
from emos.core.timeline import first_date_of, instant, instants, is_public
from ingest.store import schema
from ingest.store.snapshot import Snapshot
from ingest.store.transaction import Transaction


def record(transaction: Transaction, rows: pd.DataFrame) -> None:
    transaction.upsert(schema.LOOKS, rows)


def latest_today(snapshot: Snapshot, asked: str, codes: Collection[str], now: dt.datetime) -> pd.DataFrame:
    """By station, the last row of this UTC day."""
    rows = snapshot.read(schema.LOOKS, first=np.datetime64(now.date()), stations=codes)
    rows = rows[rows["asked"] == asked].sort_values("time")
    return rows.drop_duplicates("station", keep="last").set_index("station")


def fetched_counts(snapshot: Snapshot, codes: Sequence[str], since: dt.date) -> pd.Series:
    """By station, the entries in the ledger. Within a day the count falls only if something is removed."""
    counts = snapshot.read(
        schema.FETCHED,
        ["station"],
        first=np.datetime64(since),
        reduce=lambda rows: rows.groupby("station", as_index=False).size(),
    )
    return counts.groupby("station")["size"].sum().reindex(codes, fill_value=0)


def priced_ladders(snapshot: Snapshot, venues: Collection[str], now: dt.datetime) -> pd.DataFrame:
    """The events from yesterday on whose every bin has had a price, and when each was last `quoted_at`."""
    prices = snapshot.read(schema.PRICES, [*BIN, "time", "price"], first=first_date_of(now))
    prices = prices[prices["venue"].isin(venues) & is_public(instants(prices["time"]), instant(now))]
    bins = prices.groupby(list(BIN)).agg(prices=("price", "count"), time=("time", "max"))
    events = bins.groupby(EVENT_KEY).agg(least=("prices", "min"), quoted_at=("time", "max")).reset_index()
    return events[events.pop("least") > 0]


def inputs(snapshot: Snapshot, ladders: pd.DataFrame, codes: Sequence[str], now: dt.datetime) -> pd.Series:
    """By station, a checksum of its ladders and of each source's newest run."""
    runs = snapshot.read(schema.FORECASTS, ["station", "source", "init_time", "available_at"], first=first_date_of(now))
    runs = runs[is_public(instants(runs["available_at"]), instant(now))]
    began = runs["init_time"].fillna(runs["available_at"])
    newest = began.groupby([runs["station"], runs["source"]]).max().reset_index()
    lines: dict[str, list[str]] = {}
    for row in (*newest.to_dict("records"), *ladders[EVENT_KEY].to_dict("records")):
        lines.setdefault(row["station"], []).extend(map(str, row.values()))
    return pd.Series({icao: zlib.crc32(" ".join(lines.get(icao, [])).encode()) for icao in codes})
