"""The worker that packs the records of every host. ``crates/recorder/src/hosts/head.rs`` has the messages."""

import json
import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from longpole._base.errors import LongpoleError
from longpole._features.trace import places
from longpole._worker.worker import WORKER, raw_path


class TraceInterrupted(KeyboardInterrupt):
    """A signal ended the work. This is no ``Exception``, so that it also ends the calling program."""


def os_string(path: Path) -> dict[str, list[int]]:
    """As serde reads Rust's OsString."""
    return {"Unix": raw_path(path)}


class Head:
    def __init__(self, process: "subprocess.Popen[bytes]") -> None:
        self._process = process

    def ask(self, message: object) -> Any:
        stdin, stdout = self._process.stdin, self._process.stdout
        assert stdin and stdout
        try:
            with suppress(BrokenPipeError):
                stdin.write(json.dumps(message).encode() + b"\n")
            answer = json.loads(stdout.readline() or b'{"Err": "the worker was killed"}')
        except KeyboardInterrupt:
            self._stop()
            raise
        if "Err" in answer:
            self._process.wait()
            raise LongpoleError(answer["Err"])
        return answer["Ok"]

    def save(self, out: Path, force: bool, **plan: object) -> None:
        try:
            with places.replacing_trace(out, force) as folder:
                self.ask({**plan, "out": os_string(folder)})
        except BaseException:
            self._stop()  # or it would take longpole for killed, and say so
            raise
        with suppress(LongpoleError):  # The trace is saved, even if its spools stay.
            self.ask(None)

    def _stop(self) -> None:
        self._process.kill()
        self._process.wait()


@contextmanager
def started_head(role: str) -> Iterator[Head]:
    pipe = subprocess.PIPE
    # Its own session spares it what is aimed at the command's process group.
    with subprocess.Popen(
        [os.fspath(WORKER), role], bufsize=0, stdin=pipe, stdout=pipe, start_new_session=True
    ) as process:
        yield Head(process)
