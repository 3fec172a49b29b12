"""Fitting on what was public at a moment, and forecasting the days after it."""

import datetime as dt
import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from emos.core.errors import NotEnoughDataError
from emos.core.records import Records
from emos.core.stations import Station, Stations
from emos.core.targets import TMAX
from emos.core.timeline import DAY, LEARNING_CLOCKS, Schedule, cutoff_of, first_date_of
from emos.features.recipes import Recipe
from emos.pipeline.epoch import MIN_VERIFIED_DAYS, NotLearnedError
from emos.pipeline.forecaster import TRAINING_LEADS, Forecaster
from emos.pipeline.outlook import Outlook, coming_days, make_outlook
from emos.pipeline.state import KeepingForecaster, ResumingForecaster
from ingest.store import Snapshot, Store
from ingest.store.records import load_recent, load_records
from ingest.store.state import Saved, Slot

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Question:
    stations: Sequence[Station]
    venues: Sequence[str]
    recipe: Recipe
    now: dt.datetime
    target: str = TMAX.name


def outlook_at(store: Store, stations: Stations, question: Question) -> tuple[Outlook, Records]:
    """From the saved state where it serves. The records then hold only recent runs, reports and prices."""

    def answer(snapshot: Snapshot) -> tuple[Outlook, Records]:
        slot = _slot(store, snapshot, stations, question)
        if saved := slot.read():
            with suppress(NotLearnedError, NotEnoughDataError):
                return _answered(_resuming(slot, saved, question), question)
        log.debug("No saved state serves, so the whole history is replayed.")
        # Whoever asks about a second hour of one day will probably ask about more.
        forecaster = _keeping(slot, question, every_hour=saved is not None)
        answered = _answered(forecaster, question)
        slot.write(*forecaster.state(), forecaster.records)
        return answered

    return store.read(answer)


def prepare_the_day(store: Store, stations: Stations, question: Question) -> None:
    """Save the state for every hour of the question's UTC day, unless that is done."""

    def prepare(snapshot: Snapshot) -> None:
        slot = _slot(store, snapshot, stations, question)
        if not ((saved := slot.read()) and saved.state.every_hour):
            forecaster = _keeping(slot, question, every_hour=True)
            slot.write(*forecaster.state(), forecaster.records)

    # The lows may have no history yet, which the run has already said.
    with suppress(NotEnoughDataError):
        store.read(prepare)


def _slot(store: Store, snapshot: Snapshot, stations: Stations, question: Question) -> Slot:
    return Slot(store.cache, snapshot, stations, question.recipe, question.target, cutoff_of(question.now))


def _keeping(slot: Slot, question: Question, *, every_hour: bool) -> KeepingForecaster:
    now, first = question.now, first_date_of(question.now)
    records = load_records(
        slot.snapshot,
        slot.stations,
        Schedule(now),
        TRAINING_LEADS,
        first=first,
        last=first + (2 + max(TRAINING_LEADS)) * DAY,
        target=question.target,
        learning_clocks=LEARNING_CLOCKS if every_hour else (),
    )
    return KeepingForecaster(records, slot.stations, question.recipe, now, every_hour=every_hour)


def _resuming(slot: Slot, saved: Saved, question: Question) -> ResumingForecaster:
    now, codes = question.now, [station.icao for station in question.stations]
    records = load_recent(
        slot.snapshot, slot.stations, Schedule(now), TRAINING_LEADS, first_date_of(now), question.target, saved.recent
    )
    return ResumingForecaster(records, slot.stations, question.recipe, now, (saved.state, saved.kept), codes)


def _answered(forecaster: Forecaster, question: Question) -> tuple[Outlook, Records]:
    now, records = question.now, forecaster.records
    outlook = make_outlook(forecaster, coming_days(question.stations, now), plain_bins=True)
    outlook = outlook.at_venues(question.venues, forecaster.stations)
    if outlook.forecasts.empty:
        raise NotEnoughDataError(
            f"Nothing can be forecast as of {now:%Y-%m-%d %H:%M %Z}. A station needs a run that covers one of the "
            f"coming days, and {MIN_VERIFIED_DAYS} earlier days with a run and an observation. The stored forecasts "
            f"end on {records.forecasts['date'].max():%Y-%m-%d}. Use `emos run` to fetch, or --as-of for a past time."
        )
    log.debug(f"{len(outlook.forecasts)} forecasts by {question.recipe.label}, from {len(outlook.fits)} fits.")
    return outlook, records
