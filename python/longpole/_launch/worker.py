"""One job for the worker: a line of JSON in, and lines of JSON out."""

import json
import os
import selectors
import signal
import subprocess
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from longpole._base.errors import LongpoleError
from longpole._launch.signals import StopSignal

WORKER = Path(__file__).parent.parent / "_bin" / "longpole-worker"
PLAN_VERSION = 1

_POLL_SECONDS = 0.05
_EXIT_SECONDS = 1.0


def raw_path(path: Path) -> list[int]:
    """A path as a plan holds it. JSON strings cannot carry every name."""
    return list(os.fsencode(path))


def nanoseconds(seconds: float) -> int:
    """A time as a plan holds it."""
    return round(min(seconds * 1e9, 2**62))


def run_worker(
    job: str, plan: Mapping[str, Any], stop: StopSignal, on_progress: Callable[[Any], None] | None = None
) -> Any:
    """The worker's last word on ``job``. Even on an exception, it has cleaned up when this returns."""
    worker = _Worker()
    try:
        worker.send(json.dumps({"version": PLAN_VERSION, "job": {job: plan}}))
        for report in worker.progress(stop):
            if on_progress:
                on_progress(report)
    finally:
        worker.ask_to_stop()
        for _ in worker.progress(stop):
            pass
        worker.release()
    return worker.answer()


class _Worker:
    def __init__(self) -> None:
        try:
            # It gets none of our streams: stuck in a hung mount, it would hold them open.
            self._process = subprocess.Popen(
                [WORKER], stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, bufsize=0
            )
        except OSError as error:
            raise LongpoleError(f"Cannot start {WORKER}: {error.strerror}. Reinstall longpole.") from error
        assert self._process.stdin and self._process.stdout
        self._stdin: IO[bytes] = self._process.stdin
        self._stdout: IO[bytes] = self._process.stdout
        self._unread = b""
        self._complaints: list[str] = []
        self._finished: Any = None

    def send(self, line: str) -> None:
        data = f"{line}\n".encode()
        with suppress(BrokenPipeError):  # answer() says why it died.
            while data:
                data = data[self._stdin.write(data) :]

    def ask_to_stop(self) -> None:
        if not self._stdin.closed:
            self.send("stop")  # Closing is not enough if this process has forked.
            self._stdin.close()

    def progress(self, stop: StopSignal) -> Iterator[Any]:
        """Reports until the worker has finished or died."""
        with selectors.PollSelector() as selector:
            selector.register(self._stdout, selectors.EVENT_READ)
            while self._finished is None:
                if stop.name:
                    self.ask_to_stop()
                if not selector.select(_POLL_SECONDS):
                    continue
                if not (data := self._stdout.read(1 << 16)):
                    return
                *lines, self._unread = (self._unread + data).split(b"\n")
                yield from [report for line in lines if (report := self._take(line))]

    def _take(self, line: bytes) -> Any:
        if not line.startswith((b'{"progress":', b'{"finished":')):
            self._complaints.append(line.decode(errors="replace"))
            return None
        event = json.loads(line)
        self._finished = event.get("finished", self._finished)
        return event.get("progress")

    def release(self) -> None:
        self._stdout.close()
        try:
            self._process.wait(_EXIT_SECONDS)
        except subprocess.TimeoutExpired:
            # A process cannot end while one of its threads is stuck in the kernel.
            threading.Thread(target=self._process.wait, daemon=True).start()

    def answer(self) -> Any:
        if self._finished is not None:
            return self._finished
        code = self._process.returncode or 0
        cause = " ".join(self._complaints) or (signal.strsignal(-code) if code < 0 else f"exit code {code}")
        raise LongpoleError(
            f"The worker died ({cause}). The samples that it had saved are kept, "
            "and the next run on this host removes any files that it left."
        )
