"""`emos positions --address`."""

import datetime as dt
import logging

from emos.report.formats import counted
from flows.folder import DataFolder
from ingest.markets.wallet import read_wallet
from ingest.store import Transaction, schema
from ingest.store.fills import refuse_twins
from ingest.transport.http import Http
from ingest.transport.jobs import Feeds

log = logging.getLogger(__name__)


def store_wallet(workspace: DataFolder, address: str, now: dt.datetime) -> None:
    """All of its temperature trades are stored, or none. Reading it again adds only what is new."""
    settings, store = workspace.settings, workspace.store
    feeds = Feeds(settings, Http(settings, log.info), lambda: now, stations=workspace.stations)
    wallet = read_wallet(feeds, address, store.read(lambda snapshot: snapshot.read(schema.CONTRACTS)))
    fills = wallet.fills

    def write(transaction: Transaction) -> int:
        added = transaction.upsert(schema.FILLS, fills).added
        refuse_twins(transaction)
        return added

    added = store.write("Read a wallet", write) if len(fills) else 0
    log.info(
        f"The wallet has {counted(len(fills), 'fill')} on temperatures, {added:,} of them new. "
        f"Ignored: {counted(wallet.other_markets, 'trade')} on other markets."
    )
    for reason, count in wallet.left_out.items():
        log.warning(f"Left out: {counted(count, 'trade')} on a temperature where {reason}.")
    if not (len(fills) or wallet.other_markets or wallet.left_out):
        log.warning("It has no trades at all. Give the address on your Polymarket profile, which is the proxy wallet.")
