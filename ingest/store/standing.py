"""The issues that stand: those that the verdicts judge, and the newest. Reading them does not slow with the years."""

import datetime as dt
import io
import json

import numpy as np
import pandas as pd

from emos.core.timeline import first_date_of
from emos.evaluation.resolved import VERDICT_LEAD
from emos.pipeline.outlook import Outlook
from ingest.store import schema
from ingest.store.cache import Cache
from ingest.store.issued import Issues, last_of_each_day, read_issues
from ingest.store.snapshot import Mark, Snapshot


def read_newest(snapshot: Snapshot, target: str, todays: dict[str, dt.date]) -> Outlook:
    """Each of these stations' last issue, for its today and the days after."""
    today = pd.Series(todays, dtype="datetime64[us]")

    def pick(rows: pd.DataFrame) -> pd.DataFrame:
        rows = rows[(rows["target"] == target) & (rows["date"] >= today.reindex(rows["station"]).to_numpy())]
        return rows[rows["decided_at"] == rows.groupby(["station", "truth"])["decided_at"].transform("max")]

    return read_issues(snapshot, pick, np.datetime64(min(todays.values(), default=dt.date.max))).outlook()


def read_judged(snapshot: Snapshot, cache: Cache, target: str, now: dt.datetime) -> Outlook:
    """The last forecast of each local day, with the bins of the verdicts' lead.

    Nothing is ever issued for a past date, so those are kept in the cache and only later dates are read.
    """
    key, open_from = f"judged issues of {target}", first_date_of(now)
    kept, first = _recall(snapshot, cache.read(key))
    issues = read_issues(snapshot, lambda rows: last_of_each_day(rows[rows["target"] == target]), first)
    judged = issues.forecasts[issues.forecasts["lead"] == VERDICT_LEAD]
    parts = vars(issues) | {
        "bins": issues.bins.merge(judged[list(schema.ISSUED.key)]),
        "layers": issues.layers[issues.layers["id"].isin(judged["layers"])],
    }
    if kept:
        parts = {name: pd.concat([kept[name], rows], ignore_index=True) for name, rows in parts.items()}
        parts |= {name: parts[name].drop_duplicates("id") for name in ("fits", "layers")}
    if first is None or first < open_from:
        past = parts | {name: parts[name][parts[name]["date"] < open_from] for name in ("forecasts", "bins")}
        past["forecasts"] = past["forecasts"].dropna(axis=1, how="all")
        about = json.dumps([str(open_from), vars(snapshot.mark(schema.ISSUED))])
        cache.write(key, {name: as_bytes(rows) for name, rows in past.items()} | {"about": about})
    return Issues(**parts).outlook()


def as_bytes(rows: pd.DataFrame) -> bytes:
    rows.reset_index(drop=True).to_feather(buffer := io.BytesIO())
    return buffer.getvalue()


def from_bytes(saved: bytes) -> pd.DataFrame:
    return pd.read_feather(io.BytesIO(saved))


def _recall(snapshot: Snapshot, saved: dict[str, bytes] | None) -> tuple[dict[str, pd.DataFrame], np.datetime64 | None]:
    """The saved parts and the first date that they lack, if they are of this store and still true."""
    if saved:
        first, mark = json.loads(saved.pop("about"))
        added = snapshot.added_since(schema.ISSUED, Mark(**mark), ["date"])
        if added is not None and (added["date"] >= np.datetime64(first)).all():
            return {name: from_bytes(part) for name, part in saved.items()}, np.datetime64(first)
    return {}, None
