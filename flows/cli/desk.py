"""The commands that a trader works from."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from emos.core.clock import utc_now
from flows.cli import options
from flows.cli.context import workspace_of
from flows.words import LONGEST_LEAD_DAYS

app = typer.Typer()


def _number(least: float, most: float) -> Callable[[str], float]:
    """Click's own ranges let NaN through."""

    def parse(text: str) -> float:
        with suppress(ValueError):
            if least <= float(text) <= most:
                return float(text)
        raise typer.BadParameter(f"{text!r} is not a number from {least:g} to {most:,.0f}.")

    return parse


@app.command()
def forecast(
    context: typer.Context,
    as_of: options.AsOf = None,
    station: options.StationNames = None,
    venue: options.Venues = None,
    target: options.Targets = None,
    recipe: options.RecipeName = None,
    distribution: options.Distribution = "t",
    debias: options.Debias = True,
    as_json: options.Json = False,
) -> None:
    """Tomorrow's forecasts beside the market's. With --station, every bin."""
    from emos.features.recipes import recipe_named
    from flows.commands.forecast import forecast
    from flows.stages.fit import Question

    workspace = workspace_of(context)
    chosen = workspace.stations.select(station or (), venue or ())
    method = recipe_named(recipe, family=distribution, debias=debias)
    question = Question(chosen, venue or (), method, as_of or utc_now())
    forecast(workspace, question, target or ["tmax"], bool(station), as_json)


@app.command()
def trades(
    context: typer.Context,
    as_of: options.AsOf = None,
    station: options.StationNames = None,
    venue: options.Venues = None,
    target: options.Targets = None,
    bankroll: Annotated[
        float | None,
        typer.Option(
            parser=_number(0.01, 1e9),
            metavar="MONEY",
            help="Yours now, with what is staked. Default: paper.bankroll, plus your profit.",
        ),
    ] = None,
    recipe: options.RecipeName = None,
    as_json: options.Json = False,
) -> None:
    """The order ticket, net of what you hold. No order is placed."""
    from flows.display.console import show_json
    from flows.display.ticket import show_ticket
    from flows.stages.desk import Scope, ticket_at

    workspace = workspace_of(context)
    scope = Scope.named(workspace.stations, station, venue, target, recipe)
    (show_json if as_json else show_ticket)(ticket_at(workspace, as_of or utc_now(), scope, bankroll))


@app.command()
def positions(
    context: typer.Context,
    as_of: options.AsOf = None,
    address: Annotated[
        list[str] | None, typer.Option(metavar="0x…", help="First read this public Polymarket wallet. Repeats.")
    ] = None,
    station: options.StationNames = None,
    venue: options.Venues = None,
    target: options.Targets = None,
    recipe: options.RecipeName = None,
    as_json: options.Json = False,
) -> None:
    """Your own holdings and their record, from imported fills or a wallet."""
    from flows.display.console import show_json
    from flows.display.positions import show_positions
    from flows.stages.desk import Scope, positions_at

    workspace = workspace_of(context)
    scope = Scope.named(workspace.stations, station, venue, target, recipe)
    for wallet in address or ():
        from flows.commands.wallet import store_wallet

        store_wallet(workspace, wallet.strip(), utc_now())
    (show_json if as_json else show_positions)(positions_at(workspace, as_of or utc_now(), scope))


@app.command()
def paper(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A folder that `emos backtest` wrote.")],
    probability: Annotated[
        list[str] | None,
        typer.Option(parser=str.lower, metavar="NAME", help="Trade on pooled (default), model or fair."),
    ] = None,
    fee_rate: Annotated[
        list[float] | None, typer.Option(parser=_number(0, 1), metavar="RATE", help="A share pays rate × p × (1 − p).")
    ] = None,
    spread: Annotated[
        list[float] | None,
        typer.Option(parser=_number(0, 1), metavar="WIDTH", help="Around a midpoint. Real quotes are only widened."),
    ] = None,
    kelly: Annotated[
        list[float] | None, typer.Option(parser=_number(0.001, 1), metavar="FRACTION", help="The Kelly fraction.")
    ] = None,
    min_edge: Annotated[
        list[float] | None, typer.Option(parser=_number(0, 1), metavar="EDGE", help="The least edge on a share.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Replay a backtest's trading under other assumptions. Options repeat, and each combination is a row."""
    from flows.commands.paper import paper_at
    from flows.display.console import show_json
    from flows.display.scenarios import show_scenarios

    tried: dict[str, Sequence[object] | None] = {
        "probability": probability,
        "fee_rate": fee_rate,
        "spread": spread,
        "kelly_fraction": kelly,
        "min_edge": min_edge,
    }
    (show_json if as_json else show_scenarios)(paper_at(folder, workspace_of(context).settings.paper, tried))


@app.command("explain")
def explain_(
    context: typer.Context,
    station: Annotated[str, typer.Argument(metavar="STATION", help="ICAO code or city.")],
    date: options.Day,
    lead: Annotated[
        int | None, typer.Option(min=0, max=LONGEST_LEAD_DAYS, metavar="DAYS", help="Days before the date. Default: 1.")
    ] = None,
    at: options.ReplayClock = None,
    venue: options.Venues = None,
    target: options.Targets = None,
    recipe: options.RecipeName = None,
    distribution: options.Distribution = "t",
    debias: options.Debias = True,
    as_json: options.Json = False,
) -> None:
    """Why a forecast is what it is: the one issued, or else a replay."""
    from emos.features.recipes import recipe_named
    from flows.commands.explain import Asked, explain_forecasts

    workspace = workspace_of(context)
    is_chosen = recipe or distribution != "t" or not debias
    method = recipe_named(recipe, family=distribution, debias=debias) if is_chosen else None
    chosen = workspace.stations.select([station], venue or ())
    questions = [Asked(chosen, date, lead, at, method, venue or (), one) for one in target or ["tmax"]]
    explain_forecasts(workspace, questions, utc_now(), as_json)
