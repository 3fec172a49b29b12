"""Following prices after the decisions, which no forecast may see."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd

from emos.core.ladders import EVENT_KEY
from emos.core.rows import among
from emos.core.stations import Stations
from emos.core.timeline import instants, period_start
from emos.evaluation.drift import MOVES, price_windows, with_closing_lines, with_moves
from emos.evaluation.resolved import Resolved
from ingest.store import Snapshot, Store, schema
from ingest.store.records import prices_within
from ingest.store.snapshot import Mark
from ingest.store.standing import as_bytes, from_bytes

# For bins and for trades: all that is needed beside the prices, and what follows.
_FROM = {
    "bins": [*EVENT_KEY, "low", "high", "decided_at", "p_raw"],
    "trades": [*EVENT_KEY, "low", "high", "side", "cost"],
}
_PERIOD_DAYS = 56
_FOLLOWS = {"bins": MOVES, "trades": ["closing_line_value"]}


def with_later_prices(
    store: Store, stations: Stations, resolved: Resolved, trades: pd.DataFrame
) -> tuple[Resolved, pd.DataFrame]:
    """The bins with their later moves, and the trades with their closing-line values."""
    followed = store.read(lambda snapshot: _followed(snapshot, stations, resolved.bins, trades))
    return replace(resolved, bins=followed["bins"]), followed["trades"]


def with_kept_later_prices(
    store: Store, stations: Stations, resolved: Resolved, trades: pd.DataFrame, target: str
) -> tuple[Resolved, pd.DataFrame]:
    """`with_later_prices`, worked out only for the events that are new, or have new prices, since the last time."""
    key = f"later prices of {target} in {[(icao, station.timezone) for icao, station in stations.items()]}"
    asked = {"bins": resolved.bins, "trades": trades}

    def update(snapshot: Snapshot) -> dict[str, pd.DataFrame]:
        known = _still_true(snapshot, store.cache.read(key))
        lacking = {name: _lacking(rows, known.get(name), _FROM[name]) for name, rows in asked.items()}
        parts = [_followed(snapshot, stations, **part) for part in _by_period(lacking)]
        for name in asked:
            both = pd.concat([known.get(name), *(part[name][_FROM[name] + _FOLLOWS[name]] for part in parts)])
            known[name] = both.drop_duplicates(_FROM[name], keep="last")
        mark = json.dumps(vars(snapshot.mark(schema.PRICES)))
        store.cache.write(key, {name: as_bytes(rows) for name, rows in known.items()} | {"mark": mark})
        return known

    known = store.read(update)
    bins, trades = (rows.merge(known[name], "left", _FROM[name]).set_axis(rows.index) for name, rows in asked.items())
    return replace(resolved, bins=bins), trades


def _followed(
    snapshot: Snapshot, stations: Stations, bins: pd.DataFrame, trades: pd.DataFrame
) -> dict[str, pd.DataFrame]:
    decisions = pd.concat(rows[["station", "target", "date", "decided_at"]] for rows in (bins, trades))
    prices = prices_within(snapshot, price_windows(decisions, stations))
    return {"bins": with_moves(bins, prices), "trades": with_closing_lines(trades, prices, stations)}


def _by_period(tables: dict[str, pd.DataFrame]) -> list[dict[str, pd.DataFrame]]:
    """At least one part, each of so few dates that their hourly prices fit in memory."""
    starts = {name: period_start(instants(rows["date"]), _PERIOD_DAYS) for name, rows in tables.items()}
    periods = np.unique(np.concatenate(list(starts.values())))
    return [{name: rows[starts[name] == start] for name, rows in tables.items()} for start in periods] or [tables]


def _still_true(snapshot: Snapshot, saved: dict[str, bytes] | None) -> dict[str, pd.DataFrame]:
    if not saved:
        return {}
    added = snapshot.added_since(schema.PRICES, Mark(**json.loads(saved.pop("mark"))), EVENT_KEY)
    if added is None:
        return {}
    tables = {name: from_bytes(part) for name, part in saved.items()}
    return {name: rows[~among(rows, added, EVENT_KEY)] for name, rows in tables.items()}


def _lacking(rows: pd.DataFrame, known: pd.DataFrame | None, key: list[str]) -> pd.DataFrame:
    """The whole of each event that has a row which is not known."""
    return rows if known is None else rows[among(rows, rows[~among(rows, known, key)], EVENT_KEY)]
