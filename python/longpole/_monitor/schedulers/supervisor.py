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

OWNER, BEGAN, ENDED = "supervisor", "began", "ended"
_PAUSE = 0.1
_CLEANING_TIME = 30


def identity_of(pid: int) -> str | None:
    """The id of a live process with its start time, since ids are used again."""
    try:
        state, *fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return None
    return None if state == "Z" else f"{pid}:{fields[18]}"


def is_alive(identity: str) -> bool:
    return bool(identity) and identity_of(int(identity.partition(":")[0])) == identity


def supervise(script: Path, time_limit: float, earlier: list[str]) -> None:
    folder = script.parent
    stops: list[int] = []
    signal.signal(signal.SIGTERM, lambda number, _frame: stops.append(number))
    # The submitter closes this pipe once it has noted who we are. If it died first, it will submit again.
    sys.stdin.read()
    if not (folder / OWNER).exists() or (folder / OWNER).read_text() != identity_of(os.getpid()):
        return
    while not stops and (earlier := list(filter(is_alive, earlier))):
        time.sleep(_PAUSE)
    ending: dict[str, object] = {"state": "cancelled"}
    if not stops:
        ending = _run(script, time_limit, stops)
    (folder / f"{ENDED}.part").write_text(json.dumps(ending))
    (folder / f"{ENDED}.part").rename(folder / ENDED)


def _run(script: Path, time_limit: float, stops: list[int]) -> dict[str, object]:
    started, deadline = time.time(), time.monotonic() + time_limit
    with subprocess.Popen(["bash", script], stdout=sys.stderr, start_new_session=True) as process:
        (script.parent / BEGAN).write_text(identity_of(process.pid) or "")
        while process.returncode is None and not stops and time.monotonic() < deadline:
            with suppress(subprocess.TimeoutExpired):
                process.wait(_PAUSE)
        state = "failed" if process.returncode else "completed"
        if process.returncode is None:
            state = "cancelled" if stops else "timed_out"
            os.killpg(process.pid, signal.SIGTERM)
            try:
                process.wait(_CLEANING_TIME)
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
    return {"state": state, "code": process.returncode, "started": started, "seconds": time.time() - started}


if __name__ == "__main__":
    supervise(Path(sys.argv[1]), float(sys.argv[2]), sys.argv[3:])
