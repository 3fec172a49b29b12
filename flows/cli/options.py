"""The options that several commands share, and how their text is read."""

import datetime as dt
from pathlib import Path
from typing import Annotated

import typer

RECIPES = "adaptive (default), classic, equal or single:SOURCE."
DISTRIBUTIONS = "t (default), normal or logistic."


def _date(text: str) -> dt.date:
    try:
        date = dt.date.fromisoformat(text)
    except ValueError:
        raise typer.BadParameter(f"{text!r} is not a date. Write it as 2026-03-01.") from None
    if not 1900 <= date.year <= 2099:
        raise typer.BadParameter(f"{text} is not between 1900 and 2099.")
    return date


def _clock(text: str) -> dt.time:
    try:
        hour, minute = map(int, text.upper().removesuffix("Z").split(":"))
        return dt.time(hour, minute, tzinfo=dt.UTC if text.upper().endswith("Z") else None)
    except ValueError:
        raise typer.BadParameter(
            f"{text!r} is not a time of day. Write it as 12:00 for local time, or 09:00Z for UTC."
        ) from None


def _target(text: str) -> str:
    if (name := text.strip().lower()) not in ("tmax", "tmin"):
        raise typer.BadParameter(f"{text!r} is not a target. Choose tmax for the day's high, or tmin for its low.")
    return name


def _moment(text: str) -> dt.datetime:
    try:
        moment = dt.datetime.fromisoformat(text.upper())
    except ValueError:
        raise typer.BadParameter(f"{text!r} is not a time. Write it as 2026-03-01T12:00Z.") from None
    if moment.tzinfo is None:
        raise typer.BadParameter(f"{text} has no time zone. Add Z for UTC, or an offset such as +09:00.")
    _date(moment.date().isoformat())
    return moment


def _station_names(incomplete: str) -> list[str]:
    from emos.core.stations import load_stations

    stations = load_stations().values()
    names = {name for one in stations for name in (one.icao, one.city.lower().replace(" ", "-"))}
    return sorted(name for name in names if name.startswith(incomplete))


_FROM = typer.Option("--from", parser=_date, metavar="DATE", help="First date.")
_TO = typer.Option("--to", parser=_date, metavar="DATE", help="Last date, included.")
First = Annotated[dt.date, _FROM]
MaybeFirst = Annotated[dt.date | None, _FROM]
Last = Annotated[dt.date, _TO]
MaybeLast = Annotated[dt.date | None, _TO]
Clocks = Annotated[
    list[dt.time] | None,
    typer.Option(
        "--at",
        parser=_clock,
        metavar="HH:MM[Z]",
        help="Time of deciding, local or UTC. Repeat to compare. Default: 12:00.",
    ),
]
AsOf = Annotated[
    dt.datetime | None,
    typer.Option("--as-of", parser=_moment, metavar="TIME", help="Use only what was public then. Default: now."),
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
        parser=_target,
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
Day = Annotated[dt.date, typer.Argument(parser=_date, metavar="DATE", help="The local day that is forecast.")]
ReplayClock = Annotated[
    dt.time | None, typer.Option("--at", parser=_clock, metavar="HH:MM[Z]", help="Replay a decision at this time.")
]
Columns = Annotated[
    list[str] | None,
    typer.Option("--column", metavar="NAME=THEIRS", help="Read the file's column THEIRS as NAME. Repeats."),
]
SheetName = Annotated[str | None, typer.Option("--sheet", metavar="NAME", help="Read only this sheet of a workbook.")]
