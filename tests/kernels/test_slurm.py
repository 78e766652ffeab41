"""Kernels as jobs of the real Slurm, through the command."""

import json
import sys
from pathlib import Path

import pytest

LONGPOLE = (sys.executable, "-m", "longpole")
PROGRAMS = {
    "hpcc": ("hpcc", "hpl"),
    "nwchem": ("nwchem.openmpi", "user_time"),
    "lammps": ("lmp", "timesteps_per_second"),
    "fio": ("fio", "write_bandwidth"),
}


@pytest.fixture
def submit(hosts, slurm, openmpi, work, tmp_path):
    def run(kernel, *options, directory=work):
        places = ["--dir", directory, "--store", tmp_path / "store"]
        argv = ["kernel", "run", kernel, "--scheduler", "slurm", "--quick", "--wait", "--json"]
        done = hosts.attempt(
            "env",
            f"XDG_CONFIG_HOME={tmp_path}",
            *LONGPOLE,
            *argv,
            *places,
            *options,
            cwd=tmp_path,
            timeout=300,
        )
        assert done.stdout, done.stderr
        (run,) = json.loads(done.stdout)["runs"]
        assert done.returncode == (run["status"] == "failed")
        return run

    return run


def values(run):
    assert run["status"] == "ok", run["cause"]
    return {metric["name"]: metric["value"] for metric in run["metrics"]}


@pytest.mark.parametrize("nodes", [1, 2])
@pytest.mark.parametrize("kernel", PROGRAMS)
def test_a_program_runs_on_one_node_and_on_two(submit, needs, kernel, nodes):
    program, metric = PROGRAMS[kernel]
    needs(program)
    run = submit(kernel, "--nodes", str(nodes))
    assert values(run)[metric] > 0
    assert len(run["node_list"]) == nodes and set(run["node_list"]) <= {"n1", "n2", "n3", "n4"}
    assert program in run["environment"]["executable"]


def test_the_probe_runs_across_nodes(submit):
    run = submit("probe", "--nodes", "2", "--parameter", "size=4k")
    assert values(run)["write_4KiB_x2_bandwidth"] > 0 and len(run["node_list"]) == 2


def test_a_disk_on_each_node_is_used_and_cleaned(submit, needs, hosts):
    needs("fio")
    run = submit("fio", "--nodes", "2", directory="/dev/shm")
    assert values(run)["write_bandwidth"] > 0
    for node in run["node_list"]:
        assert not list(hosts.seen_from(node, Path("/dev/shm")).glob("longpole-kernel*"))


def test_srun_with_the_wrong_plugin_is_named(submit, needs):
    needs("lmp")
    run = submit("lammps", "--nodes", "2", "--launcher", "srun --mpi=none")
    assert "2 worlds of one rank" in run["cause"] and "--mpi" in run["cause"]


def test_a_run_that_is_cut_short_cleans_the_disks_of_its_nodes(submit, needs, hosts):
    needs("lmp")
    run = submit(
        "lammps", "--nodes", "2", "--parameter", "steps=100000000", "--time-limit", "3s", directory="/dev/shm"
    )
    assert "time limit" in run["cause"]
    for node in ("n1", "n2", "n3", "n4"):
        assert not list(hosts.seen_from(node, Path("/dev/shm")).glob("longpole-kernel*"))
