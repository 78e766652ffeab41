"""The local database that indexes a store. It holds nothing of its own, so it can always be deleted."""

import hashlib
import os
import sqlite3
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS folders (name TEXT PRIMARY KEY, mtime, first_listed, last_listed, checked);
CREATE TABLE IF NOT EXISTS archives (name TEXT PRIMARY KEY, folder, size, mtime, damage);
CREATE INDEX IF NOT EXISTS archives_by_folder ON archives (folder);
CREATE INDEX IF NOT EXISTS damaged_archives ON archives (damage) WHERE damage IS NOT NULL;
CREATE TABLE IF NOT EXISTS texts (key TEXT PRIMARY KEY, json);
CREATE TABLE IF NOT EXISTS subjects (key TEXT PRIMARY KEY, runs, failed, first, last, revision);
CREATE TABLE IF NOT EXISTS copies (
    id TEXT, archive TEXT, revision, subject TEXT, time REAL, position, status TEXT,
    environment, node_list, layout, numbers, details, current DEFAULT 1, excluded DEFAULT 0
);
CREATE INDEX IF NOT EXISTS copies_by_id ON copies (id);
CREATE INDEX IF NOT EXISTS copies_by_archive ON copies (archive);
CREATE INDEX IF NOT EXISTS copies_by_subject ON copies (subject, time, position);
CREATE INDEX IF NOT EXISTS copies_by_time ON copies (time, position);
CREATE INDEX IF NOT EXISTS copies_by_status ON copies (status, time, position);
CREATE TABLE IF NOT EXISTS records (id TEXT, archive TEXT, kind TEXT, time REAL, run TEXT, json);
CREATE INDEX IF NOT EXISTS records_by_archive ON records (archive);
CREATE INDEX IF NOT EXISTS records_by_kind ON records (kind, time);
CREATE INDEX IF NOT EXISTS records_by_run ON records (run) WHERE run IS NOT NULL;
CREATE TABLE IF NOT EXISTS derived (name TEXT PRIMARY KEY, revision, value);
CREATE TABLE IF NOT EXISTS state (name TEXT PRIMARY KEY, value);
"""
PATIENCE_SECONDS = 300
"""Another process may be building the index of a large store."""


def connect(store: Path | None) -> sqlite3.Connection:
    """None gives an index in memory."""
    file = _file_for(store) if store else None
    database = sqlite3.connect(
        file or ":memory:", timeout=PATIENCE_SECONDS, isolation_level=None, check_same_thread=False
    )
    database.executescript(SCHEMA)
    return database


def discard(store: Path) -> None:
    if file := _file_for(store):
        for suffix in ("", "-wal", "-shm"):
            Path(f"{file}{suffix}").unlink(missing_ok=True)


@contextmanager
def transaction(database: sqlite3.Connection) -> Iterator[None]:
    database.execute("BEGIN IMMEDIATE")
    with database:
        yield


def _file_for(store: Path) -> Path | None:
    # Not under the home directory, which is shared between hosts, and where SQLite's locks fail.
    try:
        folder = Path(os.environ.get("LONGPOLE_CACHE") or f"{tempfile.gettempdir()}/longpole-{os.getuid()}")
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        found = folder.lstat()
    except OSError:
        return None
    # Derived values are pickled, so nobody else may be able to write here.
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid() or found.st_mode & 0o022:
        return None
    installation = (__file__, Path(__file__).stat().st_mtime_ns)
    key = repr((os.uname().nodename, store.resolve(), installation))
    return folder / f"{hashlib.sha256(key.encode()).hexdigest()[:24]}.sqlite"
