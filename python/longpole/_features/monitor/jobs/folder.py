"""The files of a job's folder, in a store that others may write to.

They can rename the folder, and put their own or a link in its place. So no link is followed, and a file's
owner is checked after it has been opened. The local supervisor imports this, so it imports little.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple, cast

from longpole._base.ownership import is_only_mine

PUBLIC, PRIVATE = 0o644, 0o600


class Content(NamedTuple):
    data: bytes
    is_trusted: bool
    """No other user can have written it, or given it this name."""


def read_file(folder: Path, name: str) -> Content:
    with _entered(folder) as parent, _open(parent, name, "rb") as file:
        trusted = is_only_mine(os.fstat(parent)) and is_only_mine(os.fstat(file.fileno()))
        return Content(file.read() or b"", trusted)


def write_file(folder: Path, name: str, data: bytes, permissions: int = PUBLIC) -> None:
    """Whole or not at all."""
    partial = f".{os.urandom(6).hex()}.part"
    with _entered(folder) as parent:
        try:
            with _open(parent, partial, "xb", permissions) as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            os.replace(partial, name, src_dir_fd=parent, dst_dir_fd=parent)
        except OSError:
            with suppress(OSError):
                os.unlink(partial, dir_fd=parent)
            raise


def open_file(folder: Path, name: str, mode: str, permissions: int = PUBLIC) -> BinaryIO:
    with _entered(folder) as parent:
        return _open(parent, name, mode, permissions)


@contextmanager
def _entered(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _open(parent: int, name: str, mode: str, permissions: int = PUBLIC) -> BinaryIO:
    def opener(_: str, flags: int) -> int:
        # A named pipe would block.
        return os.open(name, flags | os.O_NOFOLLOW | os.O_NONBLOCK, permissions, dir_fd=parent)

    return cast(BinaryIO, open(name, mode, opener=opener))
