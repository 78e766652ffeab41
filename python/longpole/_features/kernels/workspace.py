"""A run's private directory. Its file system may hang, so the main thread never touches it."""

import os
import secrets
import shutil
import subprocess
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future, wait
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from longpole._base.errors import LongpoleError
from longpole._base.hangs import HungError

_JANITOR = Path(__file__).with_name("janitor.sh")


T = TypeVar("T")


def in_background(work: Callable[[], T]) -> Future[T]:
    """On a thread that nothing waits for at exit, unlike an executor's."""
    future: Future[T] = Future()

    def attempt() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=attempt, daemon=True).start()
    return future


def patiently(work: Callable[[], T], place: str | Path, seconds: float) -> T:
    future = in_background(work)
    if not wait([future], seconds).done:
        raise HungError(place, seconds)
    try:
        return future.result()
    except OSError as error:
        raise LongpoleError(f"cannot use {error.filename or place}: {error.strerror}.") from error


class Workspace:
    """It is removed by a process of its own, so even if this one is killed."""

    def __init__(self, parent: Path, patience: float) -> None:
        self._patience = patience
        self.path = parent / f"longpole-kernel.{secrets.token_hex(8)}"
        self._janitor = subprocess.Popen(
            ["/bin/sh", _JANITOR, self.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,
        )

    def create(self) -> None:
        patiently(lambda: self.path.mkdir(mode=0o700), self.path.parent, self._patience)

    def fill(self, inputs: Mapping[str, str | Path]) -> None:
        """Writes each text, and copies each file, under its name."""

        def write() -> None:
            for name, content in inputs.items():
                if isinstance(content, Path):
                    shutil.copy(content, self.path / name)
                else:
                    (self.path / name).write_text(content)

        patiently(write, self.path.parent, self._patience)

    def read(self, name: str) -> str:
        """Empty if the program did not get as far as writing it."""
        file = self.path / name
        return patiently(
            lambda: file.read_text(errors="replace") if file.exists() else "", file, self._patience
        )

    def bytes_used(self) -> int:
        total = 0
        for folder, _, names in os.walk(self.path):
            for name in names:
                with suppress(OSError):  # The program has removed it meanwhile.
                    total += Path(folder, name).lstat().st_blocks * 512
        return total

    def occupy(self, group: int | None) -> None:
        """Names the process group that must end before the directory is removed."""
        if self._janitor.stdin and not self._janitor.stdin.closed:
            with suppress(BrokenPipeError):
                self._janitor.stdin.write(f"{group or ''}\n".encode())

    def remove(self, seconds: float) -> bool:
        """Whether it is gone by then. If not, the removal carries on."""
        assert self._janitor.stdin
        self._janitor.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            self._janitor.wait(seconds)
        return self._janitor.returncode == 0
