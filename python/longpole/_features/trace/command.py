"""Runs the traced command as a shell would: with our files, our terminal and our signals."""

import operator
import os
import resource
import signal
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from longpole._base.errors import InputError
from longpole._process.signals import FROM_KEYBOARD
from longpole._worker.trace_jobs import EndTrace, KernelCounts


class Command:
    def __init__(self, argv: Sequence[str]) -> None:
        self._argv = argv
        self._process: subprocess.Popen[bytes] | None = None
        self._early_signals: list[int] = []
        self._is_interruptible = False

    def run(self, environment: Mapping[str, str], stdout: IO[Any] | None) -> EndTrace:
        start = time.monotonic_ns()
        try:
            self._process = subprocess.Popen(self._argv, env=environment, stdout=stdout, close_fds=False)
        except OSError as error:
            raise InputError(f"cannot run {self._argv[0]}: {error.strerror}.") from error
        for number in self._early_signals:
            self._process.send_signal(number)
        with suppress(ChildProcessError):
            os.waitid(os.P_PID, self._process.pid, os.WEXITED | os.WNOWAIT)
        # Reaping a child adds its counts to ours.
        end, before, code, after = time.monotonic_ns(), _counts(), self._process.wait(), _counts()
        counted = KernelCounts(*map(operator.sub, after, before)) if before and after else None
        return EndTrace(self._process.pid, start, end, 128 - code if code < 0 else code, counted)

    @contextmanager
    def interruptible(self) -> Iterator[None]:
        """With the command gone, Ctrl-C is meant for us. A scheduler's signals still let the work end."""
        self._is_interruptible = True
        try:
            yield
        finally:
            self._is_interruptible = False

    def pass_on(self, number: int) -> None:
        """What would end this process goes to the command instead, so that the trace is still saved."""
        if number == signal.SIGINT and self._is_interruptible:
            self._is_interruptible = False
            raise KeyboardInterrupt
        if self._process is None:
            self._early_signals.append(number)
        elif not (number in FROM_KEYBOARD and _is_in_foreground()):  # then it has had its own
            self._process.send_signal(number)


def _counts() -> tuple[int, ...]:
    """In the order of ``KernelCounts``, or empty where the kernel keeps none."""
    with suppress(OSError):
        read, written, reads, writes = map(int, Path("/proc/self/io").read_text().split()[1:8:2])
        system_time = round(resource.getrusage(resource.RUSAGE_CHILDREN).ru_stime * 1e9)
        return read, written, reads + writes, system_time
    return ()


def _is_in_foreground() -> bool:
    with suppress(OSError), Path("/dev/tty").open("rb", buffering=0) as terminal:
        return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    return False
