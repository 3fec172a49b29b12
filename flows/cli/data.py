"""The commands that fill and look after the store."""

from pathlib import Path
from typing import Annotated
from zoneinfo import ZoneInfo, available_timezones

import typer

from emos.core.errors import InputError
from flows.cli import options
from flows.cli.context import has_prefect_server, workspace_of

app = typer.Typer()


@app.command()
def backfill(
    context: typer.Context,
    first: options.First,
    last: options.Last,
    station: options.StationNames = None,
    venue: options.Venues = None,
    source: Annotated[list[str] | None, typer.Option(help="A weather model, metar or a venue. Repeats.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only state the requests and bytes.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask before more than 2 GB.")] = False,
    dask: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Fetch GRIB on this Dask cluster.")] = None,
    as_json: options.Json = False,
) -> None:
    """Fetch history. It resumes where it stopped."""
    from flows.commands.backfill import Backfill, backfill

    asked = Backfill(first, last, station or (), venue or (), source or (), dry_run, yes, dask)
    if has_prefect_server() and not dry_run:
        from flows.orchestration.runs import backfill_flow, run_now

        run_now(backfill_flow, workspace_of(context).address, asked, as_json)
    else:
        backfill(workspace_of(context), asked, as_json)


def _zone(name: str) -> ZoneInfo:
    zones = {zone.lower(): zone for zone in available_timezones() if "/" in zone or zone == "UTC"}
    if name.lower() not in zones:
        raise typer.BadParameter(f"{name!r} is no time zone. Write UTC, or one such as America/New_York.")
    return ZoneInfo(zones[name.lower()])


@app.command("import")
def import_(
    context: typer.Context,
    files: Annotated[list[Path] | None, typer.Argument(metavar="FILE...", help="CSV, .xlsx, Parquet or GRIB.")] = None,
    table: Annotated[str | None, typer.Option(help="Which table the files hold, if their columns leave doubt.")] = None,
    unit: Annotated[str | None, typer.Option(metavar="C|F|tenths", help="For files that have no unit column.")] = None,
    station: Annotated[
        str | None, typer.Option(metavar="NAME", help="For files that lack a station, or name it otherwise.")
    ] = None,
    truth: Annotated[
        str | None, typer.Option(metavar="NAME", help="For observations that have no truth column.")
    ] = None,
    zone: Annotated[
        ZoneInfo | None,
        typer.Option(parser=_zone, metavar="NAME", help="For times that have none: UTC, or one such as Europe/London."),
    ] = None,
    column: options.Columns = None,
    model: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="A column that holds one model's forecasts. Repeats.")
    ] = None,
    sheet: options.SheetName = None,
    day_first: options.DayFirst = None,
    source: Annotated[str | None, typer.Option(metavar="NAME", help="Read the files as GRIB from this model.")] = None,
    delay: Annotated[
        float,
        typer.Option(min=0, max=240, metavar="HOURS", help="With --source: from a run's start until it is public."),
    ] = 12,
    undo: Annotated[bool, typer.Option("--undo", help="Take back the latest import not yet undone.")] = False,
    as_json: options.Json = False,
) -> None:
    """Load forecasts, observations, reports, predictors, prices, results or your own fills."""
    if undo == bool(files):
        raise InputError("Name the files to import, or give --undo alone.")
    if not files:
        from flows.commands import upkeep

        upkeep.undo(workspace_of(context), as_json)
        return
    from flows.commands.importing import import_files, import_grib
    from ingest.files.given import Given

    given = Given(table, day_first, unit, station, truth, zone, sheet, column or (), model or ())
    if source is None:
        import_files(workspace_of(context), files, given, as_json)
    elif given != Given(station=station):
        raise InputError("--source is for GRIB files, which take only --station and --delay beside it.")
    else:
        import_grib(workspace_of(context), files, source, delay, as_json, station=station)


@app.command()
def remove(
    context: typer.Context,
    source: Annotated[
        list[str] | None, typer.Option(help="A weather model, predictor, truth or venue, or fills. Repeats.")
    ] = None,
    station: options.StationNames = None,
    first: options.MaybeFirst = None,
    last: options.MaybeLast = None,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    as_json: options.Json = False,
) -> None:
    """Delete fetched or imported records, never issued forecasts."""
    from flows.commands import upkeep

    upkeep.remove(workspace_of(context), source or (), station or (), first, last, yes, as_json)


@app.command()
def backup(
    context: typer.Context, folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")]
) -> None:
    """Make a checked copy of the data, safe while others write."""
    from flows.commands import upkeep

    upkeep.backup(workspace_of(context), folder)


@app.command()
def restore(context: typer.Context) -> None:
    """Check the store and, if it is damaged, go back to its last whole version."""
    from flows.commands import upkeep

    upkeep.restore(workspace_of(context))
