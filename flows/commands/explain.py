"""`emos explain`."""

import datetime as dt
import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from emos.core.errors import InputError, NotEnoughDataError
from emos.core.quotes import with_winners
from emos.core.records import DATE, Records
from emos.core.settlement.observed import with_observed
from emos.core.stations import Station
from emos.core.targets import TARGETS, TMAX
from emos.core.timeline import NOON, Schedule, day_range, instant
from emos.evaluation.resolved import VERDICT_LEAD
from emos.features.recipes import Recipe, recipe_named
from emos.pipeline.epoch import MIN_VERIFIED_DAYS, Forecasts
from emos.pipeline.explanation import explanation
from emos.pipeline.forecaster import TRAINING_LEADS, Forecaster
from emos.pipeline.outlook import NO_VENUE, Outlook, make_outlook
from flows.display.console import show_json
from flows.display.explanation import show_explanation
from flows.folder import DataFolder
from ingest.store import issued
from ingest.store.records import load_history, load_records

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Asked:
    """A city may name several `stations`. What is None was left open."""

    stations: Sequence[Station]
    date: dt.date
    lead: int | None
    at: dt.time | None
    recipe: Recipe | None
    venues: Sequence[str]
    target: str = TMAX.name


@dataclass(frozen=True)
class _Found:
    """`candidates` are the forecasts of `outlook` that fit the question."""

    outlook: Outlook
    candidates: pd.DataFrame
    records: Records
    was_issued: bool


def explain_forecasts(workspace: DataFolder, questions: Sequence[Asked], now: dt.datetime, as_json: bool) -> None:
    """The JSON of several is a list."""
    reasons = [_explained(workspace, asked, now) for asked in questions]
    if as_json:
        show_json(reasons if len(reasons) > 1 else reasons[0])
        return
    for why in reasons:
        show_explanation(why)


def _explained(workspace: DataFolder, asked: Asked, now: dt.datetime) -> dict[str, Any]:
    found = (_issued(workspace, asked) if asked.at is None else None) or _replayed(workspace, asked, now)
    bins = with_winners(found.outlook.bins, found.records.results, workspace.stations)
    return explanation(replace(found.outlook, bins=bins), _chosen(found), workspace.stations, issued=found.was_issued)


def _issued(workspace: DataFolder, asked: Asked) -> _Found | None:
    """With no lead named, that of the verdicts, or else whichever was issued."""
    stations, codes = workspace.stations, [station.icao for station in asked.stations]
    outlook = workspace.store.read(
        lambda snapshot: issued.read_issued(snapshot, every_issue=True, date=np.datetime64(asked.date))
    )
    outlook = outlook.where(lambda rows: rows["station"].isin(codes) & (rows["target"] == asked.target))
    outlook = outlook.at_venues(asked.venues, stations)
    rows = outlook.forecasts
    if asked.recipe:
        rows = rows[
            rows["fit"].isin([name for name, fit in outlook.fits.items() if fit.recipe.label == asked.recipe.label])
        ]
    at_lead = rows[rows["lead"] == (VERDICT_LEAD if asked.lead is None else asked.lead)]
    candidates = rows if asked.lead is None and at_lead.empty else at_lead
    if candidates.empty:
        return None
    records = workspace.store.read(
        lambda snapshot: load_history(snapshot, stations, np.datetime64(asked.date), asked.target)
    )
    return _Found(
        outlook.changed(lambda one: with_observed(one, records.observations, stations)), candidates, records, True
    )


def _replayed(workspace: DataFolder, asked: Asked, now: dt.datetime) -> _Found:
    """As a backtest would, with the forecast of a day earlier beside it."""
    stations, day = workspace.stations, np.datetime64(asked.date)
    schedule, lead = _decision(asked, now)
    records = workspace.store.read(
        lambda snapshot: load_records(snapshot, stations, schedule, [lead], first=day, last=day, target=asked.target)
    )
    forecaster = Forecaster(records, stations, asked.recipe or recipe_named(), schedule, {*TRAINING_LEADS, lead}, day)
    wanted = pd.DataFrame({"station": [one.icao for one in asked.stations], "date": day}).astype({"date": DATE})
    outlook = make_outlook(forecaster, wanted.assign(lead=lead))
    both = Forecasts.joined(
        [Forecasts(outlook.forecasts, outlook.features), forecaster.forecast(wanted.assign(lead=lead + 1))]
    )
    outlook = replace(outlook, forecasts=both.table, features=both.features, fits=forecaster.fits)
    outlook = outlook.at_venues(asked.venues, stations)
    candidates = outlook.forecasts[outlook.forecasts["lead"] == lead]
    if candidates.empty:
        known = records.forecasts.loc[records.forecasts["station"].isin(wanted["station"]), "date"]
        held = f"Its runs cover {known.min():%Y-%m-%d} to {known.max():%Y-%m-%d}" if len(known) else "It has no runs"
        raise NotEnoughDataError(
            f"{' or '.join(wanted['station'])} has no forecast of {asked.date} at lead {lead} to explain. A replay "
            f"needs a run that was public at the decision, and {MIN_VERIFIED_DAYS} earlier days with a run and an "
            f"observation. {held}; see `emos status`."
        )
    return _Found(outlook, candidates, records, False)


def _decision(asked: Asked, now: dt.datetime) -> tuple[Schedule, int]:
    """Noon of the day before, unless told otherwise. Where that is still to come, now."""
    station, lead = asked.stations[0], VERDICT_LEAD if asked.lead is None else asked.lead
    schedule = NOON if asked.at is None else Schedule(asked.at)
    if schedule.decisions(day_range(asked.date, asked.date), lead, station.timezone)[0] <= instant(now):
        return schedule, lead
    lead_now = (asked.date - station.today(now)).days
    if asked.at is None and asked.lead in (None, lead_now) and lead_now in TRAINING_LEADS:
        return Schedule(now), lead_now
    raise InputError(f"The decision for {asked.date} at lead {lead} is still to come, so there is nothing to explain.")


def _chosen(found: _Found) -> int:
    """The latest. Where a station has two truths, one with a market comes first."""
    rows, bins = found.candidates, found.outlook.bins
    if rows["station"].nunique() > 1:
        raise InputError(f"That city has forecasts for {' and '.join(rows['station'].unique())}. Name one of them.")
    has_market = rows["truth"].isin(bins.loc[bins["venue"] != NO_VENUE, "truth"])
    row = int(rows.assign(has_market=has_market).sort_values(["has_market", "decided_at", "truth"]).index[-1])
    if others := set(rows["truth"]) - {rows.loc[row, "truth"]}:
        word = TARGETS[rows.loc[row, "target"]].word
        log.info(f"There is also a forecast of the {min(others)} {word}. Choose it with --venue.")
    return row
