"""The test bed as pytest fixtures. Each starts only what it needs."""

import itertools
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, cast

import pytest

from testbed.glusterfs import GlusterFs, start_glusterfs
from testbed.hosts import Hosts, start_hosts
from testbed.moosefs import MooseFs, start_moosefs
from testbed.mpi import Mpi, configure_mpich, configure_open_mpi
from testbed.sandbox import temporary_sandbox
from testbed.slowfs import Settings, SlowFs, build, mounted, reset_speeds
from testbed.slurm import Slurm, start_slurm
from testbed.system import REFERENCE, Unavailable, require


@contextmanager
def skipping_if_unavailable() -> Iterator[None]:
    try:
        yield
    except Unavailable as reason:
        if os.environ.get("CI") == "true":
            raise
        pytest.skip(f"test bed: {reason}")


@pytest.fixture(scope="session")
def slowfs_program(tmp_path_factory: pytest.TempPathFactory) -> Path:
    with skipping_if_unavailable():
        return build(tmp_path_factory.mktemp("build"))


@pytest.fixture
def slowfs(slowfs_program: Path, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Callable[..., SlowFs]]:
    """`slowfs(path=None, **settings)` mounts a file system that lasts until the test ends."""
    seeds = itertools.count(1)  # mounts with one seed would be slow at the same moments
    with ExitStack() as mounts:

        def mount(path: Path | None = None, **settings: Any) -> SlowFs:
            settings.setdefault("seed", next(seeds))
            path = path or tmp_path_factory.mktemp("slowfs")
            with skipping_if_unavailable():
                return mounts.enter_context(mounted(slowfs_program, path, Settings(**settings)))

        yield mount


@pytest.fixture(scope="session")
def needs() -> Callable[..., None]:
    """`needs("fio", "strace")` skips the test where a program is missing, by the test bed's rule."""
    return skipping_if_unavailable()(require)


@pytest.fixture(scope="session")
def reference() -> Path:
    """The folder of public data with right answers, which is not part of the project."""
    with skipping_if_unavailable():
        if not REFERENCE.is_dir():
            raise Unavailable(f"the reference data is not in {REFERENCE}")
    return REFERENCE


@pytest.fixture(scope="session")
def hosts() -> Iterator[Hosts]:
    with skipping_if_unavailable(), temporary_sandbox() as sandbox:
        yield start_hosts(sandbox)


@pytest.fixture
def shared_path(hosts: Hosts) -> Path:
    """An empty folder. A slowfs that is mounted below it appears on every host."""
    return Path(tempfile.mkdtemp(dir=hosts.folder("shared")))


@pytest.fixture(scope="session")
def openmpi(hosts: Hosts) -> Mpi:
    with skipping_if_unavailable():
        return configure_open_mpi(hosts)


@pytest.fixture(scope="session")
def mpich(hosts: Hosts) -> Mpi:
    with skipping_if_unavailable():
        return configure_mpich(hosts)


@pytest.fixture(params=["openmpi", "mpich"])
def mpi(request: pytest.FixtureRequest) -> Mpi:
    """Runs the test once with each MPI."""
    return cast(Mpi, request.getfixturevalue(request.param))


@pytest.fixture(scope="session")
def slurm(hosts: Hosts) -> Slurm:
    with skipping_if_unavailable():
        return start_slurm(hosts)


@pytest.fixture(scope="session")
def running_moosefs(hosts: Hosts, slowfs_program: Path) -> MooseFs:
    with skipping_if_unavailable():
        return start_moosefs(hosts, slowfs_program)


@pytest.fixture
def moosefs(running_moosefs: MooseFs) -> Iterator[MooseFs]:
    """Its servers are back at full speed after each test."""
    yield running_moosefs
    reset_speeds(running_moosefs.disks.values())


@pytest.fixture(scope="session")
def running_glusterfs(hosts: Hosts, slowfs_program: Path) -> GlusterFs:
    with skipping_if_unavailable():
        return start_glusterfs(hosts, slowfs_program)


@pytest.fixture
def glusterfs(running_glusterfs: GlusterFs) -> Iterator[GlusterFs]:
    """Its bricks are back at full speed after each test."""
    yield running_glusterfs
    reset_speeds(running_glusterfs.disks.values())
