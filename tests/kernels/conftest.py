import os
import shutil

import pytest
from longpole._features.kernels.execution import execute
from longpole._features.kernels.request import Custom, Request

OPEN_MPI_ON_A_BUSY_HOST = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_mpi_yield_when_idle": "1",
}


@pytest.fixture
def work(tmp_path):
    """A directory to run in, which must be left as it was found."""
    path = tmp_path / """it's a "$HOME" @dir"""
    path.mkdir()
    (path / "precious").write_text("mine")
    yield path
    assert {file.name: file.read_text() for file in path.iterdir()} == {"precious": "mine"}


@pytest.fixture
def run(work, monkeypatch, tmp_path):
    """Runs a kernel at its quick size on this host, and returns the entry."""
    for name in [name for name in os.environ if name.startswith("SLURM_")]:
        monkeypatch.delenv(name)
    for name, value in OPEN_MPI_ON_A_BUSY_HOST.items():
        monkeypatch.setenv(name, value)
    # Two mpiruns that start together can trip over one another's session directory.
    monkeypatch.setenv("OMPI_MCA_orte_tmpdir_base", str(tmp_path))
    return lambda kernel, **options: execute(
        Request(kernel=kernel, **{"directory": str(work), "quick": True, **options})
    )


@pytest.fixture
def script(run):
    """Runs a line of shell as a site's own kernel."""

    def as_kernel(line, definition=None, **options):
        return run("ours", custom=Custom(command=("sh", "-c", line), **(definition or {})), **options)

    return as_kernel


@pytest.fixture
def built():
    """Skips, even in CI, without a program that the test scripts do not install."""

    def need(program):
        if not shutil.which(program):
            pytest.skip(f"{program} is not on the PATH")

    return need
