"""The worker on this host, which does one job after another."""

import json
import os
import signal
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from longpole._base.errors import LongpoleError
from longpole._process.pipes import Event, Pipes
from longpole._process.signals import StopSignal

WORKER = Path(__file__).parent.parent / "_bin" / "longpole-worker"
PLAN_VERSION = 2

_PIECE_BYTES = 32 * 1024
_EXIT_SECONDS = 1.0

Listener = Callable[[Any], None]


class WorkerDied(LongpoleError):
    """A job will have no answer."""


def raw_path(path: Path) -> list[int]:
    """A path as a plan holds it. JSON strings cannot carry every name."""
    return list(os.fsencode(path))


def nanoseconds(seconds: float) -> int:
    """A time as a plan holds it."""
    return round(min(seconds * 1e9, 2**62))


class Worker:
    """Close it when its jobs are done."""

    def __init__(self, stop: StopSignal) -> None:
        self._stop = stop
        self._stopping = False
        self._closed = False
        self._pipes = self._start()

    def _start(self) -> Pipes:
        try:
            return Pipes([WORKER])
        except OSError as error:
            raise LongpoleError(f"cannot start {WORKER}: {error.strerror}. Reinstall longpole.") from error

    def run(
        self,
        job: str,
        plan: Mapping[str, Any] | None,
        on_progress: Listener | None = None,
        on_rows: Listener | None = None,
    ) -> Any:
        """The answer to ``job``. Even if a listener raises, the job has cleaned up when this returns."""
        text = json.dumps({"version": PLAN_VERSION, "job": {job: plan}})
        *pieces, last = (text[at : at + _PIECE_BYTES] for at in range(0, len(text), _PIECE_BYTES))
        for piece in pieces:
            self._pipes.send(piece + "\\")
            self._await("more", {})
        self._pipes.send(last)
        try:
            return self._await("finished", {"progress": on_progress, "rows": on_rows})
        except WorkerDied:
            raise
        except BaseException:
            self.ask_to_stop()
            self._await("finished", {"rows": on_rows})
            raise

    def ask_to_stop(self) -> None:
        if not self._stopping:
            self._stopping = True
            self._pipes.send("stop")

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            self._end()
            self._pipes.close()

    def _end(self) -> None:
        self._pipes.send("quit")  # Closing is not enough if this process has forked.
        self._pipes.ends_within(_EXIT_SECONDS)

    def _await(self, wanted: str, listeners: Mapping[str, Listener | None]) -> Any:
        while True:
            name, content = self._next_event()
            if name == wanted:
                return content
            if listener := listeners.get(name):
                listener(content)

    def _next_event(self) -> Event:
        while not self._pipes.events:
            if self._stop.name:
                self.ask_to_stop()
            self._while_waiting()
            if not self._pipes.read() and not self._pipes.events:
                self._pipes.ends_within(_EXIT_SECONDS)
                raise self._death()
        return self._pipes.events.popleft()

    def _while_waiting(self) -> None:
        """The worker on this host watches itself, so any wait for it is bounded."""

    def _exit_status(self) -> str:
        code = self._pipes.process.returncode or 0
        return str(signal.strsignal(-code)) if code < 0 else f"exit code {code}"

    def _death(self) -> LongpoleError:
        return WorkerDied(
            f"The worker died ({' '.join(self._pipes.remarks) or self._exit_status()}). Any samples that it "
            "had saved are kept, and the next run on this host removes any files that it left."
        )
