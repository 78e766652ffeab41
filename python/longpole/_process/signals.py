"""Holds back the signals that would end this process while the worker still has files to remove."""

import signal
import threading
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

FROM_KEYBOARD = (signal.SIGINT, signal.SIGQUIT)
# Schedulers send the last three to warn that a job's time is nearly up.
_STOPS = (*FROM_KEYBOARD, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2, signal.SIGXCPU)


@dataclass
class StopSignal:
    name: str | None = None
    """The signal that was caught, if any was."""


@contextmanager
def catch_stop_signals(
    then: Callable[[int], object] = int, even_if_ignored: Container[int] = FROM_KEYBOARD
) -> Iterator[StopSignal]:
    """Notes requests to stop instead of dying of them, and calls ``then`` with the number of each.

    A program's own handlers stay, and so does nohup. A shell script's background jobs ignore the keyboard's
    signals, but may still be sent them. Off the main thread nothing can be caught, but the worker still
    cleans up when this process dies.
    """
    caught, previous = StopSignal(), {}

    def note(number: int, _frame: object) -> None:
        caught.name = signal.Signals(number).name
        then(number)

    for number in _STOPS if threading.current_thread() is threading.main_thread() else ():
        ignored = [signal.SIG_IGN] * (number in even_if_ignored)
        if signal.getsignal(number) in (signal.SIG_DFL, signal.default_int_handler, *ignored):
            previous[number] = signal.signal(number, note)
    try:
        yield caught
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
