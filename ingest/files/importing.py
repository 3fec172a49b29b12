"""Putting parsed files into the store: all of them, or none."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from emos.errors import InputError
from emos.markets.ladders import bin_label, first_overlap
from emos.records import BIN, summarise_members
from emos.timeline import instants
from ingest.files.tables import Parsed
from ingest.store import Store, Transaction, Written, schema

_STORED_IN = {
    "forecasts": schema.MEMBERS,
    "observations": schema.OBSERVATIONS,
    "prices": schema.PRICES,
    "results": schema.RESULTS,
}


@dataclass(frozen=True)
class Imported:
    table: str
    written: Written
    without_value: int


def import_tables(store: Store, files: Sequence[Parsed]) -> list[Imported]:
    by_table = {
        table: pd.concat([file.rows for file in files if file.table == table], ignore_index=True)
        for table in dict.fromkeys(file.table for file in files)
    }
    for table, rows in by_table.items():
        _refuse_contradictions(_STORED_IN[table], rows)

    def write(transaction: Transaction) -> list[Imported]:
        imported = []
        for table, rows in by_table.items():
            if table == "prices" and len(rows):
                _refuse_overlaps(transaction, rows)
            written = transaction.upsert(_STORED_IN[table], rows)
            if table == "forecasts" and (written.added or written.replaced):
                _summarise(transaction, rows)
            imported.append(Imported(table, written, sum(f.without_value for f in files if f.table == table)))
        return imported

    return store.write("Import", write)


def _refuse_contradictions(table: schema.Table, rows: pd.DataFrame) -> None:
    key = list(table.key)
    versions = rows[rows.duplicated(key, keep=False)].round({"tmax_c": 9}).drop_duplicates(list(table.columns))
    clashing = versions[versions.duplicated(key, keep=False)].sort_values(key, kind="stable")
    if len(clashing):
        first, second = clashing.iloc[0], clashing.iloc[1]
        hint = " If they are members of an ensemble, add a member column." if table is schema.MEMBERS else ""
        raise InputError(
            f"{_origin(second)}: it gives another value than {_origin(first)} for {first['station']} "
            f"on {first['date']:%Y-%m-%d}. Keep one.{hint}"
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
                .astype({"venue": str, "station": str, "unit": str}),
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
        )


def _summarise(transaction: Transaction, changed: pd.DataFrame) -> None:
    """Members may arrive in several imports, so runs are summarised from all that is stored."""
    dates = pd.unique(instants(changed["date"]))
    members = transaction.read(
        schema.MEMBERS,
        first=dates.min(),
        last=dates.max(),
        stations=list(changed["station"].unique()),
        reduce=lambda rows: rows[rows["date"].isin(dates) & rows["source"].isin(changed["source"].unique())],
    )
    transaction.upsert(schema.FORECASTS, summarise_members(members).assign(imported=True))


def _origin(row: pd.Series) -> str:
    return "already in the store" if pd.isna(row["row"]) else f"{row['file']}, row {row['row']:.0f}"
