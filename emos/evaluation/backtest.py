"""Replaying past days, each from what was public at its own decision."""

import datetime as dt
from collections.abc import Collection
from dataclasses import replace

import pandas as pd

from emos.core.errors import InputError, NotEnoughDataError
from emos.core.timeline import day_range
from emos.evaluation.resolved import Resolved, resolve
from emos.pipeline.epoch import MIN_VERIFIED_DAYS, Forecasts
from emos.pipeline.forecaster import Forecaster
from emos.pipeline.outlook import make_outlook


def days_to_replay(
    forecaster: Forecaster, first: dt.date, last: dt.date, stations: Collection[str] | None
) -> pd.DataFrame:
    """Each station and date, at every lead."""
    if last < first:
        raise InputError(f"The last date, {last}, is before the first, {first}.")
    known, dates = forecaster.records.forecasts["date"], day_range(first, last)
    dates = dates[(dates >= known.min()) & (dates <= known.max())]
    wanted = pd.concat(forecaster.every_station(dates, lead) for lead in forecaster.leads)
    return wanted if stations is None else wanted[wanted["station"].isin(stations)]


def backtest(
    forecaster: Forecaster,
    first: dt.date,
    last: dt.date,
    lead: int,
    stations: Collection[str] | None = None,
    venues: Collection[str] = (),
) -> Resolved:
    """Every station with data is trained on. Only `stations`, and `venues` if given, are scored."""
    records, wanted = forecaster.records, days_to_replay(forecaster, first, last, stations)
    asked = wanted[wanted["lead"] == lead]
    outlook = make_outlook(forecaster, asked)
    if outlook.forecasts.empty:
        known = records.forecasts["date"]
        raise NotEnoughDataError(
            f"Nothing can be forecast from {first} to {last} at lead {lead}. Each day needs a run that was public "
            f"at its decision, and {MIN_VERIFIED_DAYS} earlier days with such a run and an observation. The "
            f"forecasts run from {known.min():%Y-%m-%d} to {known.max():%Y-%m-%d}; see `emos status`."
        )
    forecast = outlook.forecasts[["station", "date"]].drop_duplicates()
    other_leads = forecaster.forecast(wanted[wanted["lead"] != lead])
    every_lead = Forecasts.joined([Forecasts(outlook.forecasts, outlook.features), other_leads])
    outlook = replace(outlook, forecasts=every_lead.table, features=every_lead.features, fits=forecaster.fits)
    outlook = outlook.at_venues(venues, forecaster.stations)

    events = forecaster.markets.listed
    watched = len(events.loc[events["date"].isin(asked["date"]), ["venue", "station"]].drop_duplicates())
    events = events[events["venue"].isin(venues or events["venue"])].merge(asked[["station", "date"]])
    resolved = resolve(outlook, lead, records, forecaster.stations, watched, events)
    observed = records.observations[["station", "date"]].drop_duplicates().merge(asked)
    if not_forecast := len(observed) - len(observed.merge(forecast)):
        resolved.left_out["observed days with no forecast: no run in time, or too short a history"] = not_forecast
    return resolved
