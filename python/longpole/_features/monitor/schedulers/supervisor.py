"""Looks after one local job: waits for its turn, keeps it to its time limit, and notes how it ended.

One of these waits for each queued job, so it imports little.
"""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from longpole._features.monitor.jobs.folder import read_file, write_file

OWNER, BEGAN, ENDED = "supervisor", "began", "ended"
_PAUSE = 0.1
_CLEANING_TIME = 30
_DYING_TIME = 2


def identity_of(pid: int) -> str | None:
    """The id of a live process with its start time, since ids are used again."""
    try:
        state, *fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return None
    return None if state == "Z" else f"{pid}:{fields[18]}"


def is_alive(identity: str) -> bool:
    return bool(identity) and identity_of(int(identity.partition(":")[0])) == identity


def supervise(folder: Path, time_limit: float, earlier: list[str]) -> None:
    stops: list[int] = []
    signal.signal(signal.SIGTERM, lambda number, _frame: stops.append(number))
    # The submitter closes this pipe once it has noted who we are. If it died first, it will submit again.
    script = sys.stdin.buffer.read()
    if not (folder / OWNER).exists() or read_file(folder, OWNER).data.decode() != identity_of(os.getpid()):
        return
    while not stops and (earlier := list(filter(is_alive, earlier))):
        time.sleep(_PAUSE)
    ending: dict[str, object] = {"state": "cancelled"}
    if not stops:
        ending = _run(folder, script, time_limit, stops)
    write_file(folder, ENDED, json.dumps(ending).encode())


def _run(folder: Path, script: bytes, time_limit: float, stops: list[int]) -> dict[str, object]:
    started, deadline = time.time(), time.monotonic() + time_limit
    process = _start(script)
    write_file(folder, BEGAN, (identity_of(process.pid) or "").encode())
    ended = False
    while not ended and not stops and time.monotonic() < deadline:
        ended = _ends_within(process, _PAUSE)
    state = "failed" if process.returncode else "completed"
    if not ended:
        state = "cancelled" if stops else "timed_out"
        os.killpg(process.pid, signal.SIGTERM)
        if not _ends_within(process, _CLEANING_TIME):
            os.killpg(process.pid, signal.SIGKILL)
            _ends_within(process, _DYING_TIME)
    code = process.returncode or 0
    return {"state": state, "code": code, "started": started, "seconds": time.time() - started}


def _start(script: bytes) -> subprocess.Popen[bytes]:
    """Not as an argument, which ps would show, and not on stdin, which its commands could read."""
    reading, writing = os.pipe()
    argv = ["bash", f"/dev/fd/{reading}"]
    process = subprocess.Popen(argv, stdout=sys.stderr, pass_fds=[reading], start_new_session=True)
    os.close(reading)
    with suppress(BrokenPipeError), os.fdopen(writing, "wb") as pipe:
        pipe.write(script)
    return process


def _ends_within(process: subprocess.Popen[bytes], seconds: float) -> bool:
    """It may have exited and still not be reaped, while one of its threads is stuck in a hung mount."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        has_exited = identity_of(process.pid) is None
        with suppress(subprocess.TimeoutExpired):
            process.wait(_DYING_TIME if has_exited else _PAUSE)
        if has_exited or process.returncode is not None:
            return True
    return False


if __name__ == "__main__":
    supervise(Path(sys.argv[1]), float(sys.argv[2]), sys.argv[3:])
