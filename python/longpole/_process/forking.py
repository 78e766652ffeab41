"""For a command that must answer in time, even if any file that it touches hangs."""

import os
import re
import selectors
import signal
import sys
import time
from pathlib import Path

from longpole._base.errors import HungError, LongpoleError
from longpole._process.child import process_status

_POLL_SECONDS = 0.25


def continue_in_child(place: str, seconds: float) -> None:
    """Returns in a child process. This one passes on the child's output, and exits with its code.

    Once the child has stood still for ``seconds``, this raises ``HungError``. Long work may go on.
    """
    if sys.stdout is not sys.__stdout__:  # called within another program, which must not be forked
        return
    pipes = {stream: os.pipe() for stream in (1, 2)}
    child = os.fork()
    for stream, (reading, writing) in pipes.items():
        if not child:
            os.dup2(writing, stream)
            os.close(reading)
        os.close(writing)
    if child:
        if not _relay({reading: stream for stream, (reading, _) in pipes.items()}, child, seconds):
            os.kill(child, signal.SIGKILL)
            raise HungError(place, seconds)
        if (code := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])) < 0:
            raise LongpoleError(f"it was ended by signal {-code}.")
        sys.exit(code)


def _relay(streams: dict[int, int], child: int, seconds: float) -> bool:
    """Whether the child came to its end."""
    progress, since = _progress_of(child), time.monotonic()
    with selectors.PollSelector() as selector:
        for reading, stream in streams.items():
            selector.register(reading, selectors.EVENT_READ, stream)
        while selector.get_map() and time.monotonic() < since + seconds:
            for key, _ in selector.select(_POLL_SECONDS):
                if data := os.read(key.fd, 1 << 16):
                    os.write(key.data, data)
                else:
                    selector.unregister(key.fd)
            if (now := _progress_of(child)) != progress:
                progress, since = now, time.monotonic()
        return not selector.get_map()


def _progress_of(process: int) -> list[str]:
    """Its processor time, and how often it has been woken."""
    times = process_status(process)[11:13]
    return times + re.findall(r"ctxt_switches:\s*(\d+)", Path(f"/proc/{process}/status").read_text())
