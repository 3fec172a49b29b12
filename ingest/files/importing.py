"""Putting parsed files into the store: all of them, or none."""

import json
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from emos.core.clock import utc_now
from emos.core.errors import InputError
from emos.core.ladders import bin_label, first_overlap
from emos.core.records import BIN
from emos.core.stations import Stations
from emos.core.targets import TMAX, TMIN
from emos.core.timeline import instants
from emos.core.truths import TRUTH_COUNTED
from ingest.files.tables import Parsed
from ingest.store import Store, Transaction, Written, schema
from ingest.store.extremes import derive_extremes, forget_extremes
from ingest.store.fills import refuse_twins
from ingest.store.imports import STORED_IN, summarise_runs

# One temperature may be given once in °F and once in tenths of a °C.
_ROUNDING_C = 0.06


def import_tables(store: Store, files: Sequence[Parsed], stations: Stations) -> dict[str, Written]:
    by_table = {
        table: pd.concat([file.rows for file in files if file.table == table], ignore_index=True)
        for table in dict.fromkeys(file.table for file in files)
    }
    for table, rows in by_table.items():
        _refuse_contradictions(STORED_IN[table], rows)
    names = json.dumps([str(name) for rows in by_table.values() for name in rows["file"].unique()])
    now = utc_now()

    def write(transaction: Transaction) -> dict[str, Written]:
        number = int(np.max(transaction.read(schema.IMPORTS)["number"].to_numpy(), initial=0)) + 1
        written = {}
        for table, rows in by_table.items():
            if table == "prices" and len(rows):
                _refuse_overlaps(transaction, rows)
            if table == "observations" and len(rows):
                _refuse_lows_above_highs(transaction, rows)
            corrections = _fetched_days_corrected(transaction, rows) if table == "observations" else 0
            done = transaction.upsert(STORED_IN[table], rows.assign(**{schema.IMPORT_NUMBER: np.int32(number)}))
            if table == "forecasts" and (done.added or done.replaced):
                summarise_runs(transaction, rows)
            if table == "fills" and done.added:
                refuse_twins(transaction)
            if table == "reports" and (done.added or done.replaced):
                forget_extremes(transaction, rows, stations)
                derive_extremes(transaction, rows, stations, now)
            written[table] = replace(done, added=done.added - corrections, replaced=done.replaced + corrections)
        if any(done.added or done.replaced for done in written.values()):
            entry = {"time": [now], "number": number, "files": names}
            transaction.upsert(schema.IMPORTS, pd.DataFrame(entry))
        return written

    return store.write("Import", write)


def _fetched_days_corrected(transaction: Transaction, observations: pd.DataFrame) -> int:
    """These are stored beside the fetched values, but stand in their place from now on."""
    key = list(schema.OBSERVATIONS.key)
    stored = transaction.read(schema.OBSERVATIONS, key)
    fetched = stored.assign(basis=stored["basis"].map({counts: truth.name for counts, truth in TRUTH_COUNTED.items()}))
    given, fetched, stored = (pd.MultiIndex.from_frame(rows[key]) for rows in (observations, fetched.dropna(), stored))
    return int((given.unique().isin(fetched) & ~given.unique().isin(stored)).sum())


def _refuse_contradictions(table: schema.Table, rows: pd.DataFrame) -> None:
    key, given = list(table.key), [name for name in table.columns if name in rows]
    versions = rows[rows.duplicated(key, keep=False)].round({"value_c": 9}).drop_duplicates(given)
    clashing = versions[versions.duplicated(key, keep=False)].sort_values(key, kind="stable")
    if len(clashing):
        first, second = clashing.iloc[0], clashing.iloc[1]
        hint = " If they are members of an ensemble, add a member column." if table is schema.MEMBERS else ""
        when = f"on {first['date']:%Y-%m-%d}" if "date" in first else f"at {first['time']:%Y-%m-%d %H:%M} UTC"
        raise InputError(
            f"{_origin(second)}: it gives another value than {_origin(first)} for {first['station']} "
            f"{when}. Keep one.{hint}"
        )


def _refuse_lows_above_highs(transaction: Transaction, observations: pd.DataFrame) -> None:
    """A day's two values may come in different rows, files or imports."""
    key, dates = list(schema.OBSERVATIONS.key), instants(observations["date"])
    stored = transaction.read(schema.OBSERVATIONS, [*key, "value_c"], first=dates.min(), last=dates.max())
    standing = pd.concat([observations[[*key, "value_c", "file", "row"]], stored]).drop_duplicates(key)
    day = [name for name in key if name != "target"]
    highs, lows = (standing[standing["target"] == one.name].set_index(day) for one in (TMAX, TMIN))
    highs, lows = highs.align(lows, join="inner", axis=0)
    wrong = (lows["value_c"] > highs["value_c"] + _ROUNDING_C) & (lows["row"].notna() | highs["row"].notna())
    if wrong.any():
        low, high = lows[wrong].reset_index().iloc[0], highs[wrong].iloc[0]
        raise InputError(
            f"The low of {low['station']} on {low['date']:%Y-%m-%d} ({_origin(low)}) is above its high "
            f"({_origin(high)}). Check which is which, or give both in one row."
        )


def _refuse_overlaps(transaction: Transaction, prices: pd.DataFrame) -> None:
    dates = instants(prices["date"])
    stored = transaction.read(
        schema.PRICES,
        list(BIN),
        first=dates.min(),
        last=dates.max(),
        stations=list(prices["station"].unique()),
        reduce=pd.DataFrame.drop_duplicates,
    )
    if overlap := first_overlap(
        pd.concat(
            [
                prices[[*BIN, "file", "row"]]
                .drop_duplicates(list(BIN))
                .astype({"venue": str, "station": str, "target": str, "unit": str}),
                stored,
            ]
        )
    ):
        other, ours = sorted(overlap, key=lambda one: np.nan_to_num(one["row"], nan=-1))
        labels = [bin_label(one["low"], one["high"], one["unit"]) for one in (ours, other)]
        fault = "overlaps" if ours["unit"] == other["unit"] else "is in another unit than"
        raise InputError(
            f"{_origin(ours)}: the bin {labels[0]} {fault} {labels[1]} ({_origin(other)}) in the ladder of "
            f"{ours['station']} on {ours['date']:%Y-%m-%d}. Bins include both their ends."
            + " `emos import --undo` or `emos remove` takes a wrong ladder back."
            * pd.isna(other["row"])
        )


def _origin(row: pd.Series) -> str:
    return "already in the store" if pd.isna(row["row"]) else f"{row['file']}, row {row['row']:.0f}"
