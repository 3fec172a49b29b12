"""`emos forecast`."""

import datetime as dt

from emos.errors import NotEnoughDataError
from emos.forecasting.forecaster import MIN_VERIFIED_DAYS, TRAINING_LEADS, Forecaster
from emos.forecasting.outlook import Outlook, coming_days, make_outlook
from emos.model.recipes import Recipe
from emos.report.summary import describe_ladders
from emos.stations import Station, Stations
from emos.timeline import DAY, Schedule, instant
from flows.display.console import say, show_json
from flows.display.ladders import show_ladders
from ingest.store import Store
from ingest.store.records import load_records


def outlook_at(store: Store, stations: Stations, chosen: list[Station], recipe: Recipe, now: dt.datetime) -> Outlook:
    schedule = Schedule(now)
    first = instant(now) - 2 * DAY
    records = store.read(lambda snapshot: load_records(snapshot, stations, schedule, TRAINING_LEADS, prices_from=first))
    outlook = make_outlook(Forecaster(records, stations, recipe, schedule), coming_days(chosen, now), plain_bins=True)
    if outlook.forecasts.empty:
        raise NotEnoughDataError(
            f"Nothing can be forecast as of {now:%Y-%m-%d %H:%M %Z}. A station needs a run that covers one of the "
            f"coming days, and {MIN_VERIFIED_DAYS} earlier days with a run and an observation. The stored forecasts "
            f"end on {records.forecasts['date'].max():%Y-%m-%d}. Use `emos run` to fetch, or --as-of for a past time."
        )
    return outlook


def forecast(
    store: Store, stations: Stations, chosen: list[Station], recipe: Recipe, now: dt.datetime, as_json: bool
) -> None:
    outlook = outlook_at(store, stations, chosen, recipe, now)
    ladders = describe_ladders(outlook, stations)
    if as_json:
        show_json({"as_of": now, "recipe": recipe.name, "ladders": ladders})
    else:
        show_ladders(ladders)
    missing = {station.icao for station in chosen} - set(outlook.forecasts["station"])
    if missing and len(chosen) < len(stations):
        say(
            f"No forecast for {', '.join(sorted(missing))}: no run covers the coming days, or the history is too short."
        )
