"""Storage that owes nothing to our own delay model: a loop device, which the kernel can throttle."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from testbed.system import Unavailable, require, run

CGROUPS = Path("/sys/fs/cgroup/blkio")


MKFS_OPTIONS = {"ext4": ("-b", "4096", "-O", "^has_journal", "-E", "lazy_itable_init=0"), "xfs": ()}


@contextmanager
def loop_disk(path: Path, filesystem: str, parent: str, options: str = "defaults") -> Iterator[Path]:
    """Its image lies in ``parent``."""
    require("losetup", f"mkfs.{filesystem}", "mount")
    with ExitStack() as undo:
        image = undo.enter_context(tempfile.NamedTemporaryFile(dir=parent))
        image.truncate(6 << 30)
        run(f"mkfs.{filesystem}", "-q", *MKFS_OPTIONS[filesystem], image.name)
        device = run("losetup", "--find", "--show", image.name).strip()
        undo.callback(run, "losetup", "--detach", device)
        path.mkdir()
        run("mount", "-o", options, device, path)
        undo.callback(run, "umount", path)
        yield path


@contextmanager
def throttled_disk(path: Path, bytes_per_second: int) -> Iterator[Path]:
    """The limit binds this process and its children. Mounted with `sync`, so that plain writes obey it."""
    if not os.access(CGROUPS, os.W_OK):
        raise Unavailable("throttling needs root and version 1 of cgroups")
    with ExitStack() as undo:
        undo.enter_context(loop_disk(path, "ext4", "/dev/shm", "sync"))
        lines = Path("/proc/self/cgroup").read_text().splitlines()
        home = CGROUPS / next(line for line in lines if ":blkio:" in line).split(":/", 1)[1]
        group, number = home / f"longpole-{os.getpid()}", path.stat().st_dev
        group.mkdir()
        undo.callback(group.rmdir)
        for way in ("read", "write"):
            limit = f"{os.major(number)}:{os.minor(number)} {bytes_per_second}"
            (group / f"blkio.throttle.{way}_bps_device").write_text(limit)
        (group / "cgroup.procs").write_text(str(os.getpid()))
        undo.callback((home / "cgroup.procs").write_text, str(os.getpid()))
        yield path
