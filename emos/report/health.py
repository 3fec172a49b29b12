"""How fresh and how whole the records are, and whether our observations match what was paid."""

import datetime as dt
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from emos.core.ladders import bin_label
from emos.core.quotes import listed_events
from emos.core.records import Records
from emos.core.settlement.observed import with_observed
from emos.core.stations import Stations
from emos.core.timeline import OBSERVATION_DELAY, RESULT_DELAY
from emos.core.units import whole_degrees

STALE_RUN = dt.timedelta(hours=48)
STALE_OBSERVATION = dt.timedelta(days=3)


def settlements(records: Records, stations: Stations) -> pd.DataFrame:
    """Each paid bin beside our observed maximum. They are separate facts, and can differ."""
    paid = with_observed(
        records.results.merge(listed_events(records.results, stations)), records.observations, stations
    )
    paid = paid.assign(observed=whole_degrees(paid["observed_c"], paid["unit"])).dropna(subset="observed")
    known_at = paid["observed_at"] + (RESULT_DELAY - OBSERVATION_DELAY)
    return paid.assign(agrees=paid["observed"].between(paid["low"], paid["high"]), known_at=known_at)


def health(
    records: Records,
    paid: pd.DataFrame,
    stations: Stations,
    now: dt.datetime,
    shown: Collection[str],
    retired: Collection[str] = (),
) -> dict[str, Any]:
    forecasts = records.forecasts[records.forecasts["station"].isin(shown)]
    observations = records.observations[records.observations["station"].isin(shown)]
    paid = paid.sort_values("date")
    began = forecasts["init_time"].fillna(forecasts["available_at"])
    cover = _spans(forecasts, ["source", "station"]).join(
        began.groupby([forecasts["source"], forecasts["station"]]).max().rename("newest_run")
    )
    cover["stale"] = (now - cover["newest_run"] > STALE_RUN) & ~cover.index.isin(retired, level="source")
    by_source = cover.groupby("source").agg(
        stations=("days", "size"),
        first=("first", "min"),
        last=("last", "max"),
        missing_days=("missing_days", "sum"),
        newest_run=("newest_run", "max"),
        stale=("stale", "all"),
    )
    by_source["retired"] = by_source.index.isin(retired)
    by_source["age_hours"] = (now - by_source["newest_run"]) / dt.timedelta(hours=1)

    by_station = _spans(observations, ["station"]).reindex(
        sorted({*forecasts["station"].unique(), *observations["station"].unique()})
    )
    by_station["stale"] = ~(pd.Timestamp(now).tz_convert(None) - by_station["last"] <= STALE_OBSERVATION)
    rows = []
    for icao, row in by_station.to_dict("index").items():
        results = paid[paid["station"] == icao]
        misses = results.loc[~results["agrees"], ["venue", "date", "observed", "low", "high", "unit"]]
        agreement = {"results": len(results), "in_paying_bin": results["agrees"].mean() if len(results) else np.nan}
        latest = _with_dates(misses.tail(5), ["date"]).to_dict("records")
        latest = [miss | {"paid": bin_label(miss["low"], miss["high"], miss["unit"])} for miss in latest]
        rows.append({"station": icao, "city": stations[icao].city} | row | agreement | {"latest_misses": latest})
    return {
        "sources": _with_dates(by_source.reset_index(), ["first", "last"]).to_dict("records"),
        "stations": [
            row | {end: None if pd.isna(row[end]) else row[end].date() for end in ("first", "last")} for row in rows
        ],
        "set_aside": _with_dates(records.set_aside[records.set_aside["station"].isin(shown)], ["date"])
        .sort_values(["date", "station"])
        .to_dict("records"),
        "coverage": _with_dates(cover.reset_index(), ["first", "last"]).to_dict("records"),
    }


def _spans(rows: pd.DataFrame, key: list[str]) -> pd.DataFrame:
    spans = rows.groupby(key)["date"].agg(first="min", last="max", days="nunique")
    return spans.assign(missing_days=(spans["last"] - spans["first"]).dt.days + 1 - spans["days"])


def _with_dates(rows: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    return rows.assign(**{column: rows[column].dt.date for column in columns})
