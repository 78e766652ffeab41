"""One command on the ranks of a launcher: what it printed, where it ran, and how long it took."""

import os
import re
import signal
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from longpole._base.errors import InputError
from longpole._base.units import format_size
from longpole._features.kernels.workspace import Workspace
from longpole._process.child import Child
from longpole._process.launcher import Launcher, rank_environment

_RANK = Path(__file__).with_name("rank.sh")
_RANK_START = re.compile(r"@longpole-rank (\S+) (shared|local)\n?")
_RANK_END = re.compile(r"@longpole-stat (?:\S+ ){13}(\d+) (\d+) .*\n?")
_MOST_OUTPUT = 16 * 2**20
_HEAD_BYTES = 32 * 1024
# Short, since Slurm may follow its SIGTERM with SIGKILL within seconds.
_GRACE_SECONDS = 1.5

StopCheck = Callable[[], str | None]
"""Asked often. Gives the reason to stop the command, if there is one."""
OutputCheck = Callable[[str], str | None]
"""The same, from the first lines that the command has printed."""


@dataclass(frozen=True)
class Rank:
    host: str
    sees_directory: bool


@dataclass(frozen=True)
class Finished:
    stdout: str
    stderr: str
    code: int | None
    """None if not even SIGKILL ended it."""
    seconds: float
    ranks: tuple[Rank, ...]
    cpu_seconds: tuple[float, float]
    """User and system, summed over the ranks that came to an end of their own."""
    stopped: str | None
    """Why it was cut short."""

    @property
    def hosts(self) -> tuple[str, ...]:
        return tuple(sorted({rank.host for rank in self.ranks}))


def run_ranks(
    launcher: Launcher | None,
    argv: Sequence[str],
    threads: str,
    workspace: Workspace,
    reason_to_stop: StopCheck,
    check_output: OutputCheck | None = None,
) -> Finished:
    """Runs ``argv`` in the workspace. ``threads`` is for OMP_NUM_THREADS, which "-" leaves as it is."""
    began = time.monotonic()
    wrapped = ["/bin/sh", str(_RANK), str(workspace.path), threads, *argv]
    argv = [*(launcher.argv if launcher else ()), *wrapped]
    try:
        child = Child(argv, _MOST_OUTPUT, env=rank_environment(), start_new_session=True)
    except OSError as error:
        raise InputError(f'cannot start "{argv[0]}": {error.strerror}. Is its module loaded?') from error
    output, head, stopped = (child.stdout, child.stderr), b"", None
    try:
        workspace.set_process_group(child.process.pid)
        while not stopped and child.read():
            stopped = reason_to_stop()
            if not stopped and max(map(len, output)) > _MOST_OUTPUT:
                stopped = f"Stopped after it had printed {format_size(_MOST_OUTPUT)}."
            seen, head = head, b"".join(text[: text.rfind(b"\n", 0, _HEAD_BYTES) + 1] for text in output)
            if check_output and head != seen:
                stopped = stopped or check_output(head.decode(errors="replace"))
        seconds = time.monotonic() - began
    finally:
        child.terminate(_GRACE_SECONDS)
        child.signal(signal.SIGKILL)  # Nothing that it started outlives it.
        child.close()
    workspace.set_process_group(None)
    stdout, stderr = (text.decode(errors="replace") for text in output)
    both = f"{stdout}\n{stderr}"  # Some launchers merge the two.
    ranks = tuple(Rank(host, visibility == "shared") for host, visibility in _RANK_START.findall(both))
    ticks = _RANK_END.findall(both)
    user, system = (sum(int(rank[kind]) for rank in ticks) / os.sysconf("SC_CLK_TCK") for kind in (0, 1))
    stdout, stderr = (_RANK_END.sub("", _RANK_START.sub("", text)) for text in (stdout, stderr))
    return Finished(stdout, stderr, child.process.returncode, seconds, ranks, (user, system), stopped)
