"""The options that several commands share."""

import datetime as dt
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from emos.core.errors import InputError
from flows import words

RECIPES = "adaptive (default), classic, equal or single:SOURCE."
DISTRIBUTIONS = "t (default), normal or logistic."


def _parser(read: Callable[[str], object]) -> Callable[[str], object]:
    """Typer then names the option."""

    def parse(text: str) -> object:
        try:
            return read(text)
        except InputError as error:
            raise typer.BadParameter(str(error)) from None

    return parse


def _station_names(incomplete: str) -> list[str]:
    from emos.core.stations import load_stations

    stations = load_stations().values()
    names = {name for one in stations for name in (one.icao, one.city.lower().replace(" ", "-"))}
    return sorted(name for name in names if name.startswith(incomplete))


_FROM = typer.Option("--from", parser=_parser(words.date), metavar="DATE", help="First date.")
_TO = typer.Option("--to", parser=_parser(words.date), metavar="DATE", help="Last date, included.")
First = Annotated[dt.date, _FROM]
MaybeFirst = Annotated[dt.date | None, _FROM]
Last = Annotated[dt.date, _TO]
MaybeLast = Annotated[dt.date | None, _TO]
Clocks = Annotated[
    list[dt.time] | None,
    typer.Option(
        "--at",
        parser=_parser(words.clock),
        metavar="HH:MM[Z]",
        help="Time of deciding, local or UTC. Repeat to compare. Default: 12:00.",
    ),
]
AsOf = Annotated[
    dt.datetime | None,
    typer.Option(
        "--as-of", parser=_parser(words.moment), metavar="TIME", help="Use only what was public then. Default: now."
    ),
]
StationNames = Annotated[
    list[str] | None, typer.Option("--station", autocompletion=_station_names, help="ICAO code or city. Repeats.")
]
Venues = Annotated[
    list[str] | None, typer.Option("--venue", parser=str.lower, metavar="NAME", help="Only this venue. Repeats.")
]
Targets = Annotated[
    list[str] | None,
    typer.Option(
        "--target",
        callback=lambda names: names and list(dict.fromkeys(names)),
        parser=_parser(words.target),
        autocompletion=lambda: ["tmax", "tmin"],
        metavar="tmax|tmin",
        help="The day's high or its low. Repeats.",
    ),
]
RecipeName = Annotated[str | None, typer.Option("--recipe", help=RECIPES)]
Distribution = Annotated[str, typer.Option("--distribution", help=DISTRIBUTIONS)]
Debias = Annotated[bool, typer.Option("--debias/--no-debias", help="Correct each source by its past errors.")]
Out = Annotated[Path | None, typer.Option("--out", metavar="DIR", help="Folder for the report and its tables.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON instead of tables.")]
DayFirst = Annotated[
    bool | None, typer.Option("--day-first/--month-first", help="How to read a date such as 01/02/2026.")
]
Day = Annotated[
    dt.date, typer.Argument(parser=_parser(words.date), metavar="DATE", help="The local day that is forecast.")
]
ReplayClock = Annotated[
    dt.time | None,
    typer.Option("--at", parser=_parser(words.clock), metavar="HH:MM[Z]", help="Replay a decision at this time."),
]
Columns = Annotated[
    list[str] | None,
    typer.Option("--column", metavar="NAME=THEIRS", help="Read the file's column THEIRS as NAME. Repeats."),
]
SheetName = Annotated[str | None, typer.Option("--sheet", metavar="NAME", help="Read only this sheet of a workbook.")]
