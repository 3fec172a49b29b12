"""The store: tables of Zarr arrays in an Icechunk repository."""

from ingest.store.repository import Store, StoreError
from ingest.store.tables import Snapshot, Transaction, Written

__all__ = ["Snapshot", "Store", "StoreError", "Transaction", "Written"]
