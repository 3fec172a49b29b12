"""A source's runs: a Zarr group of labelled arrays over station, init time, step and member.

Each axis is in the order in which its labels first came, so any station or date can be added without
moving what is stored.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import zarr

from emos.core.arrays import Array
from emos.core.timeline import HOUR
from ingest.store.cubes import Cube, Region
from ingest.store.integrity import DamageError, digest_of
from ingest.store.variables import AXES, COORDINATES, NEVER, OF_EACH_RUN, TEMPERATURE, VARIABLES, WEATHER, microseconds

_PREVIOUS = ".previous_day"

# Given a station and valid times of any shape, marks some of those times.
SampleTest = Callable[[str, Array], Array]


@dataclass(frozen=True)
class Run:
    """One run at one station. `steps` are ascending hours from `init_time`.

    `values` has the temperature as [step, member], and any other variable as [step].
    """

    station: str
    init_time: np.datetime64
    available_at: np.datetime64
    route: str
    step_hours: int
    steps: Array
    values: Mapping[str, Array]

    @property
    def valid_times(self) -> Array:
        return np.asarray(self.init_time + self.steps * HOUR)


def by_station(runs: Iterable[Run]) -> dict[str, list[Run]]:
    grouped: dict[str, list[Run]] = {}
    for run in runs:
        grouped.setdefault(run.station, []).append(run)
    return grouped


def pseudo_runs_of(source: str, first_step_hours: int) -> str:
    """The group for one day of forecasts made some days before it.

    Its init time is nominal, and may be that of a real run, or of another day's pseudo-run.
    """
    return f"{source}{_PREVIOUS}{first_step_hours // 24 + 1}"


def source_of(group_name: str) -> str:
    return group_name.partition(_PREVIOUS)[0]


def temperatures_in(group: zarr.Group) -> int:
    return cast(int, group.attrs.get("temperatures", 0))


class RunGroup:
    """The group's attributes list its arrays, with a digest of their metadata that the store's seal covers."""

    def __init__(self, group: zarr.Group) -> None:
        self._group = group
        self.name = group.basename
        self.routes = list(cast(list[str], group.attrs.get("routes", [])))
        names = cast(list[str], group.attrs.get("arrays", []))
        if names and group.attrs["arrays_sha256"] != self._digest(names):
            raise DamageError(f"the list of arrays in {group.path} fails its checksum")
        self.cubes = {name: Cube.open(group, name) for name in names}
        self.labels: dict[str, list[Any]] = {axis: self.cubes[axis].read().tolist() if names else [] for axis in AXES}

    @property
    def weather(self) -> list[str]:
        return [name for name in WEATHER if name in self.cubes]

    @property
    def init_times(self) -> Array:
        return np.array(self.labels["init_time"], "datetime64[us]")

    def add(self, runs: Sequence[Run]) -> list[Run]:
        """Store what is not yet there, and return these runs as they now are.

        What is stored stands, with its time and route, for forecasts may have been issued from it.
        """
        self._make_room(runs)
        step_at = self._positions("step")
        stored: list[Run] = []
        added = 0
        for region, placed in self._placed(runs):
            block = self._read(region)
            for place, run in placed:
                if block["available_at"][place] == NEVER:
                    block["available_at"][place] = microseconds(run.available_at)
                    block["route"][place] = self.routes.index(run.route)
                    block["step_hours"][place] = run.step_hours
                steps = [step_at[step] for step in run.steps.tolist()]
                for name, values in run.values.items():
                    samples: tuple[Any, ...] = (*place, steps, *map(slice, values.shape[1:]))
                    held = block[name][samples]
                    block[name][samples] = np.where(np.isnan(held), values, held)
                    if name == TEMPERATURE:
                        added += _present(values[np.isnan(held)])
            self._write(region, block)
            stored += self._runs_in(region, block, dict.fromkeys(place for place, _ in placed))
        self._describe(added)
        return stored

    def stored_as(self, runs: Sequence[Run]) -> Iterator[tuple[Run, Run]]:
        """Each of these runs, beside what is stored under its station and init time."""
        for region, placed in self._placed(runs):
            stored = self._runs_in(region, self._read(region), (place for place, _ in placed))
            yield from zip((run for _, run in placed), stored, strict=True)

    def parts(self) -> Iterator[list[Run]]:
        """Every run, a chunk at a time."""
        for region in self._regions():
            block = self._read(region)
            if runs := self._runs_in(region, block, map(tuple, np.argwhere(block["available_at"] != NEVER))):
                yield runs

    def count(self, chosen: SampleTest) -> int:
        """The temperatures at the chosen stations and times."""
        return sum(_present(self._read(region)[TEMPERATURE][marks]) for region, marks in self._marked(chosen))

    def erase(self, chosen: SampleTest) -> int:
        """Erase all weather at the chosen stations and times, and count the temperatures."""
        erased = 0
        for region, marks in self._marked(chosen):
            block = self._read(region)
            erased += _present(block[TEMPERATURE][marks])
            for name in self.weather:
                block[name][marks] = np.nan
            emptied = np.isnan(block[TEMPERATURE]).all(axis=(2, 3))
            for name, variable in OF_EACH_RUN.items():
                block[name][emptied] = variable.missing
            self._write(region, block)
        if erased:
            self._describe(-erased)
        return erased

    def require_whole(self) -> None:
        for region in self._regions():
            self._read(region)

    def _make_room(self, runs: Sequence[Run]) -> None:
        wanted: dict[str, set[Any]] = {
            "station": {run.station for run in runs},
            "init_time": {microseconds(run.init_time) for run in runs},
            "step": set(np.unique(np.concatenate([run.steps for run in runs])).tolist()),
            "member": set(range(max(run.values[TEMPERATURE].shape[1] for run in runs))),
        }
        added = {axis: sorted(wanted[axis] - set(self.labels[axis])) for axis in AXES}
        self.labels = {axis: self.labels[axis] + added[axis] for axis in AXES}
        self.routes += sorted({run.route for run in runs} - set(self.routes))
        lengths = {axis: len(labels) for axis, labels in self.labels.items()}

        for name in {*COORDINATES, *OF_EACH_RUN, *(name for run in runs for name in run.values)} - set(self.cubes):
            self.cubes[name] = Cube.create(self._group, name, lengths)
        for name, cube in self.cubes.items():
            cube.grow(tuple(lengths[axis] for axis in VARIABLES[name].axes))
        for axis, labels in added.items():
            if labels:
                self.cubes[axis].write((slice(lengths[axis] - len(labels), None),), np.array(labels))

    def _describe(self, more_temperatures: int) -> None:
        names = sorted(self.cubes)
        description: dict[str, Any] = {"routes": self.routes, "arrays": names, "arrays_sha256": self._digest(names)}
        self._group.update_attributes(description | {"temperatures": temperatures_in(self._group) + more_temperatures})

    def _digest(self, names: Iterable[str]) -> str:
        return digest_of(self._group.store, [f"{self._group.path}/{name}/" for name in names])

    def _positions(self, axis: str) -> dict[Any, int]:
        return {label: position for position, label in enumerate(self.labels[axis])}

    def _regions(self) -> Iterator[Region]:
        """The [station, init_time] of each chunk of temperatures."""
        stations, init_times = self.cubes[TEMPERATURE].chunks[:2]
        for row in range(0, len(self.labels["station"]), stations):
            for column in range(0, len(self.labels["init_time"]), init_times):
                yield slice(row, row + stations), slice(column, column + init_times)

    def _placed(self, runs: Sequence[Run]) -> Iterator[tuple[Region, list[tuple[tuple[int, int], Run]]]]:
        """The runs by chunk, each with its [station, init_time] in that chunk."""
        stations, init_times = self.cubes[TEMPERATURE].chunks[:2]
        row_of, column_of = self._positions("station"), self._positions("init_time")
        by_corner: dict[tuple[int, int], list[tuple[tuple[int, int], Run]]] = {}
        for run in runs:
            row, column = row_of[run.station], column_of[microseconds(run.init_time)]
            place = row % stations, column % init_times
            by_corner.setdefault((row - place[0], column - place[1]), []).append((place, run))
        for (row, column), placed in by_corner.items():
            yield (slice(row, row + stations), slice(column, column + init_times)), placed

    def _marked(self, chosen: SampleTest) -> Iterator[tuple[Region, Array]]:
        """The chunks in which a stored run has a chosen time, with those times as [station, init_time, step]."""
        has_run = self.cubes["available_at"].read() != NEVER
        valid_times = self.init_times[:, np.newaxis] + np.array(self.labels["step"]) * HOUR
        marks = np.stack([chosen(station, valid_times) for station in self.labels["station"]])
        marks &= has_run[:, :, np.newaxis]
        return ((region, marks[region]) for region in self._regions() if marks[region].any())

    def _read(self, region: Region) -> dict[str, Array]:
        return {name: self.cubes[name].read(region) for name in (*OF_EACH_RUN, *self.weather)}

    def _write(self, region: Region, block: Mapping[str, Array]) -> None:
        for name, values in block.items():
            self.cubes[name].write(region, values)

    def _runs_in(self, region: Region, block: Mapping[str, Array], places: Iterable[tuple[int, ...]]) -> list[Run]:
        stations, init_times = self.labels["station"][region[0]], self.init_times[region[1]]
        steps = np.array(self.labels["step"])
        ascending, others = np.argsort(steps), [name for name in self.weather if name != TEMPERATURE]
        runs = []
        for row, column in places:
            celsius = block[TEMPERATURE][row, column]
            present = ~np.isnan(celsius)
            its_steps, its_members = ascending[present.any(axis=1)[ascending]], present.any(axis=0)
            values = {name: block[name][row, column, its_steps] for name in others}
            run = Run(
                station=stations[row],
                init_time=init_times[column],
                available_at=np.datetime64(int(block["available_at"][row, column]), "us"),
                route=self.routes[block["route"][row, column]],
                step_hours=int(block["step_hours"][row, column]),
                steps=steps[its_steps],
                values={TEMPERATURE: celsius[its_steps][:, its_members]} | values,
            )
            runs.append(run)
        return runs


def _present(values: Array) -> int:
    return int(np.count_nonzero(~np.isnan(values)))
