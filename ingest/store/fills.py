"""The user's own trades."""

import numpy as np
import pandas as pd

from emos.core.errors import InputError
from emos.core.ladders import bin_label
from emos.core.records import BIN, FILL
from emos.core.rows import among
from emos.core.timeline import DAY, instants, is_public
from ingest.store import schema
from ingest.store.snapshot import Snapshot

# A time that was typed, or taken from a ticket, can be this far from the venue's.
_SAME_TRADE_WITHIN = 1 * DAY


def read_fills(snapshot: Snapshot, now: np.datetime64) -> pd.DataFrame:
    """Those made by `now`."""
    return snapshot.read(schema.FILLS, list(FILL), reduce=lambda rows: rows[is_public(instants(rows["time"]), now)])


def repeats(fills: pd.DataFrame) -> pd.Series:
    """Numbers the fills that are alike, from 0. They go by their fees, so that their order does not matter."""
    alike = [name for name in schema.FILLS.key if name != "repeat"]
    return fills.sort_values("fee", kind="stable").groupby(alike, observed=True).cumcount().sort_index()


def refuse_twins(snapshot: Snapshot) -> None:
    """A file and a wallet may give one trade with other times, or in other pieces, and it would then count twice.

    Call it after the upsert. A wallet's fills have no import number, and one that a file gave too may lie in `covered`.
    """
    fills, covered = snapshot.read(schema.FILLS), snapshot.read(schema.FILLS.covered)
    fills = fills.assign(bought=fills["shares"] > 0)
    from_wallet = fills[schema.IMPORT_NUMBER] == 0
    in_both = among(fills, covered[covered[schema.IMPORT_NUMBER] == 0], schema.FILLS.key)
    pairs = fills[~from_wallet & ~in_both].merge(
        fills[from_wallet], on=[*BIN, "side", "bought"], suffixes=("", "_in_wallet")
    )
    twins = pairs[(pairs["time"] - pairs["time_in_wallet"]).abs() <= _SAME_TRADE_WITHIN]
    if len(twins):
        twin = twins.iloc[0]
        raise InputError(
            f"Nothing was stored, since one trade might count twice. A file has {abs(twin['shares']):g} {twin['side']} "
            f"on {twin['station']} {bin_label(twin['low'], twin['high'], twin['unit'])} of {twin['date']:%Y-%m-%d} at "
            f"{twin['time']:%Y-%m-%d %H:%M:%S} UTC, and your wallet has {abs(twin['shares_in_wallet']):g} at "
            f"{twin['time_in_wallet']:%Y-%m-%d %H:%M:%S}. Take that bin's trades from the wallet alone, with "
            "`emos positions --address`. `emos import --undo` or `emos remove --source fills` takes back a file's."
        )
