"""Issued forecasts: kept append-only, with all that is needed to reproduce and score them."""

import datetime as dt
import io
import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np
import pandas as pd
import pyarrow.json

from emos.core.ladders import numbered
from emos.core.records import FORECAST, FORECAST_KEY, INSTANT
from emos.core.rows import among, of_target
from emos.core.targets import TMAX
from emos.core.timeline import no_instants
from emos.evaluation.paper import Advice
from emos.features.table import Features
from emos.layers.stack import Layers
from emos.model.fit import Fit
from emos.pipeline.outlook import Outlook
from ingest.store import schema
from ingest.store.snapshot import Snapshot
from ingest.store.transaction import Transaction

T = TypeVar("T", Fit, Layers)

_ISSUE_KEY = list(schema.ISSUED.key)
_OF_A_FORECAST = [name for name in schema.ISSUED.columns if name != "predictors"]
_IDS = ("fit", "layers")


def record(transaction: Transaction, outlook: Outlook) -> None:
    forecasts = outlook.forecasts.merge(outlook.bins[[*_ISSUE_KEY, "layers"]].drop_duplicates(), "left")
    inputs = outlook.features.rows(outlook.forecasts.index).flat()
    inputs = inputs.drop(columns=[*schema.ISSUED.columns, "observed_c", "observed_at"], errors="ignore")
    predictors = [
        json.dumps({name: value for name, value in row.items() if pd.notna(value)}) for row in inputs.to_dict("records")
    ]
    transaction.upsert(schema.ISSUED, forecasts.assign(predictors=predictors))
    transaction.upsert(schema.ISSUED_BINS, outlook.bins)
    for table, saved in ((schema.FITS, outlook.fits), (schema.LAYERS, outlook.layers)):
        rows = [(name, one.cutoff, one.model_dump_json()) for name, one in saved.items()]
        transaction.upsert(table, pd.DataFrame(rows, columns=list(table.columns)).astype({"cutoff": INSTANT}))


def book(transaction: Transaction, advice: Advice) -> None:
    transaction.upsert(schema.TRADES, advice.trades)
    transaction.upsert(schema.PASSES, advice.passes)


def read_trades(snapshot: Snapshot, target: str) -> pd.DataFrame:
    """Each target has a paper account of its own."""
    return snapshot.read(schema.TRADES, reduce=partial(of_target, target))


def read_advice(snapshot: Snapshot, target: str = TMAX.name, passes_from: np.datetime64 | None = None) -> Advice:
    passes = snapshot.read(schema.PASSES, first=passes_from, reduce=partial(of_target, target))
    return Advice(read_trades(snapshot, target), passes)


def issued_targets(snapshot: Snapshot) -> list[str]:
    return sorted(snapshot.read(schema.ISSUED, ["target"], reduce=pd.DataFrame.drop_duplicates)["target"].unique())


def record_run(transaction: Transaction, now: dt.datetime, problems: list[str]) -> None:
    transaction.upsert(schema.DAILY_RUNS, pd.DataFrame({"time": [now], "problems": json.dumps(problems)}))


def last_run(snapshot: Snapshot) -> tuple[dt.datetime | None, list[str]]:
    """When a run or a look last finished, and its problems."""
    times = snapshot.read(schema.DAILY_RUNS, ["time"])["time"]
    if times.empty:
        return None, []
    (problems,) = snapshot.texts(schema.DAILY_RUNS, "problems", np.array([times.argmax()]))
    return times.max().to_pydatetime(), json.loads(problems)


@dataclass(frozen=True)
class Issues:
    """Stored rows: `forecasts` with their predictors as columns, their `bins`, and each `id` and `json` they name."""

    forecasts: pd.DataFrame
    bins: pd.DataFrame
    fits: pd.DataFrame
    layers: pd.DataFrame

    def outlook(self) -> Outlook:
        # The copy joins the hundreds of columns into a few blocks.
        flat = self.forecasts.sort_values([*FORECAST_KEY, "decided_at"], ignore_index=True).copy()
        flat = flat.assign(observed_c=np.nan, observed_at=no_instants(len(flat)))
        features = Features.from_flat(flat.sort_index(axis=1))
        forecasts = flat[[*_OF_A_FORECAST, "observed_c", "observed_at"]].join(
            features.days[["disputed", "chance_of_less"]]
        )
        bins = self.bins.merge(forecasts.drop(columns="unit"), on=_ISSUE_KEY)
        fits, layers = _parsed(self.fits, Fit), _parsed(self.layers, Layers)
        return Outlook(forecasts[list(FORECAST)], features, numbered(bins, [*_ISSUE_KEY, "venue"]), fits, layers)


def read_issued(snapshot: Snapshot, *, every_issue: bool = False, date: np.datetime64 | None = None) -> Outlook:
    """Of both targets: the last forecast issued on each local day for each date or, with `every_issue`, them all."""
    return read_issues(snapshot, (lambda rows: rows) if every_issue else last_of_each_day, date, date).outlook()


def last_of_each_day(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.sort_values("decided_at", kind="stable").drop_duplicates(FORECAST_KEY, keep="last")


def read_issues(
    snapshot: Snapshot,
    pick: Callable[[pd.DataFrame], pd.DataFrame],
    first: np.datetime64 | None = None,
    last: np.datetime64 | None = None,
) -> Issues:
    """Those that `pick` keeps of the issues for the dates `first` to `last`. No other issue's text is read."""
    dates = snapshot.read(schema.ISSUED, ["date"])["date"]
    positions = dates.index[dates.between(first or dates.min(), last or dates.max())]
    rows = snapshot.read(schema.ISSUED, [one for one in _OF_A_FORECAST if one not in _IDS], first=first, last=last)
    rows = pick(rows.set_axis(positions)).sort_index()
    texts = {name: snapshot.texts(schema.ISSUED, name, rows.index.to_numpy()) for name in (*_IDS, "predictors")}
    lines = io.BytesIO("\n".join(texts.pop("predictors")).encode())
    rows = rows.reset_index(drop=True).assign(**texts).astype({"fit": str, "layers": str, "lead": int})
    predictors = pyarrow.json.read_json(lines).to_pandas() if len(rows) else pd.DataFrame()

    def of_those(bins: pd.DataFrame) -> pd.DataFrame:
        bins = bins[bins["decided_at"].isin(rows["decided_at"]) & bins["station"].isin(rows["station"].unique())]
        return bins[among(bins, rows, _ISSUE_KEY)]

    return Issues(
        pd.concat([rows, predictors], axis=1),
        snapshot.read(schema.ISSUED_BINS, first=first, last=last, reduce=of_those),
        _saved(snapshot, schema.FITS, rows["fit"]),
        _saved(snapshot, schema.LAYERS, rows["layers"]),
    )


def _saved(snapshot: Snapshot, table: schema.Table, names: pd.Series) -> pd.DataFrame:
    ids = snapshot.read(table, ["id"])["id"]
    ids = ids[ids.isin(names.unique().tolist())]
    return pd.DataFrame({"id": ids, "json": snapshot.texts(table, "json", ids.index.to_numpy())}, dtype=str)


def _parsed(saved: pd.DataFrame, kind: type[T]) -> dict[str, T]:
    return {name: kind.model_validate_json(text) for name, text in zip(saved["id"], saved["json"], strict=True)}
