"""Handing complete runs to the store."""

import datetime as dt
from collections.abc import Sequence

from emos.core.timeline import HOUR, instant
from ingest.forecasts.sampled import Samples
from ingest.store.runs import Run, pseudo_runs_of
from ingest.store.variables import TEMPERATURE
from ingest.transport.jobs import Batch


def keep(batch: Batch, source: str, route: str, runs: Sequence[tuple[Samples, dt.datetime]]) -> None:
    """Add complete runs, each with the time at which it became public."""
    for samples, available_at in runs:
        init_time = instant(samples.init_time)
        steps = (samples.valid_times - init_time) // HOUR
        values = {TEMPERATURE: samples.celsius, **samples.weather}
        run = Run(samples.station.icao, init_time, instant(available_at), route, samples.step_hours, steps, values)
        batch.add_run(source if samples.first_time is None else pseudo_runs_of(source, int(steps[0])), run)
