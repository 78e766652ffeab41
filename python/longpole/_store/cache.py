"""This host's copy of a store's index. It holds nothing of its own, so it can always be deleted.

SQLite does not notice a flipped bit. So the index is used in memory, and kept between commands in a file
that is written whole, ends in a checksum, and never changes. Nothing needs a lock.
"""

import hashlib
import os
import secrets
import sqlite3
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from longpole._base.ownership import stays_only_mine

SCHEMA = """
CREATE TABLE IF NOT EXISTS folders (name TEXT PRIMARY KEY, mtime, first_listed, last_listed, checked);
CREATE TABLE IF NOT EXISTS archives (name TEXT PRIMARY KEY, folder, size, mtime, damage);
CREATE INDEX IF NOT EXISTS archives_by_folder ON archives (folder);
CREATE INDEX IF NOT EXISTS damaged_archives ON archives (damage) WHERE damage IS NOT NULL;
CREATE TABLE IF NOT EXISTS texts (key TEXT PRIMARY KEY, json);
CREATE TABLE IF NOT EXISTS subjects (key TEXT PRIMARY KEY, runs, failed, first, last, revision);
CREATE TABLE IF NOT EXISTS copies (
    id TEXT, archive TEXT, revision, subject TEXT, time REAL, position, status TEXT,
    environment, node_list, layout, numbers, details, targets, scores,
    current DEFAULT 1, excluded DEFAULT 0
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
_INTACT = 0x2144DF1C
"""The CRC-32 of any bytes that end in their own."""


def place_for(store: Path) -> Path | None:
    """Where this host keeps things about a store, less a suffix. None if there is no safe place."""
    try:
        folder = Path(os.environ.get("LONGPOLE_CACHE") or f"{tempfile.gettempdir()}/longpole-{os.getuid()}")
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder = folder.parent.resolve() / folder.name
        if not stays_only_mine(folder):  # derived values are pickled
            return None
    except OSError:
        return None
    return folder / _digest(os.uname().nodename, store)


def index_file(store: Path) -> Path | None:
    """Each installation has its own, since what is pickled belongs to the code."""
    place = place_for(store)
    return place and place.with_suffix(f".{_digest(__file__, Path(__file__).stat().st_mtime_ns)}.sqlite")


def load(file: Path | None) -> sqlite3.Connection:
    """An empty index, unless the file is intact."""
    database = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
    with suppress(OSError, sqlite3.Error):
        if file and _checksum(file) == _INTACT:
            with closing(sqlite3.connect(f"{file.as_uri()}?immutable=1", uri=True)) as saved:
                saved.backup(database)
    database.executescript(SCHEMA)
    return database


def save(database: sqlite3.Connection, file: Path) -> None:
    """If this fails, as on a full disk, the next command only has more to read."""
    partial = file.with_name(f"{file.name}.{secrets.token_hex(4)}.part")
    with suppress(OSError, sqlite3.Error):
        if not stays_only_mine(file.parent):  # a cleaner of /tmp may have freed the name for anyone
            return
        for leftover in file.parent.glob(f"{file.name}.*.part"):
            leftover.unlink(missing_ok=True)
        try:
            with closing(sqlite3.connect(partial)) as copy:
                copy.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;")
                database.backup(copy)
            with partial.open("ab") as end:
                end.write(_checksum(partial).to_bytes(4, "little"))
            partial.replace(file)
        finally:
            partial.unlink(missing_ok=True)


@contextmanager
def transaction(database: sqlite3.Connection) -> Iterator[None]:
    database.execute("BEGIN")
    with database:
        yield


def _checksum(file: Path) -> int:
    checksum = 0
    with file.open("rb") as stream:
        while block := stream.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return checksum


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
