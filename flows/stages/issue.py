"""Recording the forecasts and their paper trades, for good."""

import datetime as dt
import logging

from emos.core.records import Records
from emos.core.timeline import instant
from emos.evaluation.paper import advice_on, settled
from emos.pipeline.outlook import Outlook
from flows.workspace import Workspace
from ingest.store import Transaction, issued

log = logging.getLogger(__name__)


def issue(workspace: Workspace, outlook: Outlook, records: Records, now: dt.datetime, problems: list[str]) -> None:
    policy = workspace.settings.paper

    def record(transaction: Transaction) -> None:
        # Advised under the write's lock, so that two runs at once cannot both spend the same room.
        earlier = settled(issued.read_advice(transaction).trades, records, workspace.stations)
        issued.book(transaction, advice_on(outlook, earlier, instant(now), policy))
        issued.record(transaction, outlook)
        issued.record_run(transaction, now, problems)

    workspace.store.write("Issue forecasts", record)
    log.debug(f"Recorded {len(outlook.forecasts)} forecasts, decided at {now:%Y-%m-%d %H:%M} UTC.")
