"""The commands that say how good forecasts are."""

from pathlib import Path
from typing import Annotated

import typer

from emos.core.clock import utc_now
from flows.cli import options
from flows.cli.context import workspace_of
from flows.words import LONGEST_LEAD_DAYS

app = typer.Typer()


@app.command()
def report(
    context: typer.Context,
    station: options.StationNames = None,
    venue: options.Venues = None,
    target: options.Targets = None,
    out: options.Out = None,
    as_json: options.Json = False,
) -> None:
    """Score the issued forecasts against the market, station by station."""
    from flows.display.publish import publish
    from flows.stages.score import issued_reports

    workspace = workspace_of(context)
    shown = [one.icao for one in workspace.stations.select(station or (), venue or ())]
    reports, others = issued_reports(workspace, utc_now(), target or (), shown, venue or ())
    publish(reports, out or workspace.reports / "issued", as_json, also_on_page=others)


@app.command()
def backtest(
    context: typer.Context,
    first: options.First,
    last: options.Last,
    lead: Annotated[
        int, typer.Option(min=0, max=LONGEST_LEAD_DAYS, metavar="DAYS", help="Days before each date to decide.")
    ] = 1,
    at: options.Clocks = None,
    station: options.StationNames = None,
    venue: options.Venues = None,
    target: options.Targets = None,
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
    from flows.commands.backtest import Asked, backtest_reports
    from flows.display.publish import publish

    workspace = workspace_of(context)
    asked = Asked(
        first,
        last,
        lead,
        times=at or (),
        stations=station or (),
        venues=venue or (),
        targets=target or (),
        recipes=recipe or (),
        distributions=distribution or (),
        debias=debias,
        drop_sources=drop_sources,
        without=without or (),
    )
    publish(backtest_reports(workspace, asked), out or workspace.reports / "backtest", as_json)


@app.command()
def audit(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A table with predicted_prob and outcome.")],
    tiers: Annotated[int, typer.Option(min=2, max=100, help="How many confidence tiers.")] = 10,
    column: options.Columns = None,
    sheet: options.SheetName = None,
    day_first: options.DayFirst = None,
    out: options.Out = None,
    as_json: options.Json = False,
) -> None:
    """Calibration audit of anyone's probabilities."""
    from flows.commands.audit import audit_file
    from ingest.files.given import Given

    audit_file(file, Given(day_first=day_first, sheet=sheet, columns=column or ()), tiers, out, as_json)


@app.command()
def verify(
    context: typer.Context,
    folder: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", help="A backtest's folder. Default: what was issued.")
    ] = None,
    target: options.Targets = None,
    recalibration: Annotated[
        bool, typer.Option("--recalibration", help="If it passes, compare recalibrators on it.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Check that the saved fits reproduce the recorded forecasts."""
    from flows.commands.verify import verify

    verify(workspace_of(context), folder, target or (), recalibration, as_json)


@app.command()
def demo(context: typer.Context, out: options.Out = None, as_json: options.Json = False) -> None:
    """The whole pipeline offline, on simulated data."""
    from flows.commands.demo import demo

    demo(out or workspace_of(context).reports / "simulated-demo", as_json)
