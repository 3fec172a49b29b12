"""A data folder from Python. Each method returns what its command prints with `--json`, and writes no report."""

import datetime as dt
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from emos.api.arguments import flag, listed, numbers, refusal, text, whole_number
from emos.core.clock import utc_now
from emos.core.errors import InputError
from emos.core.targets import TMAX
from emos.features.recipes import recipe_named
from emos.report.files import content_of
from emos.report.writing import plain
from flows import words
from flows.commands.backtest import Asked, backtest_reports
from flows.commands.forecast import forecast_at
from flows.folder import DataFolder
from flows.stages.desk import Scope, positions_at, ticket_at
from flows.stages.fit import Question

if TYPE_CHECKING:
    import xarray

T = TypeVar("T")
# One, several, or none for the command's default.
Names: TypeAlias = str | Iterable[str] | None
Moment: TypeAlias = str | dt.datetime | None


class Workspace(DataFolder):
    def runs(self, source: str) -> "xarray.Dataset":
        """A source's stored runs, lazily: `temperature_2m` in °C over station, init_time, step and member."""
        return self.store.runs(text("source", source))

    def forecast(
        self,
        as_of: Moment = None,
        *,
        station: Names = None,
        venue: Names = None,
        target: Names = None,
        recipe: str | None = None,
        distribution: str = "t",
        debias: bool = True,
    ) -> dict[str, Any]:
        """The coming days' `ladders`, and the paper `portfolio`."""
        venues = _each("venue", venue, str.lower)
        chosen = self.stations.select(_each("station", station, str), venues)
        method = recipe_named(_recipe(recipe), family=text("distribution", distribution), debias=flag("debias", debias))
        question = Question(chosen, venues, method, _moment(as_of))
        return dict(plain(forecast_at(self, question, _each("target", target, words.target) or [TMAX.name])))

    def trades(
        self,
        as_of: Moment = None,
        *,
        station: Names = None,
        venue: Names = None,
        target: Names = None,
        recipe: str | None = None,
        bankroll: float | None = None,
    ) -> dict[str, Any]:
        """The order ticket: its `trades`, net of what is held."""
        if bankroll is not None and not ((money := numbers("bankroll", bankroll)).ndim == 0 and 0 < money <= 1e9):
            raise refusal("bankroll", "a number above 0 and up to a billion", bankroll)
        scope = self._scope(station, venue, target, recipe)
        return dict(plain(ticket_at(self, _moment(as_of), scope, None if bankroll is None else float(bankroll))))

    def positions(
        self,
        as_of: Moment = None,
        *,
        station: Names = None,
        venue: Names = None,
        target: Names = None,
        recipe: str | None = None,
    ) -> dict[str, Any]:
        """The user's own `positions`, and their record."""
        return dict(plain(positions_at(self, _moment(as_of), self._scope(station, venue, target, recipe))))

    def backtest(
        self,
        first: str | dt.date,
        last: str | dt.date,
        *,
        lead: int = 1,
        at: Names | dt.time = None,
        station: Names = None,
        venue: Names = None,
        target: Names = None,
        recipe: Names = None,
        distribution: Names = None,
        debias: bool = True,
        drop_sources: bool = False,
        without: Names = None,
    ) -> dict[str, Any]:
        """The report of a replay of the dates `first` to `last`: its `answer`, `pooled` scores and `stations`."""
        asked = Asked(
            _one("first", first, words.date),
            _one("last", last, words.date),
            whole_number("lead", lead, 0, words.LONGEST_LEAD_DAYS),
            times=_each("at", at, words.clock),
            stations=_each("station", station, str),
            venues=_each("venue", venue, str.lower),
            targets=_each("target", target, words.target),
            recipes=_each("recipe", recipe, str),
            distributions=_each("distribution", distribution, str),
            debias=flag("debias", debias),
            drop_sources=flag("drop_sources", drop_sources),
            without=_each("without", without, str),
        )
        return dict(plain(content_of(backtest_reports(self, asked))))

    def _scope(self, station: Names, venue: Names, target: Names, recipe: str | None) -> Scope:
        named = _each("station", station, str), _each("venue", venue, str.lower), _each("target", target, words.target)
        return Scope.named(self.stations, *named, _recipe(recipe))


def _recipe(name: object) -> str | None:
    return None if name is None else text("recipe", name)


def _moment(as_of: object) -> dt.datetime:
    return utc_now() if as_of is None else _one("as_of", as_of, words.moment)


def _each(argument: str, given: object, read: Callable[[str], T]) -> list[T]:
    if given is None:
        return []
    values = [given] if isinstance(given, str | dt.time) else listed(argument, given, "a name or a list of them")
    return list(dict.fromkeys(_one(argument, value, read) for value in values))


def _one(argument: str, value: object, read: Callable[[str], T]) -> T:
    """Dates and times are read as the command line reads their text. A bare midnight is a date."""
    if isinstance(value, dt.time):
        value = value.isoformat("minutes").replace("+00:00", "Z")
    elif isinstance(value, dt.date):
        value = value.isoformat().removesuffix("T00:00:00")
    written = text(argument, value)
    try:
        return read(written)
    except InputError as error:
        raise InputError(f"{argument}: {error}") from None
