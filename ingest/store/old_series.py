"""Format 1 kept runs in a table, `series`, with a row for each temperature. They become labelled arrays."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import zarr

from emos.core.arrays import Array
from emos.core.timeline import DAY, HOUR, UNDOCUMENTED_RUN_DELAY, instants
from ingest.store import schema
from ingest.store.columns import Column
from ingest.store.integrity import DamageError, decoding
from ingest.store.runs import Run, pseudo_runs_of
from ingest.store.snapshot import parts_of
from ingest.store.transaction import Transaction
from ingest.store.variables import TEMPERATURE

_RUN = ["source", "station", "init_time", "route"]
# What format 1 did with Open-Meteo's previous runs: each local day began half a day, or whole days more,
# after its nominal init time, and was public this long after that time, plus the day's length.
_PSEUDO_ROUTE = "Open-Meteo previous runs"
_FIRST_PSEUDO_STEP_HOURS = 12
_PSEUDO_DELAY = -3 * HOUR
_DAY_LENGTHS = np.array([23, 24, 25]) * HOUR
# No run has a daily value for a date further than this from its init time.
_RUN_REACH = 7 * DAY


class _OldColumn(Column):
    """Format 1 left out chunks of zeros, so a missing one is no damage."""

    def stored(self, rows: slice) -> Array:
        with decoding(self.array.path):
            return np.asarray(self.array[rows])


def move_series(series: zarr.Group, transaction: Transaction) -> None:
    """A part at a time, each read back and checked. `forecasts`, which has the runs' times, must be there."""
    for rows in _whole_runs(parts_of(series, schema.SERIES, _OldColumn)):
        by_group: dict[str, list[Run]] = {}
        for name, run in _runs(rows, _publication_times(transaction, instants(rows["init_time"]))):
            by_group.setdefault(name, []).append(run)
        for name, runs in by_group.items():
            transaction.add_runs(name, runs)
            for old, new in transaction.run_group(name).stored_as(runs):
                # Of a run that two processes fetched at once by different routes, the first stands.
                if old.route == new.route and not _holds(new, old):
                    raise DamageError(f"the {name} run of {old.init_time} at {old.station} changed as it was migrated")


def _whole_runs(parts: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    """A run's rows lie together, so only the last run of a part may go on in the next."""
    carried = None
    for part in parts:
        rows = part if carried is None else pd.concat([carried, part], ignore_index=True)
        unfinished = np.logical_and.reduce([rows[name] == rows[name].iloc[-1] for name in _RUN])
        carried = rows[unfinished]
        if not unfinished.all():
            yield rows[~unfinished]
    if carried is not None:
        yield carried


def _publication_times(transaction: Transaction, init_times: Array) -> dict[tuple[str, str, int], np.datetime64]:
    """By source, station and init time in microseconds. A pseudo-run may share all three, and yields."""
    key = ["source", "station", "init_time"]
    runs = transaction.read(
        schema.FORECASTS,
        [*key, "available_at", "imported"],
        first=init_times.min() - _RUN_REACH,
        last=init_times.max() + _RUN_REACH,
        reduce=lambda rows: rows[~rows["imported"]].drop_duplicates(),
    )
    delays = instants(runs["available_at"]) - instants(runs["init_time"])
    runs = runs.assign(pseudo=np.isin(delays, _PSEUDO_DELAY + _DAY_LENGTHS))
    runs = runs.sort_values(["pseudo", "available_at"]).drop_duplicates(key)
    keys = zip(runs["source"], runs["station"], instants(runs["init_time"]).view("int64").tolist(), strict=True)
    return dict(zip(keys, instants(runs["available_at"]), strict=True))


def _runs(rows: pd.DataFrame, published: dict[tuple[str, str, int], np.datetime64]) -> Iterator[tuple[str, Run]]:
    init_times = instants(rows["init_time"])
    hours = (instants(rows["valid_time"]) - init_times) // HOUR
    members, temperatures = rows["member"].to_numpy(), rows["temperature_c"].to_numpy()
    by_run = rows.assign(init_time=init_times.view("int64")).groupby(_RUN, observed=True, sort=False).indices
    for (source, station, microseconds, route), its_rows in sorted(by_run.items(), key=lambda item: item[1][0]):
        init_time = init_times[its_rows[0]]
        steps, step_of_row = np.unique(hours[its_rows], return_inverse=True)
        celsius = np.full((len(steps), members[its_rows].max() + 1), np.nan, "float32")
        celsius[step_of_row, members[its_rows]] = temperatures[its_rows]
        if route == _PSEUDO_ROUTE:
            for day in _pseudo_days(steps):
                available_at = init_time + len(day) * HOUR + _PSEUDO_DELAY
                run = Run(station, init_time, available_at, route, 1, steps[day], {TEMPERATURE: celsius[day]})
                yield pseudo_runs_of(source, int(run.steps[0])), run
        else:
            available_at = published.get((source, station, microseconds), init_time + UNDOCUMENTED_RUN_DELAY)
            step_hours = int(np.diff(steps).min()) if len(steps) > 1 else 1
            yield source, Run(station, init_time, available_at, route, step_hours, steps, {TEMPERATURE: celsius})


def _pseudo_days(steps: Array) -> list[Array]:
    """The positions of each day's steps. An hour that would begin a day alone is the 25th of the day before."""
    begins_day = (steps - _FIRST_PSEUDO_STEP_HOURS) % 24 == 0
    goes_on = np.isin(steps + 1, steps)
    return [day for day in np.split(np.arange(len(steps)), np.flatnonzero(begins_day & goes_on)) if len(day)]


def _holds(stored: Run, run: Run) -> bool:
    samples = stored.values[TEMPERATURE][np.isin(stored.steps, run.steps)]
    return np.array_equal(samples, run.values[TEMPERATURE], equal_nan=True)
