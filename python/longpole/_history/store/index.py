"""Keeps the index open, current and sound. A fault in it is mended here, and never reaches the user."""

import pickle
import sqlite3
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

from longpole._history.store import cache, indexing
from longpole._history.store.queries import Queries

P = ParamSpec("P")
T = TypeVar("T")


class Index:
    def __init__(self, data: Path) -> None:
        self._data = data
        self._lock = threading.RLock()
        self._queries: Queries | None = None
        self._is_current = False
        self._derived: dict[str, tuple[str, object]] = {}

    def __del__(self) -> None:
        if self._queries:
            self._queries.database.close()

    def outdate(self) -> None:
        with self._lock:
            self._is_current = False

    def catch_up(self) -> None:
        if self._queries:
            self.ask(Queries.revision)

    def ask(self, question: Callable[Concatenate[Queries, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        with self._lock:
            try:
                return question(self._current(self._data), *args, **kwargs)
            except sqlite3.DatabaseError as error:
                # Its disk is full or its file is spoilt. Memory serves this process; the next starts afresh.
                if "locked" not in str(error):
                    cache.discard(self._data)
                self._queries, self._is_current = None, False
                return question(self._current(None), *args, **kwargs)

    def _current(self, place: Path | None) -> Queries:
        self._queries = self._queries or Queries(cache.connect(place))
        if not self._is_current:
            indexing.refresh(self._queries.database, self._data)
            self._is_current = True
        return self._queries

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
