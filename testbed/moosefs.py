"""MooseFS, a distributed file system: its master on the head, and a storage server on each node.

Each server keeps its chunks on a slowfs of its own, which sets its speed.
"""

from dataclasses import dataclass
from pathlib import Path

from testbed import slowfs
from testbed.hosts import ADDRESSES, HEAD, NODES, SUBNET, Hosts
from testbed.system import Argument, require

MASTER_PORT = 9421
TARGETS = tuple(f"t{number}" for number in range(1, len(NODES) + 1))
LABELS = "ABCD"


@dataclass(frozen=True)
class MooseFs:
    path: Path
    """Where every host mounts it. The machine itself does not."""
    disks: dict[str, slowfs.SlowFs]
    """For each subdirectory t1 to t4, the disk of the one server that stores its files."""


def start_moosefs(hosts: Hosts, slowfs_program: Path) -> MooseFs:
    require("mfsmaster", "mfschunkserver", "mfsmount", "mfsscadmin", "mfssetsclass")
    _start_master(hosts)
    disks = {}
    for target, node, label in zip(TARGETS, NODES, LABELS, strict=True):
        disks[target] = slowfs.start_on(hosts, node, target, slowfs_program)
        _start_server(hosts, node, label, disks[target].path)
    moosefs = MooseFs(hosts.folder("moosefs"), disks)
    slowfs.reset_speeds(disks.values())

    for host in ADDRESSES:
        hosts.start_daemon(
            f"mfsmount-{host}", "mfsmount", moosefs.path, "-f", "-H", HEAD, "-o", "mfsnice=0", host=host
        )
        hosts.wait_for_mount(moosefs.path, host)
    for target, label in zip(TARGETS, LABELS, strict=True):
        _pin(hosts, moosefs.path / target, label)
    return moosefs


def _start_daemon(hosts: Hosts, program: str, host: str, **settings: Argument) -> None:
    folder = hosts.folder(f"moosefs-state/{host}")
    settings |= {"WORKING_USER": "root", "WORKING_GROUP": "root", "NICE_LEVEL": 0, "DATA_PATH": folder}
    (folder / "settings").write_text("".join(f"{name} = {value}\n" for name, value in settings.items()))
    hosts.start_daemon(f"{program}-{host}", program, "-f", "-c", folder / "settings", host=host)


def _start_master(hosts: Hosts) -> None:
    folder = hosts.folder(f"moosefs-state/{HEAD}")
    (folder / "metadata.mfs").write_text("MFSM NEW")
    (folder / "exports").write_text(f"{SUBNET} / rw,alldirs,admin,maproot=0:0\n")
    _start_daemon(
        hosts, "mfsmaster", HEAD, EXPORTS_FILENAME=folder / "exports", TOPOLOGY_FILENAME="/dev/null"
    )
    hosts.wait_for_port(MASTER_PORT)


def _start_server(hosts: Hosts, node: str, label: str, disk: Path) -> None:
    disk_list = hosts.folder(f"moosefs-state/{node}") / "disks"
    disk_list.write_text(f"{disk}\n")
    # Background checks of chunks would queue with the requests that are being timed.
    settings: dict[str, Argument] = {"HDD_CONF_FILENAME": disk_list, "HDD_TEST_SPEED": 0}
    _start_daemon(hosts, "mfschunkserver", node, MASTER_HOST=HEAD, LABELS=label, **settings)


def _pin(hosts: Hosts, directory: Path, label: str) -> None:
    """Makes a directory whose files have one copy, strictly on the server with this label."""
    hosts.run("mfsscadmin", directory.parent, "create", "-C", label, "-K", label, "-m", "s", directory.name)
    hosts.run("mkdir", directory)
    hosts.run("mfssetsclass", directory.name, directory)
    # By default, removed files stay in the trash for a day, and here that is memory.
    hosts.run("mfssettrashtime", 0, directory.parent, directory)
    # The server is ready once a write gets through.
    trial = directory / "trial"
    write = ["dd", "if=/dev/zero", f"of={trial}", "count=1", "conv=fsync"]
    hosts.wait_until(lambda: hosts.attempt(*write).returncode == 0, f"the storage server of {directory}")
    hosts.run("rm", trial)
