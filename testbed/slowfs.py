"""Builds, mounts and steers slowfs, the file system with known delays."""

import dataclasses
import json
import math
import os
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from testbed.hosts import Hosts
from testbed.system import Failure, Unavailable, compile_c, mount_points, require, run, wait_until

SOURCES = Path(__file__).parent
MAX_SERVERS = 1024


@dataclasses.dataclass(frozen=True)
class Settings:
    """A read or write waits for a free server, and holds it for latency + bytes / bandwidth + jitter."""

    servers: int = 16
    latency_us: float = 0
    megabytes_per_s: float = math.inf
    """The bandwidth of each server."""
    jitter_us: float = 0
    """The jitter's mean."""
    pareto_alpha: float = 0
    """Zero for exponential jitter. Above 1, the index of Pareto II jitter, which is capped at 200 means."""
    seed: int = 0
    quota_bytes: float = math.inf
    """Writes fail with EDQUOT after this many bytes, counted from the last change of settings."""
    max_transfer_bytes: float = math.inf
    """Longer reads and writes return short."""
    hang: bool = False
    """Every operation blocks until this is unset. Not even SIGKILL frees the caller."""
    refuse_direct: bool = False
    """Opening with O_DIRECT fails with EINVAL."""
    lookup_us: float = 0
    """The time to look up a name, with no queue."""
    sync_us: float = 0
    cached: bool = False
    """Like NFS: the kernel keeps pages, names and attributes, and metadata queues as an empty transfer does.

    This and the next two are fixed when the file system is mounted."""
    write_back: bool = False
    """Writes wait in the page cache until a close, a sync or the kernel sends them."""
    attribute_cache_s: float = 1
    """How long the kernel trusts a cached name and its attributes."""

    def __post_init__(self) -> None:
        if not 1 <= self.servers <= MAX_SERVERS:
            raise ValueError(f"servers must be from 1 to {MAX_SERVERS}")
        if self.pareto_alpha and self.pareto_alpha <= 1:
            raise ValueError("pareto_alpha must exceed 1, or the jitter has no mean")
        if self.megabytes_per_s <= 0 or self.max_transfer_bytes < 1:
            raise ValueError("megabytes_per_s and max_transfer_bytes must be positive")
        if self.write_back and not self.cached:
            raise ValueError("write_back needs cached")
        if min(dataclasses.astuple(self)) < 0:
            raise ValueError("no setting may be negative")


@dataclasses.dataclass(frozen=True)
class SlowFs:
    """One mount. Its settings live in the control file, so any process can change them."""

    path: Path
    control: Path

    @property
    def backing(self) -> Path:
        """Where the data is kept. What is put here, the client has never seen."""
        return self.control.with_name("data")

    @property
    def settings(self) -> Settings:
        pairs = (line.split("=") for line in self.control.read_text().split())
        return Settings(**{name: json.loads(text) for name, text in pairs})

    def configure(self, **changes: Any) -> None:
        """Changes the named settings from the next operation on, and keeps the others."""
        self.reset(dataclasses.replace(self.settings, **changes))

    def reset(self, settings: Settings) -> None:
        values = dataclasses.asdict(settings)
        draft = self.control.with_suffix(".new")
        # The plus turns True into 1.
        draft.write_text("".join(f"{name}={json.dumps(+value)}\n" for name, value in values.items()))
        draft.replace(self.control)


def reset_speeds(disks: Iterable[SlowFs]) -> None:
    """With one seed they would be slow at the same moments."""
    for number, disk in enumerate(disks):
        disk.reset(Settings(seed=number))


def build(directory: Path) -> Path:
    require("cc", "pkg-config", "fusermount3", "setpriv")
    if not os.access("/dev/fuse", os.R_OK | os.W_OK):
        raise Unavailable("/dev/fuse is missing or closed to this user")
    try:
        libfuse = run("pkg-config", "--cflags", "--libs", "fuse3 >= 3.14").split()
    except Failure:
        raise Unavailable("the headers of libfuse 3.14 or later are not installed") from None
    return compile_c(directory / "slowfs", SOURCES / "slowfs.c", SOURCES / "delay_model.c", *libfuse)


@contextmanager
def mounted(program: Path, path: Path, settings: Settings) -> Iterator[SlowFs]:
    """Mounts slowfs at `path`, with its data in memory, for the block or until this process dies."""
    path.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="slowfs-", dir="/dev/shm") as scratch:
        backing, log = Path(scratch, "data"), Path(scratch, "log")
        backing.mkdir()
        fs = SlowFs(path.resolve(), Path(scratch, "control"))
        fs.reset(settings)
        argv: list[str | Path] = ["setpriv", "--pdeathsig", "TERM", program, backing, fs.path, fs.control]
        with log.open("w") as errors:
            daemon = subprocess.Popen(argv, stderr=errors, start_new_session=True)
        try:
            wait_until(lambda: fs.path in mount_points() or daemon.poll() is not None, "slowfs to mount")
            if daemon.returncode is not None:
                raise Unavailable(f"slowfs cannot mount: {log.read_text().strip()}")
            yield fs
        finally:
            # The daemon's death fails every waiting request, so nothing can hold up the unmount.
            daemon.kill()
            daemon.wait()
            if fs.path in mount_points():
                run("fusermount3", "-uz", fs.path)


def find_on(hosts: Hosts, name: str) -> SlowFs:
    return SlowFs(hosts.folder(f"disks/{name}/mount"), hosts.folder(f"disks/{name}") / "control")


def start_on(hosts: Hosts, host: str, name: str, program: Path, *flags: str) -> SlowFs:
    """Mounts slowfs on one host, until the test bed stops."""
    fs = find_on(hosts, name)
    fs.reset(Settings())
    backing = hosts.folder(f"disks/{name}/data")
    hosts.start_daemon(f"slowfs-{name}", program, backing, fs.path, fs.control, *flags, host=host)
    hosts.wait_for_mount(fs.path, host)
    return fs
