from pathlib import Path

import pytest

from testbed.system import compile_c

WORLD = "world of 4: n1 n1 n2 n2\n"


@pytest.fixture
def world(mpi, tmp_path):
    return compile_c(tmp_path / "world", Path(__file__).with_name("world.c"), compiler=mpi.compiler)


def test_the_launcher_makes_one_world_across_two_hosts(hosts, mpi, world):
    assert hosts.run(*mpi.launcher(), world) == WORLD


def test_srun_makes_one_world_across_two_hosts(hosts, slurm, mpi, world):
    placement = ["--nodelist=n1,n2", "--ntasks=4", "--ntasks-per-node=2"]
    assert hosts.run("srun", f"--mpi={mpi.srun_plugin}", *placement, world) == WORLD


def test_accounting_knows_how_batch_jobs_ended(hosts, slurm, tmp_path):
    good, bad = (
        hosts.run("sbatch", "--parsable", f"--nodes={nodes}", "--wrap", script, cwd=tmp_path).strip()
        for nodes, script in [(4, "srun hostname"), (1, "exit 3")]
    )
    hosts.wait_until(lambda: slurm.job_state(good) == "COMPLETED", "the good job's record")
    hosts.wait_until(lambda: slurm.job_state(bad) == "FAILED", "the bad job's record")
    assert sorted((tmp_path / f"slurm-{good}.out").read_text().split()) == ["n1", "n2", "n3", "n4"]
