"""One worker process, which does one job after another."""

import json
import math
import signal
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from subprocess import PIPE
from typing import Any

import msgspec

from longpole._base.errors import LongpoleError
from longpole._process.child import Child, describe_exit
from longpole._process.signals import StopSignal
from longpole._worker.failure import Failure, JobRefused, WorkerDied
from longpole._worker.protocol import Job, Reply

WORKER = Path(__file__).parent.parent / "_bin" / "longpole-worker"

_MARK = b"@longpole "
_KEPT_REMARKS = 200
_PIECE_BYTES = 32 * 1024

Listener = Callable[[Any], None]


class Worker:
    """Close it when its jobs are done. It is never killed, since it may still be cleaning up."""

    is_remote = False
    exit_seconds = 1.0

    def __init__(self, stop: StopSignal, *argv: str, **options: Any) -> None:
        self._stop, self._stopping, self._closed = stop, False, False
        self._events: deque[tuple[str, Any]] = deque()
        self._remarks: deque[str] = deque(maxlen=_KEPT_REMARKS)
        """The last lines that were no events."""
        try:
            self.child = Child(argv or [WORKER], stdin=PIPE, **options)
        except OSError as error:
            raise self._cannot_start(error.strerror) from error

    def run(self, job: Job[Reply], timeout: float = 0, **listeners: Listener | None) -> Reply:
        """``listeners`` are by event. Even if one raises, the job has cleaned up when this returns."""
        text = job.encode(timeout)
        *pieces, last = (text[at : at + _PIECE_BYTES] for at in range(0, len(text), _PIECE_BYTES))
        for piece in pieces:
            self._send(piece + "\\")
            self.await_event("more")
        self._send(last)
        endings = ("finished", "failed", "refused")
        try:
            name, content = self.await_event(*endings, **listeners)
        except WorkerDied:
            raise
        except BaseException:
            self.ask_to_stop()
            with suppress(WorkerDied):
                self.await_event(*endings, rows=listeners.get("rows"))
            raise
        if name == "failed":
            raise msgspec.convert(content, Failure).error(timeout, self.is_remote)
        if name == "refused":
            raise JobRefused(content)
        return job.decode(content)

    def ask_to_stop(self) -> None:
        if not self._stopping:
            self._stopping = True
            self._send("stop")

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            self._send("quit")  # Closing is not enough if this process has forked.
            self._await_exit()
            self.child.close()

    def await_event(self, *wanted: str, **listeners: Listener | None) -> tuple[str, Any]:
        while (event := self._next_event())[0] not in wanted:
            if listener := listeners.get(event[0]):
                listener(event[1])
        return event

    def _send(self, line: str) -> None:
        self.child.send(f"{line}\n".encode())

    def _next_event(self) -> tuple[str, Any]:
        while not self._events:
            if self._stop.name:
                self.ask_to_stop()
            self._while_waiting()
            if not self.child.read():
                raise self._death()
            for text in (self.child.stdout, self.child.stderr):
                *lines, text[:] = text.split(b"\n")
                for line in lines:
                    self._take(line)
        return self._events.popleft()

    def _take(self, line: bytearray) -> None:
        if line.startswith(_MARK):
            with suppress(ValueError):  # Its sender was killed in the middle.
                self._events.extend(json.loads(line.removeprefix(_MARK)).items())
        elif _MARK in line:
            self._events.append(("labelled", None))
        else:
            self._remarks.append(line.decode(errors="replace"))

    def _while_waiting(self) -> None:
        """The worker on this host watches itself, so any wait for it is bounded."""

    def _await_exit(self) -> None:
        self.child.wait(self.exit_seconds)

    def _exit_status(self) -> str:
        return describe_exit(self.child.process.returncode or 0)

    def _cannot_start(self, cause: str | None) -> LongpoleError:
        return LongpoleError(f"cannot start {WORKER}: {cause}. Reinstall longpole.")

    def _death(self) -> LongpoleError:
        said = " ".join(self._remarks)
        return WorkerDied(
            f"The worker {self._exit_status()}{said and f' ({said})'}. Any samples that it had saved are "
            "kept, and the next run on this host removes any files that it left."
        )


class TraceWorker(Worker):
    """Packs the records of every host. If this process is killed, it says on our stderr how to go on."""

    exit_seconds = math.inf

    def __init__(self) -> None:
        # Its own session spares it what is aimed at the command's process group.
        super().__init__(StopSignal(), str(WORKER), "trace", stderr=None, start_new_session=True)

    def ask_to_stop(self) -> None:
        """It lets nothing interrupt its work. The records stay."""
        self.child.signal(signal.SIGKILL)

    def _death(self) -> LongpoleError:
        return WorkerDied("the worker was killed")
