"""How the ranks are started, and what is said when they cannot be."""

import json
import shutil

import pytest
from longpole import InputError, probe

from testbed.mpi import MPICH_PREFIX

ALLOCATE = ["salloc", "--quiet", "--nodes=2", "--ntasks=4"]
USE_MPICH = ["env", f"LONGPOLE_MPI_LIBRARY={MPICH_PREFIX}/lib/libmpi.so.12"]


@pytest.fixture
def in_allocation(hosts, slurm, command, shared_path):
    def run(*environment, launcher=None):
        argv = command(shared_path, launcher, "--rounds", 2, "--json")
        answer = json.loads(hosts.run(*ALLOCATE, *environment, *argv))
        return answer["n"], answer["settings"], {warning["code"] for warning in answer["warnings"]}

    return run


def test_an_allocation_is_used_with_the_plugin_that_suits_open_mpi(in_allocation, openmpi):
    n, settings, codes = in_allocation()
    assert (n, settings["launcher"], settings["hosts"]) == (8, "srun --mpi=pmix", "2")
    assert "launcher_chosen" in codes


def test_the_mpi_on_the_path_is_the_one_that_srun_starts(in_allocation, mpich):
    n, settings, _ = in_allocation("env", f"PATH={MPICH_PREFIX}/bin:/usr/bin")
    assert (n, settings["launcher"]) == (8, "srun --mpi=pmi2")
    assert settings["mpi_library"].startswith(str(MPICH_PREFIX.resolve()))


@pytest.fixture
def renamed_mpich(mpich, tmp_path):
    """Copies the library, and links to what it needs beside it."""
    (tmp_path / "lib").mkdir()
    for path in (MPICH_PREFIX / "lib").iterdir():
        if not path.name.startswith("libmpi"):
            (tmp_path / "lib" / path.name).symlink_to(path)
    return lambda name: shutil.copy(MPICH_PREFIX / "lib/libmpi.so.12", tmp_path / "lib" / name)


def test_cray_mpich_is_found_under_its_compilers_name_and_asked_for_no_gpus(in_allocation, renamed_mpich):
    library = renamed_mpich("libmpi_gnu_123.so.12")
    launcher = ["srun", "--mpi=pmi2", "sh", "-c", '[ $MPICH_GPU_SUPPORT_ENABLED = 0 ] && exec "$@"', "sh"]
    site = ("env", f"CRAY_MPICH_DIR={library.parents[1]}", "MPICH_GPU_SUPPORT_ENABLED=1")
    assert in_allocation(*site, launcher=launcher)[1]["mpi_library"] == str(library)


def test_a_library_with_the_standard_interface_is_refused(
    refusal, command, mpich, renamed_mpich, shared_path
):
    chosen = f"LONGPOLE_MPI_LIBRARY={renamed_mpich('libmpi_abi.so.1')}"
    assert "interface of neither" in refusal("env", chosen, *command(shared_path, mpich.launcher(["n0"], 1)))


def test_local_opts_out_of_an_allocation(in_allocation):
    n, settings, codes = in_allocation(launcher=["local"])
    assert (n, settings["launcher"], "launcher_chosen" in codes) == (2, "local", False)


def test_an_allocation_without_mpi_falls_back_and_says_so(in_allocation):
    n, _, codes = in_allocation("env", "LONGPOLE_MPI_LIBRARY=/no/such/libmpi.so")
    assert n == 2 and "one_host_only" in codes


def test_srun_can_be_given_outside_an_allocation(probed, slurm, openmpi, shared_path):
    assert probed(shared_path, ["srun", "-N2", "-n4", "--mpi=pmix"], "--rounds", 2)["n"] == 8


def test_longpole_under_a_launcher_says_once_how_to_do_it(refusal, command, mpi, shared_path, out):
    python, *arguments = command(shared_path, None)
    assert refusal(*mpi.launcher(), python, *arguments).count("started 4 times") == 1
    assert not out.exists()


def test_longpole_under_srun_says_so_too(refusal, command, slurm, shared_path):
    assert refusal("srun", "-n3", *command(shared_path, None)).count('--launcher "srun -n 3"') == 1


def test_a_library_of_the_other_family_is_caught(refusal, command, openmpi, mpich, shared_path, out):
    launcher = mpich.launcher()
    message = refusal("env", "LONGPOLE_MPI_LIBRARY=libmpi.so.40", *command(shared_path, launcher))
    assert "must belong together" in message
    assert "must belong together" in refusal(*USE_MPICH, *command(shared_path, openmpi.launcher()))
    assert not out.exists() and not any(shared_path.iterdir())


def test_srun_without_its_plugin_is_caught(refusal, command, slurm, mpich, shared_path):
    message = refusal(*USE_MPICH, *command(shared_path, ["srun", "-n2", "--mpi=none"]))
    assert "it started 2 ranks" in message and "worlds of 1" in message


def test_labelled_output_is_refused(refusal, command, openmpi, shared_path):
    assert "labels each line" in refusal(*command(shared_path, [*openmpi.launcher(), "--tag-output"]))


def test_a_launcher_that_withholds_stdin_is_told_apart_from_a_death(refusal, command, openmpi, shared_path):
    launcher = [*openmpi.launcher(), "--stdin", "none"]
    assert "rank 0 needs the launcher's stdin" in refusal(*command(shared_path, launcher))
    assert not any(shared_path.iterdir())


def test_more_concurrency_than_ranks_is_refused(refusal, command, mpich, shared_path):
    assert "started 4" in refusal(*command(shared_path, mpich.launcher(), "--concurrency", 5))


def test_a_directory_that_is_local_to_each_node_is_refused(refusal, hosts, command, mpich, out):
    assert "/dev/shm is not shared: n2 cannot see" in refusal(*command("/dev/shm", mpich.launcher()))
    assert "longpole" not in hosts.run("ls", "/dev/shm", host="n1") and not out.exists()


@pytest.mark.parametrize(
    ("launcher", "cause"),
    [
        ("no-such-mpirun -np 2", "Is its module loaded"),
        ("", "empty"),
        ("mpirun 'oops", "No closing quotation"),
        ("sh -c 'echo out of slots >&2; exit 7'", "exit code 7 before any rank.*out of slots.$"),
        ("sh -c 'exec /no/such/mount$0'", "It said.*not found.*Every host must see"),
        ("sh -c 'exit 127'", "Every host must see"),
    ],
)
def test_a_launcher_that_starts_nothing_is_quoted(tmp_path, out, launcher, cause):
    with pytest.raises(InputError, match=cause):
        probe(tmp_path, out=out, launcher=launcher)
