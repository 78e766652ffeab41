"""Replays over MPI, across the test bed's hosts."""

import json
import os
import shlex
import sys

import pytest


@pytest.fixture
def trace(draft):
    """Four ranks on two hosts write in turn, meet after every turn, and then read each other's blocks."""
    ranks = draft.ranks(4, hosts=2)
    for turn, writer in enumerate(ranks * 2):
        with writer.open("/d/shared", size=4096 * turn) as file:
            file.write(4096, 4096 * turn)
        for rank in ranks:
            rank.meet(turn, turn + 1)
    for rank in ranks:
        with rank.open("/d/shared", os.O_RDONLY, 8 * 4096) as file:
            file.read(4096, 4096 * (7 - rank.id))
    return draft.save()


def command(trace, directory, launcher):
    return [
        sys.executable,
        "-m",
        "longpole",
        "replay",
        trace,
        "--dir",
        directory,
        "--launcher",
        shlex.join(launcher),
    ]


def test_dependencies_hold_across_hosts(hosts, mpi, slowfs, shared_path, trace):
    fs = slowfs(shared_path / "fs", latency_us=30_000)
    result = json.loads(
        hosts.run(*command(trace, fs.path, mpi.launcher(["n1", "n2"], 2)), "--repeat", 2, "--json")
    )
    assert (result["bytes_read"], result["bytes_written"]) == (4 * 4096, 8 * 4096)
    assert min(result["runs"]) >= 8 * 0.03 and result["needs"]["hosts"] == 2
    assert {warning["code"] for warning in result["warnings"]} <= {"replayer_late"}
    assert not any(fs.path.iterdir())


def test_a_directory_that_is_not_shared_is_refused(hosts, openmpi, trace):
    done = hosts.attempt(*command(trace, "/dev/shm", openmpi.launcher(["n1", "n2"], 1)))
    assert done.returncode == 2 and "not shared: n2 cannot see" in done.stderr
    assert "longpole-scratch" not in hosts.run("ls", "/dev/shm", host="n1")


def test_a_failure_on_one_host_stops_them_all(hosts, openmpi, slowfs, shared_path, trace):
    fs = slowfs(shared_path / "fs", quota_bytes=3 * 4096)
    done = hosts.attempt(*command(trace, fs.path, openmpi.launcher(["n1", "n2"], 1)))
    assert done.returncode == 1 and "on n2: Disk quota exceeded" in done.stderr
    assert not any(fs.path.iterdir())


def test_threads_that_call_mpi_share_its_sockets(hosts, openmpi, needs, shared_path, trace):
    needs("strace")
    spy = ["strace", "-ff", "--seccomp-bpf", "-e", "trace=unshare,execve", "-o", str(shared_path / "calls")]
    hosts.run(*command(trace, shared_path, [*openmpi.launcher(["n1", "n2"], 1), *spy]))
    calls = "".join(log.read_text() for log in shared_path.glob("calls.*"))
    assert "longpole-worker" in calls and "unshare" not in calls


def test_it_runs_under_srun(hosts, slurm, openmpi, shared_path, trace):
    launcher = ["srun", f"--mpi={openmpi.srun_plugin}", "--nodes=2"]
    result = json.loads(hosts.run(*command(trace, shared_path, launcher), "--json", cwd=shared_path))
    assert (result["bytes_written"], result["needs"]["hosts"]) == (8 * 4096, 2)
