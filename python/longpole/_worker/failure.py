"""What went wrong in the worker, and how to say it."""

import errno
import os
import shlex
from collections.abc import Iterator, Mapping

from longpole._base.errors import InputError, LongpoleError
from longpole._base.results import Caveat
from longpole._base.runs import HUNG
from longpole._base.units import format_value
from longpole._worker.protocol import Message

_WRONG_PATH = {errno.ENOENT, errno.ENOTDIR, errno.EACCES, errno.EPERM, errno.EROFS, errno.ELOOP}


class Failure(Message, frozen=True):
    action: str
    """A verb whose object is ``path``. It is only for people."""
    path: str
    host: str
    errno: int | None
    """None if the call never returned."""
    detail: str | None
    """The MPI library's own words."""
    is_unshared: bool

    def call(self, name_host: bool) -> str:
        return f"{self.action} {self._place(name_host)}: {self.detail or os.strerror(self.errno or 0)}"

    def describe(self, timeout: float, name_host: bool, advice: Mapping[int, str]) -> str:
        if self.is_unshared:
            return (
                f"{self.path} is not shared: {self.host} cannot see a directory that rank 0 made there. "
                "To use a disk that is local to a node, run on that node with --launcher local."
            )
        if self.errno is None:
            return (
                f"Timed out: {self._place(name_host)} did not answer within {format_value(timeout, 's')}, "
                f"so its file system {HUNG}. If it is only slow, raise --timeout."
            )
        full = "The file system is full." * (self.errno == errno.ENOSPC)
        return f"cannot {self.call(name_host)}. {advice.get(self.errno, full)}".rstrip()

    def _place(self, name_host: bool) -> str:
        path = "".join(letter if letter.isprintable() else "?" for letter in self.path)
        return f"{path} on {self.host}" if name_host else path

    def error(self, timeout: float, name_host: bool) -> "JobFailed":
        error = (WrongPath if self.errno in _WRONG_PATH else JobFailed)(self.describe(timeout, name_host, {}))
        error.has_hung = self.errno is None
        return error


class JobFailed(LongpoleError):
    has_hung = False


class WrongPath(JobFailed, InputError):
    """It is not there, or not the user's to use."""


class JobRefused(LongpoleError):
    """The message is the worker's, and has no full stop."""


class WorkerDied(LongpoleError):
    """A job will have no reply."""

    left_behind: tuple[str, ...] = ()


class Ending(Message, frozen=True):
    """What a probe and a replay both report."""

    failure: Failure | None = None
    interrupted: bool = False
    lost_ranks: tuple[int, ...] = ()
    left_behind: tuple[str, ...] = ()

    @property
    def has_hung(self) -> bool:
        return self.failure is not None and self.failure.errno is None

    def warnings(self) -> Iterator[Caveat]:
        advice = "The next run there from this host will try again."
        return (Caveat("not_removed", f"could not remove {path}.", advice) for path in self.left_behind)


class Leftover(Message, frozen=True):
    """The directory of another run."""

    path: str
    host: str
    state: str

    def warning(self) -> Caveat:
        command = f"rm -r {shlex.quote(self.path)}"
        if self.state == "removed":
            return Caveat("leftovers_removed", f"removed {self.path}, which a killed run had left behind.")
        if self.state == "abandoned":
            return Caveat("leftovers", "a killed run left a directory behind.", f"Remove it with: {command}")
        message = f"a run on {self.host} is under way here, or was killed and left its directory behind."
        return Caveat("leftovers", message, f"If it has ended: {command}")
