"""The commands that a trader works from."""

from typing import Annotated

import typer

from flows.cli import options
from flows.cli.context import now, workspace_of

app = typer.Typer()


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

    workspace = workspace_of(context)
    chosen = workspace.stations.select(station or (), venue or ())
    method = recipe_named(recipe, family=distribution, debias=debias)
    forecast(workspace, Question(chosen, venue or (), method, as_of or now()), bool(station), as_json)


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

    workspace = workspace_of(context)
    is_chosen = recipe or distribution != "t" or not debias
    method = recipe_named(recipe, family=distribution, debias=debias) if is_chosen else None
    asked = Asked(workspace.stations.select([station], venue or ()), date, lead, at, method, venue or ())
    explain_forecast(workspace, asked, now(), as_json)
