"""JSON records in a SQLite file, a PostgreSQL database or any LangGraph `BaseStore`.

This package knows nothing of what the records mean. It imports a driver only to open a store.
"""

from tokenthrift.store.background import Background, StoreStats
from tokenthrift.store.connection import Connection, Record, digest
from tokenthrift.store.line import Line
from tokenthrift.store.location import Location, Place, resolved
from tokenthrift.store.store import Store, StoreError

__all__ = [
    "Background",
    "Connection",
    "Line",
    "Location",
    "Place",
    "Record",
    "Store",
    "StoreError",
    "StoreStats",
    "digest",
    "resolved",
]
