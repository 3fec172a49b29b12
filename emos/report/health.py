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
from emos.core.targets import TARGETS
from emos.core.timeline import OBSERVATION_DELAY, RESULT_DELAY
from emos.core.truths import TRUTH_OF_BASIS, TRUTHS
from emos.core.units import whole_degrees

STALE_RUN = dt.timedelta(hours=48)
STALE_OBSERVATION = dt.timedelta(days=3)


def settlements(records: Records, stations: Stations) -> pd.DataFrame:
    """Each paid bin beside our observation. They are separate facts, and can differ."""
    paid = with_observed(
        records.results.merge(listed_events(records.results, stations)), records.observations, stations
    )
    paid = paid.assign(observed=whole_degrees(paid["observed_c"], paid["unit"])).dropna(subset="observed")
    known_at = paid["observed_at"] + (RESULT_DELAY - OBSERVATION_DELAY)
    return paid.assign(agrees=paid["observed"].between(paid["low"], paid["high"]), known_at=known_at)


def flooring_failures(observations: pd.DataFrame, results: pd.DataFrame, stations: Stations) -> list[str]:
    """That a truth is floored is inferred, and in no rule's text. A line for each station and target that belies it."""
    floored = {basis: truth.name for basis, truth in TRUTH_OF_BASIS.items() if truth.floored}
    tenths = observations[observations["basis"].isin(floored)]
    tenths = tenths.assign(truth=tenths["basis"].map(floored).astype(str), imported=tenths["basis"].isin(TRUTHS))
    tenths = tenths.sort_values("imported").drop_duplicates(["station", "truth", "target", "date"], keep="last")
    paid = results.merge(listed_events(results, stations)).merge(tenths.dropna(subset="value_c"))
    lines = []
    for (icao, target), days in paid.groupby(["station", "target"]):
        by_flooring, by_rounding = (
            pd.Series(whole_degrees(days["value_c"], days["unit"], floored=one), days.index).between(
                days["low"], days["high"]
            )
            for one in (True, False)
        )
        if not by_flooring.all():
            lines.append(
                f"The {TARGETS[target].word}s at {icao} {stations[icao].city} are forecast as floored, but that gives "
                f"the bin that paid in only {by_flooring.sum()} of {len(days)} results. Rounding gives it in "
                f"{by_rounding.sum()}. The latest miss is on {days['date'][~by_flooring].max():%Y-%m-%d}."
            )
    return lines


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
    lateness = pd.to_timedelta([max(one.lateness for one in stations[icao].truths) for icao in by_station.index])
    by_station["stale"] = ~(pd.Timestamp(now).tz_convert(None) - by_station["last"] <= STALE_OBSERVATION + lateness)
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
        "flooring_failures": flooring_failures(observations, records.results, stations),
        "coverage": _with_dates(cover.reset_index(), ["first", "last"]).to_dict("records"),
    }


def _spans(rows: pd.DataFrame, key: list[str]) -> pd.DataFrame:
    spans = rows.groupby(key)["date"].agg(first="min", last="max", days="nunique")
    return spans.assign(missing_days=(spans["last"] - spans["first"]).dt.days + 1 - spans["days"])


def _with_dates(rows: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    return rows.assign(**{column: rows[column].dt.date for column in columns})
