"""Writing a file so that a failure leaves the old one whole."""

import atexit
import functools
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from longpole._base.errors import InputError, LongpoleError

StrPath = str | os.PathLike[str]


@contextmanager
def replacing(path: StrPath, private: bool = False) -> Iterator[BinaryIO]:
    """What the block writes takes the name only when it is whole, and keeps the old file's permissions.

    A ``private`` file is its owner's alone, from the moment that it is made.
    """
    try:
        if Path(path).exists() and not Path(path).is_file():  # a device or a pipe cannot be replaced
            with Path(path).open("wb") as file:
                yield file
            return
        final = Path(path).resolve()
        partial = final.with_name(f".longpole-{secrets.token_hex(6)}.part")
        # A command that is interrupted in a long system call exits without unwinding.
        remove = atexit.register(functools.partial(partial.unlink, missing_ok=True))
        try:
            mode = 0o600 if private else 0o666
            with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
                with suppress(OSError):  # there is no old file, or the file system has no permissions
                    if not private:
                        shutil.copymode(final, partial)
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(final)
        finally:
            atexit.unregister(remove)
            remove()
    except OSError as error:
        raise LongpoleError(f"cannot write {path}: {error.strerror}.") from error


def write_whole(path: StrPath, text: str) -> Path:
    """For longpole's own files. One that a user names goes through ``outputs``."""
    with replacing(path) as file:
        file.write(text.encode(errors="replace"))
    return Path(path)


def absolute(path: StrPath) -> Path:
    """Not resolved, which would touch a file system that may be hung."""
    if not os.fspath(path):
        raise InputError("a path is empty. Is a shell variable unset?")
    return Path(path).expanduser().absolute()
