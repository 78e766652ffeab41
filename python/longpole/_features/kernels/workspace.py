"""A run's private directory. Its file system may hang, so the main thread never touches it."""

import os
import secrets
import shutil
from collections.abc import Mapping
from contextlib import closing, suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE

from longpole._process.child import Child
from longpole._process.hangs import with_timeout

_REMOVER = Path(__file__).with_name("remove_on_exit.sh")


class Workspace:
    """It is removed by a process of its own, so even if this one is killed."""

    def __init__(self, parent: Path, hang_timeout: float) -> None:
        self._timeout = hang_timeout
        self.path = parent / f"longpole-kernel.{secrets.token_hex(8)}"
        argv = ["/bin/sh", str(_REMOVER), str(self.path)]
        self._remover = Child(argv, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL, start_new_session=True)

    def create(self) -> None:
        with_timeout(lambda: self.path.mkdir(mode=0o700), self.path.parent, self._timeout)

    def fill(self, inputs: Mapping[str, str | Path]) -> None:
        """Writes each text, and copies each file, under its name."""

        def write() -> None:
            for name, content in inputs.items():
                if isinstance(content, Path):
                    shutil.copy(content, self.path / name)
                else:
                    (self.path / name).write_text(content)

        with_timeout(write, self.path.parent, self._timeout)

    def read(self, name: str) -> str:
        """Empty if the program did not get as far as writing it."""
        file = self.path / name
        return with_timeout(
            lambda: file.read_text(errors="replace") if file.exists() else "", file, self._timeout
        )

    def bytes_used(self) -> int:
        total = 0
        for folder, _, names in os.walk(self.path):
            for name in names:
                with suppress(OSError):  # The program has removed it meanwhile.
                    total += Path(folder, name).lstat().st_blocks * 512
        return total

    def set_process_group(self, group: int | None) -> None:
        """Names the process group that must end before the directory is removed."""
        self._remover.send(f"{group or ''}\n".encode())

    def remove(self, seconds: float) -> bool:
        """Whether it is gone by then. If not, the removal carries on."""
        self._remover.send(b"", last=True)
        with closing(self._remover):
            return self._remover.wait(seconds) and self._remover.process.returncode == 0
