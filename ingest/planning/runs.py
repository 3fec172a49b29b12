"""Which runs to fetch by which route. Only a complete run is kept, or recorded as fetched."""

import datetime as dt
from collections.abc import Sequence
from functools import partial

from emos.core.stations import Station
from ingest.forecasts import open_meteo, previous_runs
from ingest.forecasts.dynamical import PointApi
from ingest.forecasts.ecmwf import EcmwfGrib
from ingest.forecasts.keeping import keep
from ingest.forecasts.noaa import NoaaGrib
from ingest.forecasts.samples import Route
from ingest.forecasts.sources import Source
from ingest.settings import Settings
from ingest.transport.jobs import ONE_DAY, Batch, Feeds, Job, Ledger, Wanted, midnight, stretches

GRIDDED_ROUTES = {PointApi.name, EcmwfGrib.name, NoaaGrib.name}
_RUNS_PER_JOB = 10
_CYCLE = dt.timedelta(hours=6)


def plan(sources: Sequence[Source], wanted: Wanted, ledger: Ledger, attempt: int) -> list[Job]:
    by_icao = {station.icao: station for station in wanted.stations}
    jobs: list[Job] = []
    # Sources that need the same answer, such as an ensemble and its control, share one job.
    shared: dict[tuple[Route, tuple[dt.datetime, ...], tuple[str, ...]], list[Source]] = {}
    for source in sources:
        choices = _routes_by_run(source, wanted, ledger)
        if isinstance(model := source.routes[0], open_meteo.OpenMeteo):
            jobs += [model.plan_newest(wanted, ledger)] if wanted.live and attempt == 0 else []
            jobs += previous_runs.plan(model, wanted, ledger, attempt)
            # Single runs cost a call per station and run, so the daily run wants only today's, if it lacks it.
            choices = {run: [None, model] for run in list(choices)[-1:]} if wanted.live else choices
        for route in source.routes:
            needed = {
                run: [
                    icao
                    for icao in by_icao
                    if ledger.needs(source.name, icao, run, _label(route, run, wanted.settings))
                ]
                for run, routes in choices.items()
                if routes[attempt : attempt + 1] == [route]
            }
            for runs, codes in stretches(needed, _RUNS_PER_JOB if isinstance(route, PointApi) else 1):
                shared.setdefault((route, tuple(runs), tuple(codes)), []).append(source)
    for (route, times, icaos), served in shared.items():
        work = partial(_fetch, route, served, times, [by_icao[icao] for icao in icaos])
        name = " + ".join(source.name for source in served)
        jobs.append(
            Job(name, route.name, route.cost(len(times), len(icaos)), work, route.bulky, route.name in GRIDDED_ROUTES)
        )
    return jobs


def _label(route: Route, run: dt.datetime, settings: Settings) -> str:
    """What a hole is recorded under. A run that one of Open-Meteo's ids lacks, another may have."""
    return f"{route.name} {route.model_at(run, settings).id}" if isinstance(route, open_meteo.OpenMeteo) else route.name


def _routes_by_run(source: Source, wanted: Wanted, ledger: Ledger) -> dict[dt.datetime, list[Route | None]]:
    prefer_grib = wanted.settings.prefer_grib
    routes = sorted(source.routes, key=lambda route: route.bulky != prefer_grib)
    # Runs from before the first date forecast its days, and those a day ahead are the ones scored.
    runs = [midnight(day) for day in (wanted.first - ONE_DAY, *wanted.days())]
    delay = open_meteo.EARLIEST if wanted.live and isinstance(routes[0], open_meteo.OpenMeteo) else routes[0].delay
    runs = [run for run in runs if run + delay <= wanted.now]
    choices: dict[dt.datetime, list[Route | None]] = {
        run: [route for route in routes if run.date() >= route.first_run] for run in runs
    }
    if wanted.live and runs:
        # GRIB is for the newest run alone, and is of no use without a history to learn biases from.
        has_history = any(ledger.times(source.name, station.icao) for station in wanted.stations)
        for run in runs[:-1] if prefer_grib or has_history else runs:
            choices[run] = [route for route in choices[run] if route and not route.bulky]
        newest = runs[-1] + (wanted.now - delay - runs[-1]) // _CYCLE * _CYCLE
        if prefer_grib and routes[0].bulky and newest != runs[-1]:
            choices[runs[-1]] = [route for route in routes if not route.bulky and runs[-1] + route.delay <= wanted.now]
            choices[newest] = [routes[0]]
    return choices


def _fetch(
    route: Route,
    sources: list[Source],
    runs: Sequence[dt.datetime],
    stations: list[Station],
    feeds: Feeds,
    batch: Batch,
) -> None:
    if route.name in GRIDDED_ROUTES:
        stations = [station for station in stations if station.icao in feeds.cells]
        if not stations:
            batch.problems.append("skipped until a land mask can be fetched to choose the stations' cells")
            return
    fetched = route.fetch(feeds, runs, stations)
    now, existing = feeds.clock(), {(run.station.icao, run.init_time) for run in fetched}
    for source in sources:
        complete = [run for run in (run.first_members(source.members) for run in fetched) if run.complete]
        keep(batch, source.name, route.name, [(run, min(run.init_time + route.delay, now)) for run in complete])
        have = {(run.station.icao, run.init_time) for run in complete}
        asked = [(station.icao, run, (station.icao, run) in have) for run in runs for station in stations]
        # A run that came with gaps may yet be filled.
        settled = [(icao, run, found) for icao, run, found in asked if found or (icao, run) not in existing]
        batch.mark(source.name, _label(route, runs[0], feeds.settings), settled, now)
        if lacking := sorted({run for _, run, found in asked if not found}):
            which = (
                f"the run of {lacking[0]:%Y-%m-%d %Hz} is"
                if len(lacking) == 1
                else f"{len(lacking)} runs from {lacking[0]:%Y-%m-%d} are"
            )
            batch.problems.append(f"{which} late, missing or incomplete, and not used")
