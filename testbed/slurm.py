"""Slurm with accounting: the controller and its database on the head, and four nodes of two CPUs."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from testbed.hosts import HEAD, NODES, Hosts
from testbed.system import require

DATABASE_PORT = 3306
ACCOUNTING_PORT = 6819

COMMON_SETTINGS = """\
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket={folder}/munge.socket
"""

CLUSTER_SETTINGS = """\
ClusterName=testbed
SlurmctldHost={head}
StateSaveLocation={folder}/state
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/%n/slurmd.pid
SlurmdSpoolDir={folder}/%n
TmpFS=/dev/shm
MailProg=/bin/true
MpiDefault=none

# No cgroups, and no claim on real cores: the nodes are all one machine.
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SlurmdParameters=config_overrides
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU

# Start, end and recover promptly.
SchedulerParameters=batch_sched_delay=0,sched_interval=1,bf_interval=1
KillWait=3
ReturnToService=2

JobAcctGatherType=jobacct_gather/linux
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost={head}
AccountingStoragePass={folder}/munge.socket

NodeName={nodes} CPUs=2 RealMemory=4000
PartitionName=main Nodes=ALL Default=YES MaxTime=INFINITE State=UP
"""

ACCOUNTING_SETTINGS = """\
DbdHost={head}
PidFile={folder}/slurmdbd.pid
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
StorageUser=root
"""


@dataclass(frozen=True)
class Slurm:
    hosts: Hosts

    def job_state(self, job: str) -> str:
        """What accounting says of a job; empty until it has heard of it."""
        return self.hosts.run("sacct", "-nPX", "--format=State", f"--jobs={job}").strip()

    def idle_nodes(self) -> list[str]:
        return self.hosts.attempt("sinfo", "-hN", "--states=idle", "--format=%N").stdout.split()

    def client_settings(self, **changes: str | int) -> str:
        """`SLURM_CONF=FILE`, for commands that are to believe in other settings than the daemons'."""
        folder = self.hosts.folder("slurm")
        lines = (folder / "slurm.conf").read_text().splitlines()
        kept = [line for line in lines if line.partition("=")[0] not in changes]
        path = folder / f"client-{'-'.join(changes)}.conf"
        path.write_text("\n".join([*kept, *(f"{name}={value}" for name, value in changes.items()), ""]))
        return f"SLURM_CONF={path}"

    @contextmanager
    def controller_frozen(self) -> Iterator[None]:
        """For the block it answers nothing, and afterwards it acts on what it was sent."""
        pid = (self.hosts.folder("slurm") / "slurmctld.pid").read_text().strip()
        self.hosts.run("sh", "-c", f"kill -STOP {pid}")
        try:
            yield
        finally:
            self.hosts.run("sh", "-c", f"kill -CONT {pid}")

    @contextmanager
    def node_down(self, node: str) -> Iterator[None]:
        """The controller gives the node up, as when it has stopped answering, and ends its jobs."""
        self.hosts.run("scontrol", "update", f"NodeName={node}", "State=DOWN", "Reason=test")
        try:
            yield
        finally:
            # This fails if the node has registered again, and so is back already.
            self.hosts.attempt("scontrol", "update", f"NodeName={node}", "State=RESUME")


def start_slurm(hosts: Hosts) -> Slurm:
    require("munged", "mariadbd", "mariadb-install-db", "slurmdbd", "slurmctld", "slurmd", "srun")
    folder = hosts.folder("slurm")
    for name, settings in {"slurm.conf": CLUSTER_SETTINGS, "slurmdbd.conf": ACCOUNTING_SETTINGS}.items():
        text = (COMMON_SETTINGS + settings).format(folder=folder, head=HEAD, nodes=",".join(NODES))
        _write_private(folder / name, text.encode())
    # No cgroup plugin is used, but slurmd gives up if it cannot detect one.
    (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
    hosts.export(SLURM_CONF=folder / "slurm.conf")

    _start_munge(hosts, folder)
    _start_database(hosts, folder)
    hosts.start_daemon("slurmdbd", "slurmdbd", "-D")
    hosts.wait_for_port(ACCOUNTING_PORT)
    hosts.start_daemon("slurmctld", "slurmctld", "-D")
    for node in NODES:
        (folder / node).mkdir()
        hosts.start_daemon(f"slurmd-{node}", "slurmd", "-D", host=node)
    slurm = Slurm(hosts)
    hosts.wait_until(lambda: slurm.idle_nodes() == list(NODES), "Slurm's nodes")
    return slurm


def _write_private(path: Path, content: bytes) -> None:
    path.touch(mode=0o600)
    path.write_bytes(content)


def _start_munge(hosts: Hosts, folder: Path) -> None:
    _write_private(folder / "munge.key", os.urandom(128))
    files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed")]
    hosts.start_daemon("munged", "munged", "--foreground", f"--socket={folder}/munge.socket", *files)
    hosts.wait_until((folder / "munge.socket").exists, "munged")


def _start_database(hosts: Hosts, folder: Path) -> None:
    options = ["--no-defaults", "--user=root", f"--datadir={folder}/database", f"--tmpdir={folder}"]
    hosts.run("mariadb-install-db", *options, "--auth-root-authentication-method=normal", "--skip-test-db")
    hosts.start_daemon(
        "mariadbd", "mariadbd", *options, f"--socket={folder}/db.socket", "--bind-address=127.0.0.1"
    )
    hosts.wait_for_port(DATABASE_PORT)
