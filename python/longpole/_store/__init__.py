"""The store: immutable archives that many hosts share with no locks. See docs/reference/store.md."""

from longpole._base.selection import Selection
from longpole._store.archive import Record
from longpole._store.history import Column, History
from longpole._store.location import default_path
from longpole._store.queries import Listing, subject_key
from longpole._store.store import HUNG_SECONDS, Recorded, Store

__all__ = [
    "HUNG_SECONDS",
    "Column",
    "History",
    "Listing",
    "Record",
    "Recorded",
    "Selection",
    "Store",
    "default_path",
    "subject_key",
]
