"""A folder that may also hold other people's files, none of which is ever changed."""

import os
from contextlib import suppress
from pathlib import Path

from longpole._base.errors import InputError

LEDGER = ".longpole-site"
_SIGNATURE = "longpole site 1"


class Folder:
    """Its ledger names each file before it is written, so an interrupted site can be written again."""

    def __init__(self, path: Path) -> None:
        if path.exists() and not path.is_dir():
            raise InputError(f"{path} is a file, and a site is a folder.")
        path.mkdir(parents=True, exist_ok=True)
        self.path = path.resolve()
        self.written: list[str] = []
        self._ledger = self.path / LEDGER
        signature, *names = (
            self._ledger.read_text().splitlines() or [""] if self._ledger.exists() else [_SIGNATURE]
        )
        if signature != _SIGNATURE:
            raise InputError(f"{self._ledger} is damaged, or from a newer longpole. Choose another folder.")
        self._ours = set(names)

    def require_free(self, name: str) -> None:
        file = self.path / name
        if file.resolve() != file or (name not in self._ours and file.exists()):
            raise InputError(f"{file} was not written by longpole, and is in the way. Choose another folder.")

    def write(self, name: str, content: bytes) -> None:
        self.require_free(name)
        if name not in self._ours:
            with self._ledger.open("a") as ledger:
                ledger.write(f"{name}\n" if ledger.tell() else f"{_SIGNATURE}\n{name}\n")
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        _replace(file, content)
        self.written.append(name)

    def remove_stale(self) -> int:
        """Removes what an earlier site had and this one has not. Gives how many files that was."""
        stale = [self.path / name for name in self._ours.difference(self.written)]
        stale = [
            file for file in stale if file.resolve() == file and self.path in file.parents and file.is_file()
        ]
        for file in stale:
            file.unlink()
            with suppress(OSError):  # as soon as one is not empty
                os.removedirs(file.parent)
        _replace(self._ledger, "\n".join([_SIGNATURE, *sorted(self.written), ""]).encode())
        return len(stale)


def _replace(file: Path, content: bytes) -> None:
    """A web server never sees half of it."""
    partial = file.with_name(f".longpole-{os.getpid()}.part")
    try:
        partial.write_bytes(content)
        partial.replace(file)
    finally:
        partial.unlink(missing_ok=True)
