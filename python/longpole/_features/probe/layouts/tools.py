"""Runs a file system's own tools, which may be missing, and which hang when the mount does."""

import os
import signal
import subprocess
import threading
import time
from contextlib import suppress
from dataclasses import dataclass

from longpole._base.errors import LongpoleError
from longpole._base.units import format_value
from longpole._process import StopSignal

_POLL_SECONDS = 0.05


class ToolError(LongpoleError):
    """A tool is missing, failed, or printed something unknown."""


class ToolHung(LongpoleError):
    """A tool did not answer. Unlike after a ToolError, there is no point in trying another."""


@dataclass(frozen=True)
class Answer:
    command: str
    code: int
    text: str
    complaint: str

    def failure(self) -> ToolError:
        return ToolError(f"`{self.command}` failed: {self.complaint or f'exit code {self.code}'}.")

    def checked(self) -> str:
        if self.code:
            raise self.failure()
        return self.text


@dataclass(frozen=True)
class Tools:
    timeout: float
    stop: StopSignal

    def run(self, *argv: str | os.PathLike[str], name: str | None = None) -> Answer:
        name = name or " ".join(map(str, argv[:2]))
        try:
            process = subprocess.Popen(
                argv,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env=os.environ | {"LC_ALL": "C"},
                start_new_session=True,  # Sites wrap these tools in scripts, so a whole group must be ended.
            )
        except FileNotFoundError:
            raise ToolError(f"`{argv[0]}` is not on the PATH.") from None
        except OSError as error:
            raise ToolError(f"`{argv[0]}` cannot be started: {error.strerror}.") from error
        try:
            text, complaint = self._output(process, name)
        except BaseException:
            _abandon(process)
            raise
        return Answer(name, process.returncode, text, " ".join(complaint.split())[:400].rstrip("."))

    def _output(self, process: subprocess.Popen[bytes], name: str) -> list[str]:
        deadline = time.monotonic() + self.timeout
        while not self.stop.name:
            with suppress(subprocess.TimeoutExpired):
                return [os.fsdecode(stream) for stream in process.communicate(timeout=_POLL_SECONDS)]
            if time.monotonic() > deadline:
                limit = format_value(self.timeout, "s")
                raise ToolHung(f"`{name}` did not answer in {limit}. The mount or a server may be hung.")
        raise ToolHung(f"`{name}` was given up after {self.stop.name}.")


def _abandon(process: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    # Not even SIGKILL ends a process that is stuck in the kernel.
    threading.Thread(target=process.communicate, daemon=True).start()
