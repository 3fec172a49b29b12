"""Issued forecasts: kept append-only, with all that is needed to reproduce and score them."""

import datetime as dt
import io
import json
from typing import TypeVar

import numpy as np
import pandas as pd
import pyarrow.json

from emos.core.ladders import numbered
from emos.core.records import FORECAST, FORECAST_KEY, INSTANT
from emos.core.timeline import in_utc
from emos.evaluation.paper import Advice
from emos.features.table import Features
from emos.layers.stack import Layers
from emos.model.fit import Fit
from emos.pipeline.outlook import Outlook
from ingest.store import schema
from ingest.store.tables import Snapshot, Transaction

T = TypeVar("T", Fit, Layers)

_ISSUE_KEY = list(schema.ISSUED.key)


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


def read_advice(snapshot: Snapshot) -> Advice:
    return Advice(snapshot.read(schema.TRADES), snapshot.read(schema.PASSES))


def record_run(transaction: Transaction, now: dt.datetime, problems: list[str]) -> None:
    transaction.upsert(schema.DAILY_RUNS, pd.DataFrame({"time": [now], "problems": json.dumps(problems)}))


def last_run(snapshot: Snapshot) -> tuple[dt.datetime | None, list[str]]:
    """When the daily job last finished, and its problems."""
    runs = snapshot.read(schema.DAILY_RUNS).sort_values("time")
    return (runs["time"].iloc[-1].to_pydatetime(), json.loads(runs["problems"].iloc[-1])) if len(runs) else (None, [])


def read_issued(snapshot: Snapshot, *, every_issue: bool = False) -> Outlook:
    """The last forecast issued on each local day for each date or, with `every_issue`, them all."""
    forecasts = snapshot.read(schema.ISSUED).sort_values([*FORECAST_KEY, "decided_at"])
    if not every_issue:
        forecasts = forecasts.drop_duplicates(FORECAST_KEY, keep="last")
    forecasts = forecasts.reset_index(drop=True).astype({"fit": str, "layers": str, "lead": int})
    lines = io.BytesIO("\n".join(forecasts.pop("predictors")).encode())
    predictors = pyarrow.json.read_json(lines).to_pandas() if len(forecasts) else pd.DataFrame()
    unobserved = {"observed_c": np.nan, "observed_at": in_utc(np.full(len(forecasts), np.datetime64("NaT", "us")))}
    flat = pd.concat([forecasts, predictors], axis=1).assign(**unobserved)
    features = Features.from_flat(flat)
    forecasts = flat.assign(**features.days[["disputed", "chance_of_less"]])
    bins = snapshot.read(schema.ISSUED_BINS).merge(forecasts[[*FORECAST, "layers"]].drop(columns="unit"), on=_ISSUE_KEY)
    fits, layers = _saved(snapshot, schema.FITS, Fit), _saved(snapshot, schema.LAYERS, Layers)
    return Outlook(forecasts[list(FORECAST)], features, numbered(bins, [*_ISSUE_KEY, "venue"]), fits, layers)


def _saved(snapshot: Snapshot, table: schema.Table, kind: type[T]) -> dict[str, T]:
    rows = snapshot.read(table)
    return {name: kind.model_validate_json(text) for name, text in zip(rows["id"], rows["json"], strict=True)}
