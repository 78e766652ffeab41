"""Holds back the signals that would end this process while the worker still has files to remove."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

_WARNINGS = (signal.SIGUSR1, signal.SIGUSR2, signal.SIGXCPU)


@dataclass
class StopSignal:
    name: str | None = None
    """The signal that was caught, if any was."""


@contextmanager
def catch_stop_signals() -> Iterator[StopSignal]:
    """Notes requests to stop, and schedulers' warnings, instead of dying of them.

    A program's own handlers stay, and so does nohup. Off the main thread nothing can be caught, but
    the worker still cleans up when this process dies.
    """
    caught = StopSignal()

    def note(number: int, _frame: object) -> None:
        caught.name = signal.Signals(number).name

    unhandled = (signal.SIG_DFL, signal.default_int_handler)
    replaceable = {
        # A shell script's background jobs ignore these two.
        **dict.fromkeys((signal.SIGINT, signal.SIGQUIT), (*unhandled, signal.SIG_IGN)),
        **dict.fromkeys((signal.SIGTERM, signal.SIGHUP, *_WARNINGS), unhandled),
    }
    previous = {}
    if threading.current_thread() is threading.main_thread():
        for number, handlers in replaceable.items():
            if signal.getsignal(number) in handlers:
                previous[number] = signal.signal(number, note)
    try:
        yield caught
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
