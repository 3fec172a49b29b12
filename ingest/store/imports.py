"""What imports leave in the store, and taking the latest one back."""

import datetime as dt
import json
from dataclasses import dataclass
from functools import partial

import pandas as pd

from emos.core.clock import utc_now
from emos.core.errors import InputError
from emos.core.members import summarise_members
from emos.core.rows import among
from emos.core.stations import Stations
from emos.core.timeline import instants
from ingest.store import schema
from ingest.store.extremes import derive_extremes, forget_extremes
from ingest.store.records import require_known
from ingest.store.schema import IMPORT_NUMBER
from ingest.store.transaction import Transaction

STORED_IN = {
    "forecasts": schema.MEMBERS,
    "observations": schema.OBSERVATIONS,
    "prices": schema.PRICES,
    "results": schema.RESULTS,
    "predictors": schema.PREDICTORS,
    "reports": schema.REPORTS,
    "fills": schema.FILLS,
}
_SERIES_DAY = ["station", "target", "source", "date"]


@dataclass(frozen=True)
class Undone:
    """The rows taken out of each table, and those that they had replaced and which are back."""

    imported_at: dt.datetime
    files: list[str]
    removed: dict[str, int]
    restored: dict[str, int]


def summarise_runs(transaction: Transaction, changed: pd.DataFrame) -> None:
    """Members may arrive in several imports, so runs are summarised from all that is stored."""
    dates = pd.unique(instants(changed["date"]))
    members = transaction.read(
        schema.MEMBERS,
        first=dates.min(),
        last=dates.max(),
        stations=list(changed["station"].unique()),
        reduce=lambda rows: rows[rows["date"].isin(dates) & rows["source"].isin(changed["source"].unique())],
    )
    if len(members):
        transaction.upsert(schema.FORECASTS, summarise_members(members).assign(imported=True))


def undo_latest(transaction: Transaction, stations: Stations) -> Undone:
    imports = transaction.read(schema.IMPORTS).sort_values("number")
    if imports.empty:
        raise InputError("There is no import to undo. `emos remove` deletes records by source, station and date.")
    latest = imports.iloc[-1]

    def is_its(rows: pd.DataFrame) -> pd.Series:
        return rows[IMPORT_NUMBER] == latest["number"]

    days = transaction.read(
        schema.MEMBERS, [*_SERIES_DAY, IMPORT_NUMBER], reduce=lambda rows: rows[is_its(rows)].drop_duplicates()
    )
    reports = transaction.read(
        schema.REPORTS, ["station", "time", IMPORT_NUMBER], reduce=lambda rows: rows[is_its(rows)]
    )
    require_known(reports, stations)
    removed, restored = {}, {}
    for name, table in STORED_IN.items():
        uncovered = _covered_by(transaction, table, latest["number"])
        if count := transaction.delete(table, is_its):
            removed[name], restored[name] = count, len(uncovered)
            transaction.upsert(table, uncovered)
            transaction.delete(table.covered, partial(among, others=uncovered, key=table.covered.key))
    if len(days):
        transaction.delete(schema.FORECASTS, lambda rows: rows["imported"] & among(rows, days, _SERIES_DAY))
        summarise_runs(transaction, days)
    if len(reports):
        forget_extremes(transaction, reports, stations)
        derive_extremes(transaction, reports, stations, utc_now())
    transaction.delete(schema.IMPORTS, lambda rows: rows["number"] == latest["number"])
    return Undone(latest["time"].to_pydatetime(), json.loads(latest["files"]), removed, restored)


def _covered_by(transaction: Transaction, table: schema.Table, number: int) -> pd.DataFrame:
    """For each row of that import, the one directly behind it."""
    covered = transaction.read(table.covered).sort_values(IMPORT_NUMBER).drop_duplicates(list(table.key), keep="last")
    if covered.empty:
        return covered
    in_front = transaction.read(
        table, [*table.key, IMPORT_NUMBER], reduce=lambda rows: rows[rows[IMPORT_NUMBER] == number]
    )
    return covered.merge(in_front[list(table.key)])
