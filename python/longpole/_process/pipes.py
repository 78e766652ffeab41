"""A child process that takes lines on stdin, and sends events among whatever else it prints."""

import json
import selectors
import subprocess
import threading
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

POLL_SECONDS = 0.05

_MARK = b"@longpole "
_KEPT_REMARKS = 200

Event = tuple[str, Any]


class Pipes:
    def __init__(self, argv: Sequence[str | Path], **options: Any) -> None:
        # It gets none of our streams: stuck in a hung mount, it would hold them open.
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(argv, stdin=pipe, stdout=pipe, stderr=pipe, bufsize=0, **options)
        assert self.process.stdin and self.process.stdout and self.process.stderr
        self._stdin: IO[bytes] = self.process.stdin
        self._unread = {self.process.stdout: b"", self.process.stderr: b""}
        self._selector = selectors.PollSelector()
        for stream in self._unread:
            self._selector.register(stream, selectors.EVENT_READ, stream)
        self.events: deque[Event] = deque()
        self.remarks: deque[str] = deque(maxlen=_KEPT_REMARKS)
        """The last lines that were no events."""

    def send(self, line: str) -> None:
        data = f"{line}\n".encode()
        with suppress(BrokenPipeError):  # Reading shows that it has died.
            while data:
                data = data[self._stdin.write(data) :]

    def read(self) -> bool:
        """Waits a moment for output. False once there will be no more."""
        # A process that it started may hold the pipes open long after its own end.
        has_ended = self.process.poll() is not None
        ready = self._selector.select(POLL_SECONDS)
        for key, _ in ready:
            if not (data := key.data.read(1 << 16)):
                self._selector.unregister(key.data)
            *lines, self._unread[key.data] = (self._unread[key.data] + data).split(b"\n")
            for line in lines:
                self._take(line)
        return bool(self._selector.get_map()) and bool(ready or not has_ended)

    def _take(self, line: bytes) -> None:
        if line.startswith(_MARK):
            with suppress(ValueError):  # Its sender was killed in the middle.
                self.events.extend(json.loads(line.removeprefix(_MARK)).items())
        elif _MARK in line:
            self.events.append(("labelled", None))
        else:
            self.remarks.append(line.decode(errors="replace"))

    def ends_within(self, seconds: float) -> bool:
        for _ in range(round(seconds / POLL_SECONDS)):
            if not self.read():
                with suppress(subprocess.TimeoutExpired):
                    self.process.wait(POLL_SECONDS)
            if self.process.poll() is not None:
                return True
        return False

    def close(self) -> None:
        self._selector.close()
        for stream in (self._stdin, *self._unread):
            stream.close()
        if self.process.poll() is None:
            # A process cannot end while one of its threads is stuck in the kernel.
            threading.Thread(target=self.process.wait, daemon=True).start()
