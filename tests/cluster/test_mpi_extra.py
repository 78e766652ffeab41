"""The extra `mpi`, on a Slurm cluster that has no MPI of its own."""

import json
import sys

import pytest

from testbed.mpi import MPICH_PREFIX, without_system_mpi

ALLOCATE = ["salloc", "--quiet", "--nodes=2", "--ntasks=4"]
LONGPOLE = [sys.executable, "-m", "longpole"]


@pytest.fixture
def with_extra(mpich):
    """As in an activated environment into which pip has put MPICH's wheel."""
    [packages] = MPICH_PREFIX.glob("lib/python*/site-packages")
    return ["env", f"PYTHONPATH={packages}", f"PATH={MPICH_PREFIX}/bin:/usr/bin"]


@pytest.fixture
def no_mpi(hosts, slurm):
    with without_system_mpi(hosts):
        yield


def test_an_allocation_is_used_whatever_the_sites_plugin(hosts, no_mpi, with_extra, command, shared_path):
    argv = command(shared_path, None, "--rounds", 2, "--json")
    settings = json.loads(hosts.run(*ALLOCATE, *with_extra, "SLURM_MPI_TYPE=pmix", *argv))["settings"]
    assert (settings["launcher"], settings["hosts"]) == ("srun --mpi=pmi2", "2")
    assert settings["mpi_library"] == str(MPICH_PREFIX.resolve() / "lib/libmpi.so.12")


def test_a_given_srun_gets_the_plugin(hosts, no_mpi, with_extra, command, shared_path):
    argv = command(shared_path, ["srun", "-N3"], "--rounds", 2, "--json")
    settings = json.loads(hosts.run(*with_extra, *argv))["settings"]
    assert (settings["launcher"], settings["hosts"]) == ("srun --mpi=pmi2 -N3", "3")


def test_a_kernel_spans_nodes(hosts, no_mpi, with_extra, shared_path):
    kernel = ["kernel", "run", "metadata", "--dir", shared_path, "--nodes=2", "--quick", "--scheduler=slurm"]
    [run] = json.loads(hosts.run(*with_extra, *LONGPOLE, *kernel, "--wait", "--json", cwd=shared_path))[
        "runs"
    ]
    assert (run["status"], run["subject"]["nodes"]) == ("ok", 2)


def test_the_sites_mpi_is_preferred(hosts, slurm, openmpi, with_extra, command, shared_path):
    argv = command(shared_path, None, "--rounds", 2, "--json")
    settings = json.loads(hosts.run(*ALLOCATE, *with_extra, *argv))["settings"]
    assert (settings["launcher"], settings["mpi"][:8]) == ("srun --mpi=pmix", "Open MPI")
    script = "from longpole._process import mpi_extra; print(mpi_extra.mpirun())"
    assert hosts.run(*with_extra, sys.executable, "-c", script).strip() == "/usr/bin/mpirun"


def test_a_user_without_mpi_is_told_of_the_extra(hosts, no_mpi, refusal, command, shared_path):
    for launcher in (["srun", "-N2"], ["mpirun", "-np", "2"]):
        assert "pip install 'longpole[mpi]'" in refusal(*command(shared_path, launcher))
    answer = json.loads(hosts.run(*ALLOCATE, *command(shared_path, None, "--rounds", 2, "--json")))
    [warning] = [one for one in answer["warnings"] if one["code"] == "one_host_only"]
    assert "longpole[mpi]" in warning["advice"]
