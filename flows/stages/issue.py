"""Forecasting each target, and recording the forecasts and their paper trades for good."""

import datetime as dt
import logging
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from emos.core.errors import NotEnoughDataError
from emos.core.records import Records
from emos.core.stations import Station
from emos.core.targets import TMAX, TMIN
from emos.core.timeline import instant
from emos.evaluation.paper import advice_on, settled
from emos.pipeline.outlook import Outlook
from flows.folder import DataFolder
from flows.stages.fit import Question, outlook_at
from ingest.store import Transaction, issued, looks

log = logging.getLogger(__name__)

# One target's forecasts, with what they were made from.
Made = tuple[Outlook, Records]


def forecast_targets(
    workspace: DataFolder, highs: Question, with_lows: Sequence[Station], *, highs_needed: bool
) -> tuple[list[Made], list[str]]:
    """The highs, and the lows of those stations that are `with_lows`, with a note for each that could not be made."""
    lows = replace(highs, stations=[one for one in highs.stations if one in with_lows], target=TMIN.name)
    made, notes = [], []
    for question, what in ((highs, "forecast"), (lows, "forecast of the low")):
        missing = {station.icao for station in question.stations}
        try:
            if missing:
                made.append(outlook_at(workspace.store, workspace.stations, question))
                missing -= set(made[-1][0].forecasts["station"])
        except NotEnoughDataError as error:
            if highs_needed and question.target == TMAX.name:
                raise NotEnoughDataError(
                    f"No forecast was issued. {error} `emos status --check` shows which feed is failing."
                ) from error
        notes += [
            f"{what} for {icao}: no run covers the coming days, or the history is too short" for icao in sorted(missing)
        ]
    return made, notes


def issue(
    workspace: DataFolder, made: Sequence[Made], now: dt.datetime, problems: list[str], look: pd.DataFrame
) -> None:
    """One commit, so that a run which is killed before it leaves the same news for the next."""
    policy = workspace.settings.paper

    def record(transaction: Transaction) -> None:
        for outlook, records in made:
            # Advised under the write's lock, so that two runs at once cannot both spend the same room.
            earlier = settled(issued.read_trades(transaction, records.target), records, workspace.stations)
            issued.book(transaction, advice_on(outlook, earlier, instant(now), policy))
            issued.record(transaction, outlook)
        issued.record_run(transaction, now, problems)
        looks.record(transaction, look)

    workspace.store.write("Issue forecasts" if made else "Look", record)
    log.debug(f"Recorded {sum(len(one.forecasts) for one, _ in made)} forecasts, decided at {now:%Y-%m-%d %H:%M} UTC.")
