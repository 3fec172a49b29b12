"""The `emos` command. Each command parses its options and only then imports what does the work."""

import datetime as dt
import io
import logging
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from emos.core.errors import InputError
from flows import options
from flows.display.messages import explain, show_messages, timed

if TYPE_CHECKING:
    from flows.workspace import Workspace

log = logging.getLogger(__name__)

_INTERRUPTED = 130

app = typer.Typer(
    help="Calibrated probabilities for the daily high at airports, scored against temperature markets.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


@app.callback()
def _global_options(
    context: typer.Context,
    data: Annotated[
        str | None, typer.Option(metavar="DIR", help="The data folder, or s3://bucket/prefix. Or set EMOS_DATA.")
    ] = None,
    verbose: Annotated[
        bool, typer.Option("--verbose", help="Say what each stage and job does, and how long it took.")
    ] = False,
) -> None:
    context.obj = data
    show_messages(verbose=verbose)
    context.with_resource(timed(f"emos {context.invoked_subcommand}"))


@app.command()
def run(
    context: typer.Context,
    station: options.StationNames = None,
    venue: options.Venues = None,
    recipe: options.RecipeName = None,
    as_json: options.Json = False,
) -> None:
    """The daily job: fetch, fit, forecast, record, score and write the report."""
    workspace = _workspace(context)
    if _has_prefect_server():
        from flows.orchestration.runs import daily_flow, run_now

        run_now(daily_flow, workspace.address, station or [], venue or [], recipe, as_json, _is_verbose(context))
    else:
        from flows.commands.run import run_daily

        run_daily(workspace, station or [], venue or [], recipe, as_json)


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
    if _has_prefect_server() and not dry_run:
        from flows.orchestration.runs import backfill_flow, run_now

        run_now(backfill_flow, _workspace(context).address, asked, as_json)
    else:
        backfill(_workspace(context), asked, as_json)


@app.command()
def serve(
    context: typer.Context,
    cron: Annotated[str, typer.Option(help="The schedule, in UTC.")] = "0 9 * * *",
    port: Annotated[int, typer.Option(min=1, max=65535, help="For the Prefect server that it starts.")] = 4200,
    station: options.StationNames = None,
    venue: options.Venues = None,
    recipe: options.RecipeName = None,
) -> None:
    """Run the daily job on a schedule."""
    from emos.features.recipes import recipe_named
    from flows.orchestration.serve import serve

    serve(_workspace(context), station or [], venue or [], recipe_named(recipe).name, cron, port, _is_verbose(context))


@app.command("import")
def import_(
    context: typer.Context,
    files: Annotated[
        list[Path] | None, typer.Argument(metavar="FILE...", help="CSV, gzipped CSV, Parquet or GRIB.")
    ] = None,
    table: Annotated[str | None, typer.Option(help="Which table the files hold, if their columns leave doubt.")] = None,
    unit: Annotated[str | None, typer.Option(metavar="C|F", help="For files that have no unit column.")] = None,
    station: Annotated[
        str | None, typer.Option(metavar="NAME", help="For files that lack a station, or name it otherwise.")
    ] = None,
    day_first: options.DayFirst = None,
    source: Annotated[str | None, typer.Option(metavar="NAME", help="Read the files as GRIB from this model.")] = None,
    delay: Annotated[
        float,
        typer.Option(min=0, max=240, metavar="HOURS", help="With --source: from a run's start until it is public."),
    ] = 12,
    undo: Annotated[bool, typer.Option("--undo", help="Take back the latest import not yet undone.")] = False,
    as_json: options.Json = False,
) -> None:
    """Load forecasts, observations, reports, predictors, prices or results."""
    if undo == bool(files):
        raise InputError("Name the files to import, or give --undo alone.")
    if not files:
        from flows.commands import upkeep

        upkeep.undo(_workspace(context), as_json)
        return
    from flows.commands.importing import import_files, import_grib

    if source is None:
        import_files(_workspace(context), files, table, day_first, as_json, unit=unit, station=station)
    else:
        import_grib(_workspace(context), files, source, delay, as_json, station=station)


@app.command()
def remove(
    context: typer.Context,
    source: Annotated[list[str] | None, typer.Option(help="A weather model, metar, cli or a venue. Repeats.")] = None,
    station: options.StationNames = None,
    first: options.MaybeFirst = None,
    last: options.MaybeLast = None,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    as_json: options.Json = False,
) -> None:
    """Delete fetched or imported records, never issued forecasts."""
    from flows.commands import upkeep

    upkeep.remove(_workspace(context), source or (), station or (), first, last, yes, as_json)


@app.command()
def backup(
    context: typer.Context, folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")]
) -> None:
    """Make a checked copy of the data, safe while others write."""
    from flows.commands import upkeep

    upkeep.backup(_workspace(context), folder)


@app.command()
def restore(context: typer.Context) -> None:
    """Check the store and, if it is damaged, go back to its last whole version."""
    from flows.commands import upkeep

    upkeep.restore(_workspace(context))


@app.command()
def forecast(
    context: typer.Context,
    as_of: options.AsOf = None,
    station: options.StationNames = None,
    venue: options.Venues = None,
    recipe: options.RecipeName = None,
    distribution: options.Distribution = "t",
    debias: options.Debias = True,
    as_json: options.Json = False,
) -> None:
    """Bin probabilities from the store, beside the market's."""
    from emos.features.recipes import recipe_named
    from flows.commands.forecast import forecast
    from flows.stages.fit import Question

    workspace = _workspace(context)
    chosen = workspace.stations.select(station or (), venue or ())
    method = recipe_named(recipe, family=distribution, debias=debias)
    forecast(workspace, Question(chosen, venue or (), method, as_of or _now()), bool(station), as_json)


@app.command()
def backtest(
    context: typer.Context,
    first: options.First,
    last: options.Last,
    lead: Annotated[int, typer.Option(min=0, max=15, metavar="DAYS", help="Days before each date to decide.")] = 1,
    at: options.Clocks = None,
    station: options.StationNames = None,
    venue: options.Venues = None,
    recipe: Annotated[list[str] | None, typer.Option(help=f"{options.RECIPES} Repeat to compare.")] = None,
    distribution: Annotated[list[str] | None, typer.Option(help=f"{options.DISTRIBUTIONS} Repeat to compare.")] = None,
    debias: options.Debias = True,
    drop_sources: Annotated[bool, typer.Option("--drop-sources", help="Also replay without each source.")] = False,
    without: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Show what a source or a predictor gains. It repeats.")
    ] = None,
    out: options.Out = None,
    as_json: options.Json = False,
) -> None:
    """Replay past days and score them against the market."""
    from emos.features.recipes import recipe_named
    from flows.commands.backtest import Replay, replay_report
    from flows.display.publish import publish

    workspace = _workspace(context)
    chosen = [one.icao for one in workspace.stations.select(station or (), venue or ())]
    recipes = [
        recipe_named(name, family=family, debias=debias) for name in recipe or [""] for family in distribution or ["t"]
    ]
    clock, *other_clocks = at or [dt.time(12)]
    replay = Replay(
        first,
        last,
        lead,
        clock,
        recipes[0],
        recipes[1:],
        drop_sources,
        chosen,
        venue or (),
        without or (),
        other_clocks,
    )
    replayed = replay_report(workspace.store, workspace.stations, replay, workspace.settings.paper)
    publish(replayed, out or workspace.reports / "backtest", as_json)


@app.command("explain")
def explain_(
    context: typer.Context,
    station: Annotated[str, typer.Argument(metavar="STATION", help="ICAO code or city.")],
    date: options.Day,
    lead: Annotated[
        int | None, typer.Option(min=0, max=15, metavar="DAYS", help="Days before the date. Default: 1.")
    ] = None,
    at: options.ReplayClock = None,
    venue: options.Venues = None,
    recipe: options.RecipeName = None,
    distribution: options.Distribution = "t",
    debias: options.Debias = True,
    as_json: options.Json = False,
) -> None:
    """Why a forecast is what it is: the one issued, or else a replay."""
    from emos.features.recipes import recipe_named
    from flows.commands.explain import Asked, explain_forecast

    workspace = _workspace(context)
    is_chosen = recipe or distribution != "t" or not debias
    method = recipe_named(recipe, family=distribution, debias=debias) if is_chosen else None
    asked = Asked(workspace.stations.select([station], venue or ()), date, lead, at, method, venue or ())
    explain_forecast(workspace, asked, _now(), as_json)


@app.command()
def report(
    context: typer.Context,
    station: options.StationNames = None,
    venue: options.Venues = None,
    out: options.Out = None,
    as_json: options.Json = False,
) -> None:
    """Score the issued forecasts against the market, station by station."""
    from flows.display.publish import publish
    from flows.stages.score import issued_report

    workspace = _workspace(context)
    shown = [one.icao for one in workspace.stations.select(station or (), venue or ())]
    publish(issued_report(workspace, _now(), shown, venue or ()), out or workspace.reports / "issued", as_json)


@app.command()
def audit(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A table with predicted_prob and outcome.")],
    tiers: Annotated[int, typer.Option(min=2, max=100, help="How many confidence tiers.")] = 10,
    day_first: options.DayFirst = None,
    out: options.Out = None,
    as_json: options.Json = False,
) -> None:
    """Calibration audit of anyone's probabilities."""
    from flows.commands.audit import audit_file

    audit_file(file, day_first, tiers, out, as_json)


@app.command()
def verify(
    context: typer.Context,
    folder: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", help="A backtest's folder. Default: what was issued.")
    ] = None,
    recalibration: Annotated[
        bool, typer.Option("--recalibration", help="If it passes, compare recalibrators on it.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Check that the saved fits reproduce the recorded forecasts."""
    from flows.commands.verify import verify

    verify(_workspace(context), folder, recalibration, as_json)


@app.command()
def status(
    context: typer.Context,
    station: options.StationNames = None,
    venue: options.Venues = None,
    check: Annotated[bool, typer.Option("--check", help="Ask each feed one small question.")] = False,
    as_json: options.Json = False,
) -> None:
    """What the store holds and lacks. Exits non-zero when it is stale."""
    from flows.commands.status import status

    workspace = _workspace(context)
    status(
        workspace, [one.icao for one in workspace.stations.select(station or (), venue or ())], _now(), check, as_json
    )


@app.command()
def stations(
    context: typer.Context,
    station: options.StationNames = None,
    venue: options.Venues = None,
    as_json: options.Json = False,
) -> None:
    """The stations and their market rules."""
    from flows.commands.stations import list_stations

    list_stations(_workspace(context).stations.select(station or (), venue or ()), _now(), as_json)


@app.command()
def demo(context: typer.Context, out: options.Out = None, as_json: options.Json = False) -> None:
    """The whole pipeline offline, on simulated data."""
    from flows.commands.demo import demo

    demo(out or _workspace(context).reports / "simulated-demo", as_json)


def main(arguments: list[str] | None = None) -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    sys.unraisablehook = _stop_on_ctrl_c
    show_messages()
    try:
        app(arguments, prog_name="emos")
    except Exception as error:
        # A compiled module that is interrupted as it loads raises an ImportError instead.
        if isinstance(error.__context__, KeyboardInterrupt):
            sys.exit(_INTERRUPTED)
        if os.environ.get("EMOS_DEBUG"):
            raise
        log.error(f"emos: {explain(error)}")
        sys.exit(1)


def _stop_on_ctrl_c(ignored: "sys.UnraisableHookArgs") -> None:
    """In a finaliser or at exit, Python would print Ctrl-C as a traceback and carry on."""
    if ignored.exc_type is KeyboardInterrupt:
        sys.stdout.flush()
        os._exit(_INTERRUPTED)
    sys.__unraisablehook__(ignored)


def _workspace(context: typer.Context) -> "Workspace":
    from flows.workspace import Workspace

    return Workspace.at(context.obj)


def _is_verbose(context: typer.Context) -> bool:
    return bool(context.find_root().params["verbose"])


def _has_prefect_server() -> bool:
    """Without one, Prefect would spend seconds starting a server only to throw its records away."""
    return bool(os.environ.get("PREFECT_API_URL"))


def _now() -> dt.datetime:
    return dt.datetime.now(dt.UTC)
