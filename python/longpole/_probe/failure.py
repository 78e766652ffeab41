"""Puts the worker's failures into words."""

import errno
import os

import msgspec

from longpole._base.units import format_value

_ADVICE = {
    errno.ENOSPC: "The file system is full.",
    errno.EDQUOT: "Free some of your quota, or probe with a smaller size or concurrency.",
    errno.EFBIG: "Try a smaller --size, or raise ulimit -f.",
    errno.EMFILE: "Try a lower --concurrency, or raise ulimit -n.",
    errno.EAGAIN: "Try a lower --concurrency, or raise ulimit -u.",
    errno.ENOMEM: "Try a smaller --size or a lower --concurrency.",
    errno.ENODATA: "The probe's file was shorter than what had been written to it.",
}


class Failure(msgspec.Struct, frozen=True):
    action: str
    path: str
    errno: int | None
    """None if the call never returned."""

    def describe(self, timeout: float, bypass: str | None = None) -> str:
        if self.errno is None:
            return (
                f"Timed out: {self.path} did not answer within {format_value(timeout, 's')}, "
                "so its file system seems to be hung. If it is only slow, raise --timeout."
            )
        advice = _ADVICE.get(self.errno, "")
        if self.errno == errno.EINVAL and bypass == "direct":
            advice = "It may not allow O_DIRECT at this size. Try --bypass fsync."
        return f"Cannot {self.action} {self.path}: {os.strerror(self.errno)}. {advice}".rstrip()
