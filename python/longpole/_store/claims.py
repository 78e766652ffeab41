"""Sharing work between hosts by ``mkdir``, which is atomic on file systems where locks do not work."""

import errno
import hashlib
import os
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


def _entry(folder: Path, name: str) -> Path:
    readable = re.sub(r"[^A-Za-z0-9]+", "-", name)[:60]
    return folder / f"{readable}-{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:16]}"


def _create(path: Path) -> bool:
    try:
        path.mkdir(parents=True)
    except FileExistsError:
        return False
    return True


def claim(folder: Path, name: str) -> bool:
    return _create(_entry(folder, name))


def made_in(folder: Path) -> Iterator[Path]:
    """A store may have been begun in a folder that holds the user's own files."""
    return folder.glob(f"*-{'[0-9a-f]' * 16}")


@contextmanager
def lease(folder: Path, name: str, seconds: float) -> Iterator[bool]:
    """Each holder makes the next numbered folder, so two that find a lease expired cannot both take it."""
    turns = _entry(folder, name)
    turns.mkdir(parents=True, exist_ok=True)
    if turns.is_symlink():  # another user's, which could lead to numbered folders that are no leases
        raise OSError(errno.ELOOP, f"{turns} is a link")
    last = max(_numbers(turns), default=0)
    mine = turns / str(last + 1)
    # A process that was held up may make a number that has been used and cleared away since.
    if (
        (last and _is_held(turns / str(last), seconds))
        or not _create(mine)
        or max(_numbers(turns)) > last + 1
    ):
        yield False
        return
    try:
        (mine / this_process()).touch()
        for number in _numbers(turns):
            if number <= last:
                shutil.rmtree(turns / str(number), ignore_errors=True)
        yield True
    finally:
        with suppress(OSError):  # then it expires
            (mine / "released").touch()


def _numbers(turns: Path) -> list[int]:
    return [int(path.name) for path in turns.iterdir() if path.name.isdecimal()]


def _is_held(turn: Path, seconds: float) -> bool:
    try:
        names = [path.name for path in turn.iterdir()]
        age = time.time() - turn.stat().st_mtime
    except FileNotFoundError:
        return True  # by whoever cleared it away
    return "released" not in names and age < seconds and not any(map(has_died, names))


def _process_table() -> str:
    """The same for two processes that mean the same by a process id."""
    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return f"{boot}-{Path('/proc/self/ns/pid').stat().st_ino}"


def this_process() -> str:
    return f"{_process_table()}_{os.getpid()}"


def has_died(holder: str) -> bool:
    """False unless this host can be sure."""
    table, _, process = holder.rpartition("_")
    if table != _process_table() or not process.isdecimal():
        return False
    try:
        os.kill(int(process), 0)
    except ProcessLookupError:
        return True
    except PermissionError:
        pass  # another user's
    return False
