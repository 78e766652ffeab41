"""Finds out that a file system hangs, without hanging.

A call into a hung mount cannot be cancelled, and a process cannot end while one of its threads is in one.
So a child makes the call, and is left behind with none of our streams.
"""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import closing
from pathlib import Path
from subprocess import DEVNULL
from typing import TypeVar

from longpole._base.errors import HungError, LongpoleError
from longpole._process.child import Child

T = TypeVar("T")


def answers(path: str | Path, seconds: float) -> bool:
    """Whether its file system says anything about it in time, even that it is not there."""
    # No client answers statfs from its cache. The PATH is not searched, since it may lead to the same mount.
    argv = ["/bin/sh", "-c", 'command -p stat -f -- "$0"', path]
    with closing(Child(argv, stdout=DEVNULL, stderr=DEVNULL)) as child:
        return child.wait(seconds)


def require_answer(path: str | Path, seconds: float) -> None:
    if not answers(path, seconds):
        raise HungError(path, seconds)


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


def with_timeout(work: Callable[[], T], place: str | Path, seconds: float) -> T:
    future = in_background(work)
    if not wait([future], seconds).done:
        raise HungError(place, seconds)
    try:
        return future.result()
    except OSError as error:
        raise LongpoleError(f"cannot use {error.filename or place}: {error.strerror}.") from error
