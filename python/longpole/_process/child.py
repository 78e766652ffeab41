"""The one way to run another program: no wait is endless, and a stuck child cannot hold this process.

A process in a hung mount does not end even after SIGKILL. So by default a child gets none of our streams,
which it would hold open, and one that has not ended is left to a thread that nothing waits for.
"""

import math
import os
import re
import selectors
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import IO, Any

_POLL_SECONDS = 0.05
_DYING_SECONDS = 2.0


def process_status(pid: int) -> list[str]:
    """The fields of proc(5)'s stat from the state on, or none if there is no such process."""
    try:
        return Path(f"/proc/{pid}/stat").read_text(errors="replace").rpartition(")")[2].split()
    except OSError:
        return []


class Child:
    """``options`` are Popen's. With ``start_new_session``, whatever it starts is killed with it."""

    def __init__(self, argv: Sequence[str | os.PathLike[str]], most_output: float = math.inf, **options: Any):
        self._kill = os.killpg if options.get("start_new_session") else os.kill
        options = {"stdin": DEVNULL, "stdout": PIPE, "stderr": PIPE} | options
        self.process = subprocess.Popen(argv, bufsize=0, **options)
        self.stdout, self.stderr = bytearray(), bytearray()
        self._most_output, self._seen_alive = most_output, time.monotonic()
        self._selector = selectors.PollSelector()
        for stream, text in (self.process.stdout, self.stdout), (self.process.stderr, self.stderr):
            if stream:
                self._selector.register(stream, selectors.EVENT_READ, text)

    def send(self, data: bytes, last: bool = False) -> None:
        assert self.process.stdin
        _write(self.process.stdin, data, last)

    def read(self) -> bool:
        """Waits a moment for output. False once it has ended, and all that it printed is read."""
        # A process that it started may hold the pipes open long after its own end.
        has_ended = self._has_ended()
        if not self._selector.get_map():
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(_POLL_SECONDS)
            return not self._has_ended()
        ready = self._selector.select(0 if has_ended else _POLL_SECONDS)
        for key, _ in ready:
            if not (data := os.read(key.fd, 1 << 16)):
                self._selector.unregister(key.fileobj)
            elif len(key.data) <= self._most_output:
                key.data.extend(data)
        return bool(ready) or not has_ended

    def _has_ended(self) -> bool:
        """One that has exited cannot be reaped while a thread of it is stuck in the kernel."""
        if self.process.poll() is None and process_status(self.process.pid)[:1] != ["Z"]:
            self._seen_alive = time.monotonic()
        return self.process.returncode is not None or time.monotonic() > self._seen_alive + _DYING_SECONDS

    def wait(self, seconds: float, give_up: Callable[[], object] = bool) -> bool:
        """Whether it ended in time, and before ``give_up`` returned something true."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline and not give_up():
            if not self.read():
                return True
        return False

    def signal(self, number: int) -> None:
        if self._kill is os.killpg or self.process.poll() is None:
            with suppress(ProcessLookupError, PermissionError):
                self._kill(self.process.pid, number)

    def terminate(self, grace: float) -> None:
        """SIGTERM, and SIGKILL if it has not ended after ``grace`` seconds."""
        self.signal(signal.SIGTERM)
        if not self.wait(grace):
            self.signal(signal.SIGKILL)
            self.wait(min(grace, _DYING_SECONDS))

    def close(self) -> None:
        """Lets go of it. If it still runs, it goes on."""
        self._selector.close()
        for stream in filter(None, (self.process.stdin, self.process.stdout, self.process.stderr)):
            stream.close()
        if self.process.poll() is None:
            threading.Thread(target=self.process.wait, daemon=True).start()


def _write(pipe: IO[bytes], data: bytes, last: bool) -> None:
    with suppress(BrokenPipeError, ValueError):  # It has died or was closed, as reading will show.
        while data:
            data = data[pipe.write(data) :]
    if last:
        pipe.close()


def run(
    argv: Sequence[str | os.PathLike[str]],
    seconds: float,
    give_up: Callable[[], object] = bool,
    stdin: bytes = b"",
    **options: Any,
) -> Child:
    """Runs it to its end. If ``Child.wait`` fails, it is killed and this raises ``TimeoutError``."""
    child, has_ended = Child(argv, stdin=PIPE if stdin else DEVNULL, **options), False
    try:
        if stdin:
            # It may never read them. The thread owns the pipe, so that nothing closes it during a write.
            pipe, child.process.stdin = child.process.stdin, None
            threading.Thread(target=_write, args=(pipe, stdin, True), daemon=True).start()
        if not (has_ended := child.wait(seconds, give_up)):
            raise TimeoutError
        return child
    finally:
        if not has_ended:
            child.signal(signal.SIGKILL)
        child.close()


def describe_exit(code: int) -> str:
    """Such as "was ended by SIGKILL". A shell reports its child's signal as 128 more than the number."""
    number = -code if code < 0 else code - 128
    if 0 < number < signal.SIGRTMIN and number in set(signal.Signals):
        return f"was ended by {signal.Signals(number).name}"
    return f"ended with exit code {code}"


def quote_output(lines: Iterable[str], most: int) -> str:
    """What a program printed, on one line of about ``most`` characters, without rulers and repeats."""
    words = " ".join(dict.fromkeys(line.strip(" =*-") for line in lines)).split()
    text = re.sub(r"[\x00-\x1f\x7f]", "", " ".join(words))
    return text[:most] + "..." * (len(text) > most)
