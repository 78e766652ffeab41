"""One test bed's home: a directory in memory, and a PID namespace that holds all of its processes.

Killing the namespace's first process ends every other one, and with them their mounts and their network.
So stopping takes one recorded process id, however the test bed was left.
"""

import fcntl
import itertools
import os
import re
import select
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from testbed.system import Failure, Unavailable, mount_points, require, run, wait_until

HOMES = Path("/run/longpole-testbed")

# The shell stays to reap orphans until its command ends. It reads its id while /proc is still the machine's.
INIT = """
set -e
read -r status < /proc/self/stat
mount -t proc proc /proc
mount --make-shared "$0"
echo "$status" > "$0/init.new"
mv "$0/init.new" "$0/init"
"$@"
exit
"""


def _identity(status: str) -> tuple[int, str]:
    """A process's id and start time, from /proc/PID/stat. The id alone may have been reused."""
    return int(status.split()[0]), status.rpartition(")")[2].split()[19]


def require_namespaces() -> None:
    if os.geteuid() != 0:
        raise Unavailable("namespaces need root")
    require("unshare", "nsenter", "setsid", "mount", "ip")
    try:
        run("unshare", "--fork", "--pid", "--mount", "--net", "--uts", "--ipc", "--time", "true")
    except Failure as refusal:
        raise Unavailable(f"this machine refuses namespaces: {refusal}") from None


@dataclass(frozen=True)
class Sandbox:
    name: str

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[\w-]{1,40}", self.name):
            raise Failure(f"a test bed's name is up to 40 letters, digits and dashes, not {self.name!r}")

    @property
    def directory(self) -> Path:
        return HOMES / self.name

    @property
    def pid(self) -> int | None:
        """The first process, if it still runs."""
        with suppress(FileNotFoundError, ProcessLookupError):
            pid, started = _identity((self.directory / "init").read_text())
            if _identity(Path(f"/proc/{pid}/stat").read_text()) == (pid, started):
                Path(f"/proc/{pid}/root").readlink()  # a zombie has none
                return pid
        return None

    def start(self, lifeline: int | None = None) -> None:
        """Replaces whatever had this name. Given a pipe's reading end, it dies with the pipe's writer."""
        self.stop()
        self.directory.mkdir(parents=True)
        # Shared, so that what is mounted below it later appears on every host.
        run("mount", "--make-shared", "-t", "tmpfs", "-o", "mode=755", "testbed", self.directory)
        unshare = ["unshare", "--fork", "--pid", "--net", "--mount", "--propagation=slave"]
        keep_alive = ["sleep", "infinity"] if lifeline is None else ["cat"]
        with (self.directory / "init.log").open("w") as log:
            argv = ["setsid", "--fork", *unshare, "sh", "-c", INIT, str(self.directory), *keep_alive]
            stdin = subprocess.DEVNULL if lifeline is None else lifeline
            subprocess.run(argv, stdin=stdin, stdout=log, stderr=log, cwd="/", check=True)
        wait_until(lambda: self.pid, f"the test bed to start; see {log.name}")

    def stop(self) -> None:
        if pid := self.pid:
            with suppress(ProcessLookupError), os.fdopen(os.pidfd_open(pid)) as process:
                signal.pidfd_send_signal(process.fileno(), signal.SIGKILL)
                if not select.select([process], [], [], 60)[0]:
                    raise Failure(f"the test bed's process {pid} will not end: is a mount hung?")
        if self.directory in mount_points():
            run("umount", "--lazy", self.directory)
        with suppress(FileNotFoundError):
            self.directory.rmdir()


@contextmanager
def temporary_sandbox(prefix: str = "tests") -> Iterator[Sandbox]:
    """Takes the first name that no living run holds, so runs never collide and leftovers get cleared."""
    require_namespaces()
    HOMES.mkdir(exist_ok=True)
    for number in itertools.count():
        sandbox = Sandbox(f"{prefix}-{number}")
        with (HOMES / f"{sandbox.name}.lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                continue
            lifeline, held_end = os.pipe()
            try:
                sandbox.start(lifeline)
                yield sandbox
            finally:
                sandbox.stop()
                os.close(lifeline)
                os.close(held_end)
            return
