"""Finds out that a file system hangs, without hanging.

A call into a hung mount cannot be cancelled, and a process cannot end while one of its threads is in one.
So a child makes the call, and is left behind with none of our streams.
"""

import subprocess
import threading
from pathlib import Path

from longpole._base.errors import LongpoleError
from longpole._base.runs import HUNG


class HungError(LongpoleError):
    def __init__(self, place: str | Path, seconds: float) -> None:
        super().__init__(f"{place} did not answer within {seconds:.0f} s, so its file system {HUNG}.")


def answers(path: str | Path, seconds: float) -> bool:
    """Whether its file system says anything about it in time, even that it is not there."""
    # No client answers statfs from its cache. The PATH is not searched, since it may lead to the same mount.
    argv = ["/bin/sh", "-c", 'command -p stat -f -- "$0"', path]
    nothing = subprocess.DEVNULL
    child = subprocess.Popen(argv, stdin=nothing, stdout=nothing, stderr=nothing)
    (waiter := threading.Thread(target=child.wait, daemon=True)).start()
    waiter.join(seconds)
    return not waiter.is_alive()


def require_answer(path: str | Path, seconds: float) -> None:
    if not answers(path, seconds):
        raise HungError(path, seconds)
