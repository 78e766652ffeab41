"""Slow storage that owes nothing to our own delay model: ext4 on a loop device, throttled by the kernel."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from testbed.system import Unavailable, require, run

CGROUPS = Path("/sys/fs/cgroup/blkio")


@contextmanager
def throttled_disk(path: Path, bytes_per_second: int) -> Iterator[Path]:
    """The limit binds this process and its children. Mounted with `sync`, so that plain writes obey it."""
    require("losetup", "mkfs.ext4", "mount")
    if not os.access(CGROUPS, os.W_OK):
        raise Unavailable("throttling needs root and version 1 of cgroups")
    with ExitStack() as undo:
        image = undo.enter_context(tempfile.NamedTemporaryFile(dir="/dev/shm"))
        image.truncate(512 << 20)
        run("mkfs.ext4", "-q", "-b", "4096", "-O", "^has_journal", "-E", "lazy_itable_init=0", image.name)
        device = run("losetup", "--find", "--show", image.name).strip()
        undo.callback(run, "losetup", "--detach", device)
        path.mkdir()
        run("mount", "-o", "sync", device, path)
        undo.callback(run, "umount", path)

        lines = Path("/proc/self/cgroup").read_text().splitlines()
        home = CGROUPS / next(line for line in lines if ":blkio:" in line).split(":/", 1)[1]
        group, number = home / f"longpole-{os.getpid()}", Path(device).stat().st_rdev
        group.mkdir()
        undo.callback(group.rmdir)
        for way in ("read", "write"):
            limit = f"{os.major(number)}:{os.minor(number)} {bytes_per_second}"
            (group / f"blkio.throttle.{way}_bps_device").write_text(limit)
        (group / "cgroup.procs").write_text(str(os.getpid()))
        undo.callback((home / "cgroup.procs").write_text, str(os.getpid()))
        yield path
