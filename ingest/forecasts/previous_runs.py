"""Open-Meteo's previous runs: a cheap history, for each day that no whole run of the day before covers."""

import datetime as dt
import math
from collections.abc import Mapping
from functools import partial

import numpy as np
import pandas as pd

from emos.core.stations import Station
from emos.core.timeline import day_range, moment_of
from emos.core.truths import METAR
from ingest.forecasts.keeping import keep
from ingest.forecasts.open_meteo_api import LOCATIONS_PER_REQUEST, VARIABLE, Model, hourly_series, hours_from
from ingest.forecasts.samples import Samples
from ingest.transport.jobs import ONE_DAY, Batch, Cost, Feeds, Job, Wanted, stretches
from ingest.transport.ledger import Ledger

ROUTE = "Open-Meteo previous runs"
_HOUR = dt.timedelta(hours=1)
# An 18z run stands for the 00z run that follows it.
_COUNTS_AS_NEXT_DAY = dt.timedelta(hours=6)
_DAYS_BACK = (1, 2, 3, 4)
_DAYS_PER_REQUEST = 120
# Publication, and the next step that the last hours are interpolated toward.
_DELAY = dt.timedelta(hours=9)


def plan(
    source: str, model_by_day: Mapping[dt.datetime, Model], horizon_hours: int, wanted: Wanted, ledger: Ledger
) -> list[Job]:
    """Each day is given as its 00z, with the id to ask for."""
    days_back = [back for back in _DAYS_BACK if back * 24 < horizon_hours]
    by_icao = {station.icao: station for station in wanted.stations}
    run_days = {icao: {(run + _COUNTS_AS_NEXT_DAY).date() for run in ledger.times(source, icao)} for icao in by_icao}
    needed: dict[Model, dict[dt.datetime, list[str]]] = {}
    for day, model in model_by_day.items():
        uncovered = [icao for icao in by_icao if day.date() - ONE_DAY not in run_days[icao]]
        lacking = [icao for icao in uncovered if ledger.needs(f"{source}/previous", icao, day, _label(model))]
        needed.setdefault(model, {})[day] = lacking
    return [
        Job(
            source,
            ROUTE,
            _cost(len(days), len(days_back), len(codes)),
            partial(_fetch, source, model, days, days_back, [by_icao[icao] for icao in codes]),
        )
        for model, by_day in needed.items()
        for days, codes in stretches(by_day, _DAYS_PER_REQUEST)
    ]


def _cost(days: int, variables: int, stations: int) -> Cost:
    """A day is added at either end, since local days reach into them."""
    calls_each = max(1, variables / 10 * max(1, (days + 2) / 14))
    return Cost(math.ceil(stations / LOCATIONS_PER_REQUEST), (days + 2) * stations * 800, calls_each * stations)


def _label(model: Model) -> str:
    """What one id lacks, another may have."""
    return f"Open-Meteo {model.id}"


def _fetch(
    source: str,
    model: Model,
    days: list[dt.datetime],
    days_back: list[int],
    stations: list[Station],
    feeds: Feeds,
    batch: Batch,
) -> None:
    """Each day of each series is kept as a run that was public once its last hour was."""
    query = {"start_date": f"{days[0] - ONE_DAY:%Y-%m-%d}", "end_date": f"{days[-1] + ONE_DAY:%Y-%m-%d}"}
    variables = [f"{VARIABLE}_previous_day{back}" for back in days_back]
    calls = _cost(len(days), len(variables), 1).calls
    root = feeds.settings.open_meteo_previous_runs_url
    answers = hourly_series(feeds, root, model, stations, variables, query, calls)
    now, runs, asked = feeds.clock(), [], []
    for station, hourly in zip(stations, answers, strict=True):
        bounds = METAR.starts(day_range(days[0].date(), days[-1].date() + ONE_DAY), station.timezone)
        hours = [moment_of(bound) for bound in pd.DatetimeIndex(bounds).ceil("h").to_numpy()]
        for day, start, end in zip(days, hours, hours[1:], strict=False):
            found, has_nulls = [], []
            for back, variable in zip(days_back, variables, strict=True):
                # The afternoon's values come from a run of about this time.
                nominal = start + 12 * _HOUR - back * ONE_DAY
                run = Samples(station, nominal, 1, hours_from(hourly, variable, start, (end - start) // _HOUR), start)
                available_at = end - back * ONE_DAY + _DELAY
                found += [(run, available_at)] if run.complete and available_at <= now else []
                has_nulls.append(np.isnan(run.celsius).any())
            runs += found
            if found and start + _DELAY + _HOUR <= now:
                asked.append((station.icao, day, True))
            # A null is this service's word for what it lacks. An hour that the answer leaves out is not.
            elif all(has_nulls) and np.isin([start.timestamp(), (end - _HOUR).timestamp()], hourly["time"]).all():
                asked.append((station.icao, day, False))
    keep(batch, source, ROUTE, runs)
    batch.mark(f"{source}/previous", _label(model), asked, now)
    # A short model has nothing for a day until that day is under way.
    if not runs and days[0] + (2 - days_back[-1]) * ONE_DAY <= now:
        batch.problems.append(f"only nulls from {days[0]:%Y-%m-%d} to {days[-1]:%Y-%m-%d}")
