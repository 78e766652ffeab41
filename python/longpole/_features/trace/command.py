"""Runs the traced command as a shell would: with our files, our terminal and our signals."""

import os
import signal
import subprocess
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from longpole._base.errors import InputError

_FROM_KEYBOARD = (signal.SIGINT, signal.SIGQUIT)
_PASSED_ON = (*_FROM_KEYBOARD, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2, signal.SIGXCPU)


@dataclass(frozen=True)
class Outcome:
    pid: int
    start: int
    end: int
    """Nanoseconds of the monotonic clock."""
    exit_code: int


class Command:
    def __init__(self, argv: Sequence[str]) -> None:
        self._argv = argv
        self._process: subprocess.Popen[bytes] | None = None
        self._early_signals: list[int] = []
        self._is_interruptible = False
        self.was_signalled = False

    def run(self, environment: Mapping[str, str], stdout: IO[Any] | None) -> Outcome:
        start = time.monotonic_ns()
        try:
            self._process = subprocess.Popen(self._argv, env=environment, stdout=stdout, close_fds=False)
        except OSError as error:
            raise InputError(f"cannot run {self._argv[0]}: {error.strerror}.") from error
        for number in self._early_signals:
            self._process.send_signal(number)
        code = self._process.wait()
        return Outcome(self._process.pid, start, time.monotonic_ns(), 128 - code if code < 0 else code)

    @contextmanager
    def taking_our_signals(self) -> Iterator[None]:
        """What would end this process goes to the command instead, so that the trace is still saved."""
        on_main_thread = threading.current_thread() is threading.main_thread()
        unhandled = (signal.SIG_DFL, signal.default_int_handler)
        taken = [number for number in _PASSED_ON if on_main_thread and signal.getsignal(number) in unhandled]
        previous = {number: signal.signal(number, self._pass_on) for number in taken}
        try:
            yield
        finally:
            for number, handler in previous.items():
                signal.signal(number, handler)

    @contextmanager
    def interruptible(self) -> Iterator[None]:
        """With the command gone, Ctrl-C is meant for us. A scheduler's signals still let the work end."""
        self._is_interruptible = True
        try:
            yield
        finally:
            self._is_interruptible = False

    def _pass_on(self, number: int, _frame: object) -> None:
        if number == signal.SIGINT and self._is_interruptible:
            self._is_interruptible = False
            raise KeyboardInterrupt
        self.was_signalled = True
        if self._process is None:
            self._early_signals.append(number)
        elif not (number in _FROM_KEYBOARD and _is_in_foreground()):  # then it has had its own
            self._process.send_signal(number)


def _is_in_foreground() -> bool:
    with suppress(OSError), Path("/dev/tty").open("rb", buffering=0) as terminal:
        return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    return False
