"""One command on the ranks of a launcher: what it printed, where it ran, and how long it took."""

import os
import re
import selectors
import signal
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from longpole._base.errors import InputError
from longpole._base.units import format_size
from longpole._features.kernels.workspace import Workspace
from longpole._process import Launcher

_RANK = Path(__file__).with_name("rank.sh")
_RANK_START = re.compile(r"@longpole-rank (\S+) (shared|local)\n?")
_RANK_END = re.compile(r"@longpole-stat (?:\S+ ){13}(\d+) (\d+) .*\n?")
_MOST_OUTPUT = 16 * 2**20
_HEAD_BYTES = 32 * 1024
_POLL_SECONDS = 0.05
# Short, since Slurm may follow its SIGTERM with SIGKILL within seconds.
_GRACE_SECONDS = 1.5

Objection = Callable[[], str | None]
"""Asked often. Gives the reason to stop the command, if there is one."""
Proofreader = Callable[[str], str | None]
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
    objection: Objection,
    proofread: Proofreader | None = None,
) -> Finished:
    """Runs ``argv`` in the workspace. ``threads`` is for OMP_NUM_THREADS, which "-" leaves as it is."""
    began = time.monotonic()
    wrapped = ["/bin/sh", str(_RANK), str(workspace.path), threads, *argv]
    with _Child([*(launcher.argv if launcher else ()), *wrapped]) as child:
        workspace.occupy(child.process.pid)
        stopped = None
        while not stopped and child.read():
            stopped = objection() or child.flooding()
            if proofread and (head := child.new_head()):
                stopped = stopped or proofread(head)
        seconds = time.monotonic() - began
    workspace.occupy(None)
    stdout, stderr = (text.decode(errors="replace") for text in child.output)
    both = f"{stdout}\n{stderr}"  # Some launchers merge the two.
    ranks = tuple(Rank(host, sight == "shared") for host, sight in _RANK_START.findall(both))
    ticks = _RANK_END.findall(both)
    user, system = (sum(int(rank[kind]) for rank in ticks) / os.sysconf("SC_CLK_TCK") for kind in (0, 1))
    stdout, stderr = (_RANK_END.sub("", _RANK_START.sub("", text)) for text in (stdout, stderr))
    return Finished(stdout, stderr, child.process.returncode, seconds, ranks, (user, system), stopped)


class _Child:
    """A process group of its own, of which nothing outlives the ``with`` block."""

    def __init__(self, argv: Sequence[str]) -> None:
        # Left to itself, srun may label the lines, and lets the other ranks wait for a dead one.
        environment = {name: value for name, value in os.environ.items() if name != "SLURM_LABELIO"}
        environment.setdefault("SLURM_KILL_BAD_EXIT", "1")
        try:
            self.process = subprocess.Popen(
                argv,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env=environment,
                start_new_session=True,
            )
        except OSError as error:
            raise InputError(f'cannot start "{argv[0]}": {error.strerror}. Is its module loaded?') from error
        assert self.process.stdout and self.process.stderr
        self._streams = self.process.stdout, self.process.stderr
        self.output = bytearray(), bytearray()
        self._head_length = 0
        self._selector = selectors.PollSelector()
        for stream, text in zip(self._streams, self.output, strict=True):
            self._selector.register(stream, selectors.EVENT_READ, text)

    def __enter__(self) -> "_Child":
        return self

    def read(self) -> bool:
        """Waits a moment for output. False once it has ended."""
        if not self._selector.get_map():
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(_POLL_SECONDS)
            return self.process.returncode is None
        # A process that it started may hold the pipes open long after its own end.
        has_ended = self.process.poll() is not None
        ready = self._selector.select(0 if has_ended else _POLL_SECONDS)
        for key, _ in ready:
            if not (data := os.read(key.fd, 1 << 16)):
                self._selector.unregister(key.fileobj)
            elif len(key.data) <= _MOST_OUTPUT:
                key.data.extend(data)
        return bool(ready) or not has_ended

    def new_head(self) -> str | None:
        """The first whole lines of both streams, if there are more of them than last time."""
        ends = [text.rfind(b"\n", 0, _HEAD_BYTES) + 1 for text in self.output]
        if sum(ends) == self._head_length:
            return None
        self._head_length = sum(ends)
        return "".join(
            text[:end].decode(errors="replace") for text, end in zip(self.output, ends, strict=True)
        )

    def flooding(self) -> str | None:
        too_much = any(len(text) > _MOST_OUTPUT for text in self.output)
        return f"Stopped after it had printed {format_size(_MOST_OUTPUT)}." if too_much else None

    def __exit__(self, *_: object) -> None:
        for number in (signal.SIGTERM, signal.SIGKILL):
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, number)
            end = time.monotonic() + _GRACE_SECONDS
            while self.read() and time.monotonic() < end:
                pass
        self._selector.close()
        for stream in self._streams:
            stream.close()
