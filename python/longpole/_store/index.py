"""Keeps the index current, and saves it for the next command."""

import pickle
import sqlite3
import threading
import time
import weakref
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

from longpole._store import cache, index_update
from longpole._store.queries import Queries

P = ParamSpec("P")
T = TypeVar("T")

_SAVE_SECONDS = 10.0
"""A process that stays, such as the dashboard, may be killed before it could save at its end."""


class _Loaded:
    def __init__(self, data: Path) -> None:
        self._file = cache.index_file(data)
        self.database: sqlite3.Connection = cache.load(self._file)
        self._saved_changes, self._saved_at = self.database.total_changes, time.monotonic()

    def save(self, pause: float = 0.0) -> None:
        changes = self.database.total_changes
        is_due = changes != self._saved_changes and time.monotonic() - self._saved_at >= pause
        if self._file and is_due and not self.database.in_transaction:
            cache.save(self.database, self._file)
            self._saved_changes, self._saved_at = changes, time.monotonic()


class Index:
    def __init__(self, data: Path) -> None:
        self._data = data
        self._lock = threading.RLock()
        self._queries: Queries | None = None
        self._is_current = False
        self._derived: dict[str, tuple[str, object]] = {}

    def outdate(self) -> None:
        with self._lock:
            self._is_current = False

    def catch_up(self) -> None:
        if self._queries:
            self.ask(Queries.revision)

    def ask(self, question: Callable[Concatenate[Queries, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        with self._lock:
            if not self._queries:
                self._loaded = _Loaded(self._data)
                self._queries = Queries(self._loaded.database)
                weakref.finalize(self, _close, self._loaded, self._lock)
            if not self._is_current:
                index_update.refresh(self._queries.database, self._data)
                self._is_current = True
                self._loaded.save(_SAVE_SECONDS)
            return question(self._queries, *args, **kwargs)

    def cached(self, name: str, revision: str, compute: Callable[[], T]) -> T:
        known = self._derived.get(name)
        if known is None or known[0] != revision:
            known = self._derived[name] = (revision, self._load(name, revision, compute))
        return known[1]  # type: ignore[return-value]

    def _load(self, name: str, revision: str, compute: Callable[[], object]) -> object:
        select = "SELECT value FROM derived WHERE name = ? AND revision = ?"
        if row := self.ask(lambda queries: queries.database.execute(select, [name, revision]).fetchone()):
            with suppress(Exception):  # unpickling can fail in any way
                return pickle.loads(row[0])
        value = compute()
        row = [name, revision, pickle.dumps(value)]
        self.ask(lambda queries: queries.database.execute("REPLACE INTO derived VALUES (?, ?, ?)", row))
        return value


def _close(loaded: _Loaded, lock: "threading.RLock") -> None:
    if lock.acquire(blocking=False):  # at exit, another thread may still be at work
        loaded.save()
        loaded.database.close()
