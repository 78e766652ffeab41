"""Looks after one local job: waits for its turn, keeps it to its time limit, and notes how it ended.

One of these waits for each queued job, so it imports little.
"""

import json
import os
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

from longpole._features.monitor.jobs.folder import read_file, write_file
from longpole._process.child import Child, process_status

OWNER, BEGAN, ENDED = "supervisor", "began", "ended"
_PAUSE = 0.1
_CLEANING_TIME = 30


def identity_of(pid: int) -> str | None:
    """The id of a live process with its start time, since ids are used again."""
    status = process_status(pid)
    return f"{pid}:{status[19]}" if status and status[0] != "Z" else None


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
    started, job = time.time(), _start(script)
    write_file(folder, BEGAN, (identity_of(job.process.pid) or "").encode())
    if job.wait(time_limit, lambda: stops):
        state = "failed" if job.process.returncode else "completed"
    else:
        state = "cancelled" if stops else "timed_out"
        job.terminate(_CLEANING_TIME)
    code = job.process.returncode or 0
    return {"state": state, "code": code, "started": started, "seconds": time.time() - started}


def _start(script: bytes) -> Child:
    """Not as an argument, which ps would show, and not on stdin, which its commands could read."""
    reading, writing = os.pipe()
    argv = ["bash", f"/dev/fd/{reading}"]
    job = Child(argv, stdout=sys.stderr, stderr=None, pass_fds=[reading], start_new_session=True)
    os.close(reading)
    with suppress(BrokenPipeError), os.fdopen(writing, "wb") as pipe:
        pipe.write(script)
    return job


if __name__ == "__main__":
    supervise(Path(sys.argv[1]), float(sys.argv[2]), sys.argv[3:])
