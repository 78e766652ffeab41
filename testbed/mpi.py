"""Open MPI and MPICH, with launchers that reach across the hosts."""

import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from testbed.hosts import ADDRESSES, SUBNET, Hosts
from testbed.system import CHECKOUT, Unavailable, require

# scripts/test installs it there, out of the way of the system's Open MPI.
MPICH_PREFIX = CHECKOUT / ".tools" / "mpich"


@dataclass(frozen=True)
class Mpi:
    compiler: str
    srun_plugin: str
    """What `srun --mpi=` must say. With another, every rank is silently a world of one."""
    launch: tuple[str, ...]
    """The launcher, up to the flag that takes the list of hosts."""

    def launcher(self, hosts: Sequence[str] = ("n1", "n2"), ranks_per_host: int = 2) -> list[str]:
        slots = ",".join(f"{host}:{ranks_per_host}" for host in hosts)
        return [*self.launch, slots, "-n", str(len(hosts) * ranks_per_host)]


def configure_open_mpi(hosts: Hosts) -> Mpi:
    require("mpirun.openmpi", "mpicc.openmpi")
    hosts.export(
        OMPI_ALLOW_RUN_AS_ROOT=1,
        OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1,
        OMPI_MCA_plm_rsh_agent=hosts.remote_shell,
        OMPI_MCA_plm_rsh_no_tree_spawn=1,
        OMPI_MCA_oob_tcp_if_include=SUBNET,
        OMPI_MCA_btl_tcp_if_include=SUBNET,
        OMPI_MCA_pml="ob1",
        OMPI_MCA_btl="self,vader,tcp",
        OMPI_MCA_orte_tmpdir_base="/dev/shm",  # other test beds share /tmp, and the hosts' names
        # The hosts share this machine's few cores, so a rank must neither claim one nor spin on it.
        OMPI_MCA_hwloc_base_binding_policy="none",
        OMPI_MCA_mpi_yield_when_idle=1,
    )
    return Mpi("mpicc.openmpi", "pmix", ("mpirun.openmpi", "--host"))


def configure_mpich(hosts: Hosts) -> Mpi:
    mpiexec = MPICH_PREFIX / "bin" / "mpiexec"
    if not mpiexec.exists():
        raise Unavailable(f"MPICH is not in {MPICH_PREFIX}; scripts/test installs it")
    launch = (str(mpiexec), "-launcher", "rsh", "-launcher-exec", str(hosts.remote_shell), "-hosts")
    return Mpi(str(mpiexec.with_name("mpicc")), "pmi2", launch)


@contextmanager
def without_system_mpi(hosts: Hosts) -> Iterator[None]:
    """For the block, the hosts see a /usr that lacks MPI's libraries and programs."""
    usr, layer = Path("/usr"), hosts.folder("no-mpi")
    for pattern in ("bin/mpicc", "bin/mpiexec", "bin/mpirun", "lib/*/libmpi*.so*"):
        for path in usr.glob(pattern):
            whiteout = layer / path.relative_to(usr)
            whiteout.parent.mkdir(parents=True, exist_ok=True)
            if not whiteout.exists():
                os.mknod(whiteout, stat.S_IFCHR)
    with ExitStack() as mounts:
        for host in ADDRESSES:
            hosts.run("mount", "-t", "overlay", "no-mpi", "-o", f"lowerdir={layer}:{usr}", usr, host=host)
            mounts.callback(hosts.run, "umount", "--lazy", usr, host=host)
        yield
