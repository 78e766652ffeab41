"""Where things go. Each is checked before the command runs, as that may take hours."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from longpole._base.errors import InputError, LongpoleError
from longpole._worker.worker import WORKER

INTERPOSER = WORKER.with_name("liblongpole-trace.so")

_MANIFEST = "trace.json"
_HIDDEN, _PART = ".longpole-", ".part"
# Leaves room within PATH_MAX for the names of the spool and its logs.
_LONGEST_SPOOL = 3800


@contextmanager
def interposer(spool: Path) -> Iterator[Path]:
    if not INTERPOSER.exists():
        raise LongpoleError(f"{INTERPOSER} is missing. On x86-64 or AArch64, reinstall longpole.")
    if not set(str(INTERPOSER)) & set(" :"):
        yield INTERPOSER
        return
    # LD_PRELOAD cannot hold such a path.
    with tempfile.TemporaryDirectory(dir=spool) as folder:
        link = Path(folder, INTERPOSER.name)
        link.symlink_to(INTERPOSER)
        yield link


def check_out(out: Path, force: bool) -> None:
    """Even with ``force``, only a trace is ever replaced."""
    if out.exists() and not (out.is_dir() and all(map(_belongs_to_a_trace, out.iterdir()))):
        raise InputError(f"{out} exists and is not a trace. Name another folder with --out.")
    if (out / _MANIFEST).exists() and not force:
        raise InputError(f"{out} exists. Name another folder, or replace it with --force.")
    _check_writable(out if out.exists() else out.parent, "--out")


@contextmanager
def replacing_trace(out: Path, force: bool) -> Iterator[Path]:
    """A private folder for a new trace, which takes the old one's place only if the block succeeds.

    It is within ``out``, which so keeps its permissions and striping, and may be a mount point.
    """
    is_new = not out.exists()
    out.mkdir(exist_ok=True)
    try:
        with tempfile.TemporaryDirectory(_PART, _HIDDEN, out) as folder:
            yield Path(folder)
            _move_in(Path(folder), out, force)
    finally:
        if is_new:
            with suppress(OSError):  # It goes only if it is empty.
                out.rmdir()


def _move_in(new: Path, out: Path, force: bool) -> None:
    """The manifest, which makes a folder a trace, sorts last: it goes first, and comes last."""
    parts = sorted(new.iterdir())
    for part in parts:
        with part.open("rb") as file:
            os.fsync(file.fileno())
    if (out / _MANIFEST).exists() and not force:
        raise LongpoleError(f"another trace has been saved as {out} meanwhile.")
    for old in sorted(filter(_belongs_to_a_trace, out.iterdir()), reverse=True):
        if old.is_file():
            old.unlink()
        elif old != new:
            shutil.rmtree(old, ignore_errors=True)
    for part in parts:
        part.rename(out / part.name)


def spool_prefix(folder: Path) -> Path:
    """Each host adds its name. The rest cannot be guessed, as anyone may write to /tmp."""
    if len(os.fsencode(folder)) > _LONGEST_SPOOL:
        raise InputError(f"the path of --spool is longer than {_LONGEST_SPOOL:,} bytes. Name another folder.")
    _check_writable(folder, "--spool")
    return folder / f"longpole-trace-{secrets.token_hex(8)}-"


def _belongs_to_a_trace(path: Path) -> bool:
    if path.name == _MANIFEST and path.is_file():
        with path.open("rb") as manifest:
            return b'"longpole_trace"' in manifest.read(100)
    if path.match(f"{_HIDDEN}*{_PART}"):  # what a killed run had packed so far
        return True
    return path.match("host-[0-9]*.events") and path.is_file()


def _check_writable(folder: Path, flag: str) -> None:
    if not folder.is_dir():
        raise InputError(f"there is no folder {folder}. Make it, or name another with {flag}.")
    if not os.access(folder, os.W_OK | os.X_OK):
        raise InputError(f"cannot write in {folder}. Name another folder with {flag}.")
