"""Runs a file system's own tools, which may be missing, and which hang when the mount does."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

from longpole._base.errors import LongpoleError
from longpole._base.units import format_value
from longpole._process.child import run
from longpole._process.signals import StopSignal
from longpole._worker.directory_jobs import MakeTrial
from longpole._worker.failure import JobFailed
from longpole._worker.session import WorkerSession

# The call can hang, so another process makes it. Many hosts have no getfattr.
_GET_ATTRIBUTE = """
import os, sys
try:
    values = [os.getxattr(path, sys.argv[1]).rstrip(b"\\0") for path in sys.argv[2:]]
except OSError as error:
    sys.exit(error.strerror)
sys.stdout.buffer.write(b"\\0".join(values))
"""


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
        environment = os.environ | {"LC_ALL": "C"}
        try:
            # Sites wrap these tools in scripts, so a whole group must be ended.
            done = run(argv, self.timeout, lambda: self.stop.name, env=environment, start_new_session=True)
        except TimeoutError:
            if self.stop.name:
                raise ToolHung(f"`{name}` was given up after {self.stop.name}.") from None
            limit = format_value(self.timeout, "s")
            raise ToolHung(
                f"`{name}` did not answer in {limit}. The mount or a server may be hung."
            ) from None
        except FileNotFoundError:
            raise ToolError(f"`{argv[0]}` is not on the PATH.") from None
        except OSError as error:
            raise ToolError(f"`{argv[0]}` cannot be started: {error.strerror}.") from error
        text, complaint = (os.fsdecode(bytes(stream)) for stream in (done.stdout, done.stderr))
        return Answer(name, done.process.returncode, text, " ".join(complaint.split())[:400].rstrip("."))

    def attribute(self, name: str, *paths: Path) -> list[str]:
        """Each path's extended attribute of that name."""
        answer = self.run(
            sys.executable, "-I", "-S", "-c", _GET_ATTRIBUTE, name, *paths, name=f"getxattr {name}"
        )
        return answer.checked().split("\0")


def make_trial(session: WorkerSession, parent: Path, name: str, file: bool = False) -> Path:
    """A directory of the probe's own or, with ``file``, an empty file there, made as the probe makes them."""
    try:
        return session.run_here(MakeTrial(parent, name, file))
    except JobFailed as error:
        raise (ToolHung if error.has_hung else ToolError)(str(error)) from error
