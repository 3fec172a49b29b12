"""The ticket, the positions and what has moved, as data, for the commands, the alerts and Python."""

import datetime as dt
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from emos.core.errors import NotEnoughDataError
from emos.core.ladders import EVENT_KEY, numbered
from emos.core.records import BIN, DATE, FORECAST_BIN, INSTANT, Records, empty
from emos.core.stations import Station, Stations
from emos.core.targets import TARGETS
from emos.core.timeline import instant
from emos.evaluation.paper import settled
from emos.evaluation.real import closing_line_values, needed_prices, purse_of, settled_positions
from emos.features.recipes import Recipe, recipe_named
from emos.pipeline.outlook import NO_VENUE, Outlook
from emos.report.ladders import with_movement
from emos.report.positions import describe_positions
from emos.report.ticket import describe_orders, describe_purse, evidence, unmatched
from emos.trading.books import Supply, supplies
from emos.trading.edges import with_edges
from emos.trading.holdings import as_purchases
from emos.trading.orders import Purse, orders_for, sales
from emos.trading.policy import Policy
from emos.trading.portfolio import reasons_to_pass
from flows.folder import DataFolder
from flows.stages.fit import Question, outlook_at
from ingest.store import Snapshot, Store, desk
from ingest.store.fills import read_fills
from ingest.store.records import load_history, prices_within, require_known

# What `outlook_at` gave for each target, all of one moment.
Outlooks = Sequence[tuple[Outlook, Records]]

_NOTHING_LISTED = "No ladder is stored for the coming days. `emos run` fetches them, and --as-of goes to a past time."


@dataclass(frozen=True)
class Scope:
    """What is shown. Whatever it leaves out of the user's positions still counts in the bankroll and the caps."""

    stations: Sequence[Station] = ()
    venues: Sequence[str] = ()
    targets: Collection[str] = tuple(TARGETS)
    recipe: Recipe = field(default_factory=recipe_named)

    @classmethod
    def named(
        cls,
        stations: Stations,
        names: Sequence[str] | None = None,
        venues: Sequence[str] | None = None,
        targets: Sequence[str] | None = None,
        recipe: str | None = None,
    ) -> "Scope":
        """From a user's words. What is not named is not limited."""
        chosen = stations.select(names or (), venues or ())
        return cls(chosen if names else (), venues or (), targets or tuple(TARGETS), recipe_named(recipe))

    def of(self, rows: pd.DataFrame) -> pd.DataFrame:
        at_station = rows["station"].isin([one.icao for one in self.stations]) | (not self.stations)
        return rows[
            at_station & (rows["venue"].isin(self.venues) | (not self.venues)) & rows["target"].isin(self.targets)
        ]


def ticket_at(
    workspace: DataFolder, now: dt.datetime, scope: Scope | None = None, bankroll: float | None = None
) -> dict[str, Any]:
    """What `emos trades --json` prints. Only stations and targets with a ladder listed are forecast."""
    scope = scope or Scope()
    listed = scope.of(workspace.store.read(lambda snapshot: desk.listed_ladders(snapshot, instant(now))))
    outlooks, failures = _outlooks(workspace, now, scope, listed)
    if failures and not outlooks:
        raise NotEnoughDataError(failures[0])
    ticket = ticket_from(workspace, outlooks, now, bankroll)
    return ticket | {"notes": failures + ticket["notes"]}


def ticket_from(
    workspace: DataFolder, outlooks: Outlooks, now: dt.datetime, bankroll: float | None = None
) -> dict[str, Any]:
    """The ticket on outlooks made at `now`. `bankroll` overrules the setting's, with the profit made since."""
    stations, policy, moment = workspace.stations, workspace.settings.paper, instant(now)

    def read(snapshot: Snapshot) -> tuple[pd.DataFrame, list[Supply], pd.DataFrame, pd.DataFrame]:
        purchases = _purchases(snapshot, workspace, now)
        positions = _positions(snapshot, workspace, purchases, outlooks, now)
        return *_market(snapshot, outlooks, purchases, policy), positions, desk.read_booked(snapshot, moment)

    priced, offered, positions, booked = workspace.store.read(read)
    purse = purse_of(positions, policy.bankroll)
    purse = purse if bankroll is None else Purse(bankroll, purse.positions)
    orders, wanted = orders_for(priced, offered, purse, policy)
    idle = priced[~priced["event"].isin(priced["event"].iloc[[order.supply.row for order in orders]])]
    layers = {name: one for outlook, _ in outlooks for name, one in outlook.layers.items()}
    passes = reasons_to_pass(idle, wanted, purse.holdings, layers, policy)
    return {
        "as_of": now,
        "trades": describe_orders(orders, priced, stations, policy, now),
        "no_trade": passes[[*EVENT_KEY, "reason"]].assign(date=passes["date"].dt.date).to_dict("records"),
        "account": describe_purse(purse, orders, policy),
        "record": {
            records.target: evidence(settled(booked[booked["target"] == records.target], records, stations), moment)
            for _, records in outlooks
        },
        "notes": [_NOTHING_LISTED] * priced.empty + unmatched(positions, priced, now),
    }


def positions_at(workspace: DataFolder, now: dt.datetime, scope: Scope | None = None) -> dict[str, Any]:
    """What `emos positions --json` prints. Only what is held on a coming day is forecast."""
    scope = scope or Scope()
    fills = scope.of(workspace.store.read(lambda snapshot: read_fills(snapshot, instant(now))))
    outlooks, failures = _outlooks(workspace, now, scope, fills)
    shown = positions_from(workspace, outlooks, now, scope)
    return shown | {"notes": failures + shown["notes"]}


def positions_from(
    workspace: DataFolder, outlooks: Outlooks, now: dt.datetime, scope: Scope | None = None
) -> dict[str, Any]:
    """The positions, valued by outlooks made at `now`."""
    stations, policy = workspace.stations, workspace.settings.paper

    def read(snapshot: Snapshot) -> tuple[pd.DataFrame, list[Supply], pd.DataFrame, pd.DataFrame, pd.DataFrame]:
        purchases = (scope or Scope()).of(_purchases(snapshot, workspace, now))
        positions = _positions(snapshot, workspace, purchases, outlooks, now)
        prices = prices_within(snapshot, needed_prices(positions, stations, now))
        return *_market(snapshot, outlooks, purchases, policy), purchases, positions, prices

    priced, offered, purchases, positions, prices = workspace.store.read(read)
    fees = purchases.groupby(list(BIN), as_index=False).agg(fees=("fee", "sum"))
    positions = positions.merge(fees).merge(closing_line_values(purchases, prices, stations, now), "left")
    forecast = priced.assign(chance=priced["p_pooled"].fillna(priced["p_model"]))
    advised = sales(offered, purse_of(positions, policy.bankroll))
    return (
        {"as_of": now}
        | describe_positions(positions, prices, forecast, stations, now)
        | {"sales": describe_orders(advised, priced, stations, policy, now), "notes": unmatched(positions, priced, now)}
    )


def with_what_moved(store: Store, ladders: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """Add `moved` and `moved_since`, against the last forecast issued earlier for each ladder's date."""
    if not ladders:
        return []
    dates = np.array([ladder["date"] for ladder in ladders], DATE)
    return with_movement(
        ladders, store.read(lambda snapshot: desk.read_distributions(snapshot, dates.min(), dates.max()))
    )


def _outlooks(
    workspace: DataFolder, now: dt.datetime, scope: Scope, events: pd.DataFrame
) -> tuple[Outlooks, list[str]]:
    """Of the stations and targets among `events` whose day has not passed, and why any target could not be forecast."""
    require_known(events, workspace.stations)
    today = {icao: pd.Timestamp(workspace.stations[icao].today(now)) for icao in events["station"].unique()}
    coming = events[events["date"] >= events["station"].map(today).astype(DATE)]
    outlooks, failures = [], []
    for target, codes in coming.groupby("target")["station"]:
        chosen = [workspace.stations[icao] for icao in codes.unique()]
        question = Question(chosen, scope.venues, scope.recipe, now, target)
        try:
            outlooks.append(outlook_at(workspace.store, workspace.stations, question))
        except NotEnoughDataError as error:
            failures.append(f"No {TARGETS[target].word} is forecast. {error}")
    return outlooks, failures


def _purchases(snapshot: Snapshot, workspace: DataFolder, now: dt.datetime) -> pd.DataFrame:
    fills = read_fills(snapshot, instant(now))
    require_known(fills, workspace.stations)
    return as_purchases(fills)


def _positions(
    snapshot: Snapshot, workspace: DataFolder, purchases: pd.DataFrame, outlooks: Outlooks, now: dt.datetime
) -> pd.DataFrame:
    known: Mapping[str, Records] = {records.target: records for _, records in outlooks}
    records = {
        target: known.get(target) or load_history(snapshot, workspace.stations, instant(now), target)
        for target in purchases["target"].unique()
    }
    return settled_positions(purchases, records, workspace.stations, instant(now))


def _market(
    snapshot: Snapshot, outlooks: Outlooks, purchases: pd.DataFrame, policy: Policy
) -> tuple[pd.DataFrame, list[Supply]]:
    """Every target's listed ladders with their edges, and what their books still offer."""
    kinds = FORECAST_BIN | {"time": INSTANT}
    parts = [outlook.bins.loc[outlook.bins["venue"] != NO_VENUE, list(kinds)] for outlook, _ in outlooks]
    bins = numbered(pd.concat(parts).astype(kinds) if parts else empty(kinds))
    priced = with_edges(desk.with_contracts(snapshot, bins), policy)
    tempting = priced[(priced["edge_yes"] > 0) | (priced["edge_no"] > 0)]
    return priced, supplies(priced, desk.read_levels(snapshot, tempting), purchases)
