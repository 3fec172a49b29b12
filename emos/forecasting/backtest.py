"""Replaying past days, each from what was public at its own decision."""

import datetime as dt
from collections.abc import Collection

from emos.errors import InputError, NotEnoughDataError
from emos.forecasting.forecaster import MIN_VERIFIED_DAYS, Forecaster
from emos.forecasting.outlook import make_outlook
from emos.markets.quotes import listed_events
from emos.scoring.resolved import Resolved, resolve
from emos.timeline import day_range


def backtest(
    forecaster: Forecaster, first: dt.date, last: dt.date, lead: int, stations: Collection[str] | None = None
) -> Resolved:
    """Every station with data is trained on. Only `stations` are scored."""
    if last < first:
        raise InputError(f"The last date, {last}, is before the first, {first}.")
    records = forecaster.records
    dates = day_range(first, last)
    dates = dates[(dates >= records.forecasts["date"].min()) & (dates <= records.forecasts["date"].max())]
    wanted = forecaster.every_station(dates, lead)
    if stations is not None:
        wanted = wanted[wanted["station"].isin(stations)]
    outlook = make_outlook(forecaster, wanted)
    if outlook.forecasts.empty:
        known = records.forecasts["date"]
        raise NotEnoughDataError(
            f"Nothing can be forecast from {first} to {last} at lead {lead}. Each day needs a run that was public "
            f"at its decision, and {MIN_VERIFIED_DAYS} earlier days with such a run and an observation. The "
            f"forecasts run from {known.min():%Y-%m-%d} to {known.max():%Y-%m-%d}; see `emos status`."
        )
    asked = wanted[["station", "date"]]
    events = listed_events(records.prices, forecaster.stations).merge(asked)
    observed = records.observations[["station", "date"]].drop_duplicates().merge(asked)
    not_forecast = len(observed) - len(observed.merge(outlook.forecasts[["station", "date"]].drop_duplicates()))
    resolved = resolve(outlook, records.results, forecaster.stations, events)
    if not_forecast:
        resolved.left_out["observed days with no forecast: no run in time, or too short a history"] = not_forecast
    return resolved
