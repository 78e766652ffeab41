"""Brings the index up to date with the store's folders, at a cost that follows what has changed."""

import hashlib
import os
import secrets
import sqlite3
import time
from array import array
from pathlib import Path

import msgspec

from longpole._store import archive
from longpole._store.cache import transaction
from longpole._store.history import layout_of, scores_of

NOTE, EXCLUSION = "note", "exclusion"

MTIME_STEP_SECONDS = 2.0
"""A folder can change again within this long and keep its time."""
FEW_ARCHIVES = 256
RECHECK_SECONDS = 86400.0
"""Damage in place leaves the folder's time alone. In a store of many archives, it is sought this often."""


def refresh(database: sqlite3.Connection, data: Path) -> None:
    update = _Update(database, data)
    with transaction(database):
        # If a packer replaced archives while they were listed, their runs are in one that was missed.
        while not update.scan():
            pass
        update.settle()


def key_of(text: bytes) -> str:
    return hashlib.blake2b(text, digest_size=8).hexdigest()


def canonical(value: object) -> bytes:
    return msgspec.json.encode(value, order="deterministic")


def _mtime(folder: Path) -> int | None:
    try:
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)  # unlike stat, this makes NFS look afresh
    except (FileNotFoundError, NotADirectoryError):
        return None
    try:
        return os.fstat(descriptor).st_mtime_ns
    finally:
        os.close(descriptor)


def archives_in(folder: Path) -> list[str]:
    """Their names. Hidden files are unfinished, or were left by a copying tool."""
    names = os.listdir(folder)  # noqa: PTH208  (much faster, and there may be many)
    return [name for name in names if name.endswith(archive.SUFFIX) and not name.startswith(".")]


class _Update:
    def __init__(self, database: sqlite3.Connection, data: Path) -> None:
        self.execute = database.execute
        self.data = data
        self.changed = False
        self.runs: set[str] = set()
        self.subjects: set[str] = set()
        self.keys: dict[bytes, str] = {}
        self.vanished: set[str] = set()

    def scan(self) -> bool:
        """Whether no archive vanished between being listed and being read."""
        vanished = len(self.vanished)
        known = {name: rest for name, *rest in self.execute("SELECT * FROM folders")}
        present = {path.name for path in self.data.iterdir()} if self.data.is_dir() else set()
        few = not self.execute("SELECT 1 FROM archives LIMIT 1 OFFSET ?", [FEW_ARCHIVES]).fetchone()
        for name in sorted(present | set(known)):
            now, mtime = time.time(), _mtime(self.data / name)
            old_mtime, first_listed, last_listed, checked = known.get(name, (None, now, now, 0.0))
            if mtime != old_mtime:
                first_listed = last_listed = now
            thorough = few or not 0 <= now - checked < RECHECK_SECONDS
            if thorough or last_listed - first_listed < MTIME_STEP_SECONDS:
                self._scan_folder(name, archives_in(self.data / name) if mtime is not None else [], thorough)
                row = [name, mtime, first_listed, now, now if thorough else checked]
                self.execute("REPLACE INTO folders VALUES (?, ?, ?, ?, ?)", row)
        return len(self.vanished) == vanished

    def _scan_folder(self, folder: str, names: list[str], thorough: bool) -> None:
        rows = self.execute("SELECT name, size, mtime, damage FROM archives WHERE folder = ?", [folder])
        known = {name: ((size, mtime), damage) for name, size, mtime, damage in rows}
        present = {f"{folder}/{name}" for name in names}
        for name in known.keys() - present:
            self._forget(name)
        for name in sorted(present):
            stamp, damage = known.get(name, (None, None))
            if stamp and not thorough and not damage:
                continue
            try:
                found = (self.data / name).stat()
                if stamp != (found.st_size, found.st_mtime_ns) or damage:
                    self._learn(name, folder, found, damage)
            except FileNotFoundError:
                self.vanished.add(name)

    def _forget(self, name: str) -> None:
        self.changed = True
        for run, subject in self.execute("SELECT id, subject FROM copies WHERE archive = ?", [name]):
            self.runs.add(run)
            self.subjects.add(subject)
        about = self.execute("SELECT run FROM records WHERE archive = ? AND run IS NOT NULL", [name])
        self.runs.update(run for (run,) in about)
        for table, column in (("copies", "archive"), ("records", "archive"), ("archives", "name")):
            self.execute(f"DELETE FROM {table} WHERE {column} = ?", [name])

    def _learn(self, name: str, folder: str, found: os.stat_result, old_damage: str | None) -> None:
        try:
            contents, damage = archive.read_contents(self.data / name), None
        except archive.DamagedError as error:
            contents, damage = archive.Contents(), str(error).encode(errors="replace").decode()
            if damage == old_damage:
                return
        self._forget(name)
        row = [name, folder, found.st_size, found.st_mtime_ns, damage]
        self.execute("INSERT INTO archives VALUES (?, ?, ?, ?, ?)", row)
        for filed in contents.runs:
            self._add_run(name, filed)
        for record in contents.records:
            about = str(record.data.get("run")) if record.kind in (NOTE, EXCLUSION) else None
            self.runs.update([about] if about else [])
            row = [record.id, name, record.kind, record.time.timestamp(), about, canonical(record).decode()]
            self.execute("INSERT INTO records VALUES (?, ?, ?, ?, ?, ?)", row)

    def _add_run(self, name: str, filed: archive.Filed) -> None:
        run = filed.run
        assert run.id and run.time
        self.runs.add(run.id)
        details = (run.tool, run.time, run.cause, run.version, run.source, filed.files)
        self.execute(
            "INSERT INTO copies VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 1, 0)",
            [
                *(run.id, name, filed.revision, self._key(run.subject)),
                *(run.time.timestamp(), filed.order, run.status),
                *(self._key(run.environment), self._key(run.node_list), self._key(layout_of(run))),
                array("d", [metric.value for metric in run.metrics]).tobytes(),
                msgspec.json.encode(details),
                self._key([target.name for target in run.targets]),
                array("d", scores_of(run)).tobytes(),
            ],
        )

    def _key(self, value: object) -> str:
        """What many runs share is kept once, under this key."""
        text = canonical(value)
        if text not in self.keys:
            self.keys[text] = key_of(text)
            self.execute("INSERT OR IGNORE INTO texts VALUES (?, ?)", [self.keys[text], text])
        return self.keys[text]

    def settle(self) -> None:
        """Elects each touched run's current copy, applies its exclusion, and counts its subject again."""
        if not self.changed:
            return
        for run in self.runs:
            copies = self.execute(
                "SELECT rowid, subject, current, excluded FROM copies WHERE id = ? "
                "ORDER BY revision DESC, position, archive",
                [run],
            ).fetchall()
            excluded = self._is_excluded(run)
            for rank, (row, subject, *flags) in enumerate(copies):
                self.subjects.add(subject)
                if flags != (wanted := [rank == 0, excluded]):
                    self.execute(
                        "UPDATE copies SET current = ?, excluded = ? WHERE rowid = ?", [*wanted, row]
                    )
        revision = secrets.token_hex(8)
        for subject in self.subjects:
            self.execute("DELETE FROM subjects WHERE key = ?", [subject])
            self.execute(
                "INSERT INTO subjects "
                "SELECT subject, count(*), sum(status = 'failed'), min(time), max(time), ? "
                "FROM copies WHERE subject = ? AND current GROUP BY subject",
                [revision, subject],
            )
        self.execute("REPLACE INTO state VALUES ('revision', ?)", [revision])

    def _is_excluded(self, run: str) -> bool:
        query = "SELECT json FROM records WHERE run = ? AND +kind = ? ORDER BY time DESC, id LIMIT 1"
        last = self.execute(query, [run, EXCLUSION]).fetchone()
        return bool(last and msgspec.json.decode(last[0], type=archive.Record).data.get("excluded"))
