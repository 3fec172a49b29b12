"""The store: labelled arrays of weather and tables of events, as Zarr in an Icechunk repository."""

from ingest.store.repository import Store, StoreError
from ingest.store.tables import Snapshot, Transaction, Written

__all__ = ["Snapshot", "Store", "StoreError", "Transaction", "Written"]
