"""Following prices after the decisions, which no forecast may see."""

from dataclasses import replace

import pandas as pd

from emos.core.stations import Stations
from emos.evaluation.drift import price_windows, with_closing_lines, with_moves
from emos.evaluation.resolved import Resolved
from ingest.store import Store
from ingest.store.records import prices_within


def with_later_prices(
    store: Store, stations: Stations, resolved: Resolved, trades: pd.DataFrame
) -> tuple[Resolved, pd.DataFrame]:
    """The bins with their later moves, and the trades with their closing-line values."""
    decisions = pd.concat(rows[["station", "date", "decided_at"]] for rows in (resolved.bins, trades))
    prices = store.read(lambda snapshot: prices_within(snapshot, price_windows(decisions, stations)))
    return replace(resolved, bins=with_moves(resolved.bins, prices)), with_closing_lines(trades, prices, stations)
