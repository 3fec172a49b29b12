"""The store: labelled arrays of weather and tables of events, as Zarr in an Icechunk repository."""

from ingest.store.repository import Store, StoreError
from ingest.store.snapshot import Mark, Snapshot
from ingest.store.transaction import Transaction, Written

__all__ = ["Mark", "Snapshot", "Store", "StoreError", "Transaction", "Written"]
