"""Where things go. Each is checked before the command runs, as that may take hours."""

import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from longpole._base.errors import InputError, LongpoleError
from longpole._launch.worker import WORKER

INTERPOSER = WORKER.with_name("liblongpole-trace.so")

_MANIFEST = "trace.json"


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


def clear_out(out: Path) -> None:
    out.mkdir(exist_ok=True)
    for path in filter(_belongs_to_a_trace, list(out.iterdir())):
        path.unlink()


def spool_prefix(folder: Path) -> Path:
    """Each host adds its name. The rest cannot be guessed, as anyone may write to /tmp."""
    _check_writable(folder, "--spool")
    return folder / f"longpole-trace-{secrets.token_hex(8)}-"


def _belongs_to_a_trace(path: Path) -> bool:
    if path.name == _MANIFEST and path.is_file():
        with path.open("rb") as manifest:
            return b'"longpole_trace"' in manifest.read(100)
    return path.match("host-[0-9]*.events") and path.is_file()


def _check_writable(folder: Path, flag: str) -> None:
    if not folder.is_dir():
        raise InputError(f"there is no folder {folder}. Make it, or name another with {flag}.")
    if not os.access(folder, os.W_OK | os.X_OK):
        raise InputError(f"cannot write in {folder}. Name another folder with {flag}.")
