"""Puts the worker's failures into words."""

import errno
import os

import msgspec

from longpole._base.units import format_value

_ADVICE = {
    errno.ENOSPC: "The file system is full.",
    errno.EDQUOT: "Free some of your quota, or try a smaller --size or a lower --concurrency.",
    errno.EFBIG: "Try a smaller --size, or raise ulimit -f.",
    errno.EMFILE: "Try a lower --concurrency, or raise ulimit -n.",
    errno.EAGAIN: "Try a lower --concurrency, or raise ulimit -u.",
    errno.ENOMEM: "Try a smaller --size or a lower --concurrency.",
    errno.ENODATA: "The file has become shorter.",
}


_SEE = "see the other hosts' files in"


class Failure(msgspec.Struct, frozen=True):
    action: str
    path: str
    host: str
    errno: int | None
    """None if the call never returned."""
    detail: str | None
    """The MPI library's own words."""

    @property
    def is_unshared(self) -> bool:
        return (self.action, self.errno) == (_SEE, errno.ENOENT)

    def describe(self, timeout: float, bypass: str | None = None, *, name_host: bool = False) -> str:
        place = f"{self.path} on {self.host}" if name_host else self.path
        if self.is_unshared:
            return (
                f"{self.path} is not shared: {self.host} cannot see a directory that rank 0 made there. "
                "To measure a disk that is local to a node, run on that node with --launcher local."
            )
        if self.errno is None:
            return (
                f"Timed out: {place} did not answer within {format_value(timeout, 's')}, "
                "so its file system seems to be hung. If it is only slow, raise --timeout."
            )
        advice = _ADVICE.get(self.errno, "")
        if self.errno == errno.EINVAL and bypass == "direct":
            advice = "It may not allow O_DIRECT at this size. Try --bypass fsync."
        return f"cannot {self.action} {place}: {self.detail or os.strerror(self.errno)}. {advice}".rstrip()
