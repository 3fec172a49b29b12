"""Fitting on what was public at a moment, and forecasting the days after it."""

import datetime as dt
import logging
from collections.abc import Sequence
from dataclasses import dataclass

from emos.core.errors import NotEnoughDataError
from emos.core.records import Records
from emos.core.stations import Station, Stations
from emos.core.targets import TMAX
from emos.core.timeline import DAY, Schedule, instant
from emos.features.recipes import Recipe
from emos.pipeline.epoch import MIN_VERIFIED_DAYS
from emos.pipeline.forecaster import TRAINING_LEADS, Forecaster
from emos.pipeline.outlook import Outlook, coming_days, make_outlook
from ingest.store import Store
from ingest.store.records import load_records

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Question:
    stations: Sequence[Station]
    venues: Sequence[str]
    recipe: Recipe
    now: dt.datetime
    target: str = TMAX.name


def outlook_at(store: Store, stations: Stations, question: Question) -> tuple[Outlook, Records]:
    now, schedule = question.now, Schedule(question.now)
    first = instant(now) - 2 * DAY
    records = store.read(
        lambda snapshot: load_records(snapshot, stations, schedule, TRAINING_LEADS, first=first, target=question.target)
    )
    forecaster = Forecaster(records, stations, question.recipe, schedule, first=first)
    outlook = make_outlook(forecaster, coming_days(question.stations, now), plain_bins=True).at_venues(
        question.venues, stations
    )
    if outlook.forecasts.empty:
        raise NotEnoughDataError(
            f"Nothing can be forecast as of {now:%Y-%m-%d %H:%M %Z}. A station needs a run that covers one of the "
            f"coming days, and {MIN_VERIFIED_DAYS} earlier days with a run and an observation. The stored forecasts "
            f"end on {records.forecasts['date'].max():%Y-%m-%d}. Use `emos run` to fetch, or --as-of for a past time."
        )
    log.debug(f"{len(outlook.forecasts)} forecasts by {question.recipe.label}, from {len(outlook.fits)} fits.")
    return outlook, records
