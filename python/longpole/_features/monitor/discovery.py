"""What ``init`` can find out about this machine."""

import getpass
import os
import stat
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from longpole._base.errors import InputError, LongpoleError
from longpole._base.wording import suggest
from longpole._features.monitor.schedulers.slurm_commands import rows
from longpole._process.hangs import answers
from longpole._store.environment import unescaped

_SHARED = (
    "lustre",
    "gpfs",
    "beegfs",
    "ceph",
    "panfs",
    "wekafs",
    "pvfs2",
    "fuse.glusterfs",
    "fuse.daos",
    "fuse.mfs",
    "fuse.ceph-fuse",
)
_VARIABLES = ("SCRATCH", "PSCRATCH", "WORK", "PROJECT")
_PATIENCE = 20


@dataclass(frozen=True)
class Partition:
    name: str
    default: bool
    nodes: int
    cores: int
    """Of its smallest node."""


def partitions() -> list[Partition]:
    """Those that are up."""
    found: dict[str, Partition] = {}
    for name, state, *sizes in rows("sinfo", "--noheader", "--exact", "-o%P|%a|%D|%c|%Z", timeout=_PATIENCE):
        nodes, cpus, threads = (int(size.rstrip("+")) for size in sizes)
        cores = max(1, cpus // max(1, threads))
        if state == "up" and nodes:
            known = found.get(name, Partition(name.rstrip("*"), name.endswith("*"), 0, cores))
            found[name] = Partition(known.name, known.default, known.nodes + nodes, min(known.cores, cores))
    return list(found.values())


def choose_partition(found: Sequence[Partition], name: str | None) -> Partition:
    if not found:
        raise LongpoleError("no partition is up.")
    by_name = {partition.name: partition for partition in found}
    if name and name not in by_name:
        raise InputError(f'there is no partition "{name}". {suggest(name, by_name)}')
    return by_name[name] if name else max(found, key=lambda partition: (partition.default, partition.nodes))


def default_account() -> str | None:
    if account := os.environ.get("SBATCH_ACCOUNT"):
        return account
    with suppress(LongpoleError, IndexError):
        query = ("show", "user", user_name(), "format=DefaultAccount")
        return rows("sacctmgr", "--noheader", "-P", *query, timeout=_PATIENCE)[0][0] or None
    return None


def loaded_modules() -> list[str]:
    return list(filter(None, os.environ.get("LOADEDMODULES", "").split(":")))


def user_name() -> str:
    with suppress(KeyError, OSError):
        return getpass.getuser()
    return str(os.getuid())


def own_directories() -> list[str]:
    """One that the user can write to on each file system that jobs are likely to use."""
    user = user_name()
    candidates = [os.environ[name] for name in _VARIABLES if os.environ.get(name, "").startswith("/")]
    candidates.append(f"/scratch/{user}")
    for line in Path("/proc/self/mounts").read_text(errors="replace").splitlines():
        source, point, kind, *_ = map(unescaped, line.split(" "))
        # MooseFS names itself only in the source.
        if kind in _SHARED or (kind == "fuse" and source.startswith("mfs#")):
            if not answers(point, _PATIENCE):
                continue
            candidates += [str(Path(point, below, user)) for below in ("", "scratch", "users", user[0])]
            candidates += filter(
                _is_open_to_all, (str(Path(point, below)) for below in ("scratch", "tmp", ""))
            )
    by_device: dict[int, str] = {}
    for candidate in candidates:
        with suppress(OSError):
            if answers(candidate, _PATIENCE) and (device := _writable_device(candidate)) is not None:
                by_device.setdefault(device, candidate)
    return list(by_device.values())


def _is_open_to_all(directory: str) -> bool:
    with suppress(OSError):
        return answers(directory, _PATIENCE) and bool(Path(directory).stat().st_mode & stat.S_IWOTH)
    return False


def _writable_device(directory: str) -> int | None:
    usable = Path(directory).is_dir() and os.access(directory, os.W_OK | os.X_OK)
    return Path(directory).stat().st_dev if usable else None
