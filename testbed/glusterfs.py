"""GlusterFS, a distributed file system that places each file by a hash of its name: a brick on each node.

Each brick lies on a slowfs of its own, which sets its speed.
"""

import os
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from testbed import slowfs
from testbed.hosts import ADDRESSES, NODES, Hosts
from testbed.system import require

MANAGER_PORT = 24007
VOLUME = "scratch"
BRICKS = tuple(f"b{number}" for number in range(1, len(NODES) + 1))
# Its daemons keep to these folders, so each host gets its own.
PRIVATE_FOLDERS = ("/var/lib/glusterd", "/var/log/glusterfs", "/run/gluster")
SOCKET = "/run/gluster/glusterd.socket"


@dataclass(frozen=True)
class GlusterFs:
    path: Path
    """Where every host mounts it. The machine itself does not."""
    disks: dict[str, slowfs.SlowFs]
    """The disk under each brick, from b1 on n1 to b4 on n4."""


def start_glusterfs(hosts: Hosts, slowfs_program: Path) -> GlusterFs:
    require("glusterd", "gluster", "glusterfs")
    for host in ADDRESSES:
        for folder in PRIVATE_FOLDERS:
            hosts.run("mount", "--mkdir", "-t", "tmpfs", "gluster", folder, host=host)
    disks = {}
    for brick, node in zip(BRICKS, NODES, strict=True):
        disks[brick] = slowfs.start_on(hosts, node, brick, slowfs_program, "--xattrs")
        socket = f"--xlator-option=management.glusterd-sockfile={SOCKET}"
        hosts.start_daemon(f"glusterd-{node}", "glusterd", "--no-daemon", "--log-file=-", socket, host=node)
    slowfs.reset_speeds(disks.values())
    for node in NODES:
        hosts.wait_for_port(MANAGER_PORT, node)
    for node in NODES[1:]:
        _manage(hosts, "peer", "probe", node)
    hosts.wait_until(lambda: all(_has_met_all(hosts, node) for node in NODES), "GlusterFS's servers to meet")
    bricks = [f"{node}:{disk.path}/brick" for node, disk in zip(NODES, disks.values(), strict=True)]
    _manage(hosts, "volume", "create", VOLUME, *bricks)
    _manage(hosts, "volume", "start", VOLUME)

    glusterfs = GlusterFs(hosts.folder("glusterfs"), disks)
    source = (f"--volfile-server={NODES[0]}", f"--volfile-id={VOLUME}")
    for host in ADDRESSES:
        argv = ("glusterfs", "--no-daemon", "--log-file=-", *source, glusterfs.path)
        hosts.start_daemon(f"glusterfs-{host}", *argv, host=host)
    for host in ADDRESSES:
        hosts.wait_for_mount(glusterfs.path, host)
        hosts.wait_until(
            partial(_reaches_all, hosts.seen_from(host, glusterfs.path)), f"the bricks, from {host}"
        )
    hosts.run("chmod", "1777", glusterfs.path)
    return glusterfs


def _manage(hosts: Hosts, *command: str, node: str = NODES[0]) -> str:
    return hosts.run("gluster", "--mode=script", f"--glusterd-sock={SOCKET}", *command, host=node)


def _has_met_all(hosts: Hosts, node: str) -> bool:
    return _manage(hosts, "peer", "status", node=node).count("Peer in Cluster (Connected)") == len(NODES) - 1


def _reaches_all(mount: Path) -> bool:
    """A directory that is made before then never gets a file on the missing brick."""
    with suppress(OSError):
        return os.getxattr(mount, "glusterfs.pathinfo").count(b"<POSIX") == len(BRICKS)
    return False
