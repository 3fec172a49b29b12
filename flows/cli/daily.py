"""The commands that keep the forecasts coming."""

from typing import Annotated

import typer

from emos.core.clock import utc_now
from flows.cli import options
from flows.cli.context import has_prefect_server, is_verbose, workspace_of

app = typer.Typer()


@app.command()
def run(
    context: typer.Context,
    station: options.StationNames = None,
    venue: options.Venues = None,
    target: options.Targets = None,
    recipe: options.RecipeName = None,
    as_json: options.Json = False,
) -> None:
    """Fetch, forecast, record and score. After the first run of a UTC day, only what is new."""
    workspace = workspace_of(context)
    if has_prefect_server():
        from flows.orchestration.runs import daily_flow, run_now

        run_now(daily_flow, workspace.address, station or [], venue or [], recipe, as_json, is_verbose(context), target)
    else:
        from flows.commands.run import run_daily

        run_daily(workspace, station or [], venue or [], recipe, as_json, targets=target or ())


@app.command()
def serve(
    context: typer.Context,
    cron: Annotated[str, typer.Option(help="The schedule, in UTC.")] = "0 * * * *",
    port: Annotated[int, typer.Option(min=1, max=65535, help="For the Prefect server that it starts.")] = 4200,
    station: options.StationNames = None,
    venue: options.Venues = None,
    recipe: options.RecipeName = None,
) -> None:
    """Do `run` on a schedule, by default every hour."""
    from emos.features.recipes import recipe_named
    from flows.orchestration.serve import serve

    serve(workspace_of(context), station or [], venue or [], recipe_named(recipe).name, cron, port, is_verbose(context))


@app.command()
def status(
    context: typer.Context,
    station: options.StationNames = None,
    venue: options.Venues = None,
    target: options.Targets = None,
    check: Annotated[bool, typer.Option("--check", help="Ask each feed one small question.")] = False,
    as_json: options.Json = False,
) -> None:
    """What the store holds and lacks. Exits non-zero when it is stale."""
    from flows.commands.status import status

    workspace = workspace_of(context)
    shown = [one.icao for one in workspace.stations.select(station or (), venue or ())]
    status(workspace, shown, utc_now(), check, as_json, target or ())


@app.command()
def stations(
    context: typer.Context,
    station: options.StationNames = None,
    venue: options.Venues = None,
    as_json: options.Json = False,
) -> None:
    """The stations and their market rules."""
    from flows.commands.stations import list_stations

    list_stations(workspace_of(context).stations.select(station or (), venue or ()), utc_now(), as_json)
