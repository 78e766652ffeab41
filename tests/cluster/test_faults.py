"""However a run across hosts ends, its samples stay and its files go."""

import os
import signal
import sys

import pytest


def is_rank(argv):
    return argv[0].endswith("longpole-worker") and argv[1] == "mpi"


def test_no_rank_runs_python_and_ctrl_c_ends_all_cleanly(running, mpi, shared_path, out, rows):
    run = running(shared_path, mpi.launcher(), "--interval", "5ms")
    processes = run.processes.values()
    assert sum(map(is_rank, processes)) == 4
    assert sum(argv[0] == sys.executable for argv in processes) == 1
    os.killpg(run.process.pid, signal.SIGINT)
    message = run.message()
    assert f"Interrupted by SIGINT. Samples kept in {out}: {len(rows(out)):,}." in message
    assert len(rows(out)) % 4 == 0 and not any(shared_path.iterdir())


def test_a_dead_rank_is_reported(running, mpi, shared_path, out, rows):
    run = running(shared_path, mpi.launcher(), "--interval", "5ms")
    run.kill(is_rank)
    message = run.message()
    assert "A rank died" in message and f"{out}: {len(rows(out)):,}. The probe's files are removed" in message
    assert not any(shared_path.iterdir())


def test_srun_does_not_leave_the_others_waiting_for_a_dead_rank(running, slurm, openmpi, shared_path):
    run = running(shared_path, ["srun", "-N2", "-n4", "--mpi=pmix"], "--interval", "5ms")
    run.kill(is_rank)
    assert "A rank died" in run.message() and not any(shared_path.iterdir())


def test_the_files_go_when_the_command_is_killed(running, hosts, mpi, shared_path):
    run = running(shared_path, mpi.launcher(), "--interval", "5ms")
    run.kill(lambda argv: argv[0] == sys.executable)
    hosts.wait_until(lambda: not any(shared_path.iterdir()), "the files to go")


@pytest.mark.parametrize(("host", "lost"), [("n2", "Lost 2 ranks on n2"), ("n1", "Lost rank 0 on n1")])
def test_a_lost_host_is_named(running, hosts, openmpi, shared_path, out, rows, host, lost):
    run = running(shared_path, openmpi.launcher(), "--interval", "5ms", "--timeout", "3s")
    with hosts.unplugged(host):
        message = run.message()
    # The other hosts would remember for a while that this one cannot be reached.
    for each in ("n0", "n1", "n2"):
        hosts.run("ip", "neighbour", "flush", "all", host=each)
    assert lost in message and f"{out}: {len(rows(out)):,}." in message
    assert not any(shared_path.iterdir())


def test_a_hang_on_another_host_is_reported_with_the_request_marked(
    running, mpich, slowfs, shared_path, out, rows
):
    (shared_path / "well").mkdir()
    fs = slowfs(shared_path / "hung")
    arguments = ["--target=well", "--target=hung", "--files", "open", "--timeout", "2s", "--interval", "5ms"]
    run = running(shared_path, mpich.launcher(), *arguments)
    fs.configure(latency_us=60e6)
    assert f"Timed out: {fs.path} on n" in run.message()
    assert sorted((row["target"], row["error"]) for row in rows(out)[-4:]) == [
        *[("hung", "timeout")] * 2,
        *[("well", "")] * 2,
    ]
    assert not any((shared_path / "well").iterdir())


@pytest.mark.parametrize(
    ("name", "api"),
    [("openmpi", "posix"), ("openmpi", "mpiio"), ("mpich", "mpiio"), ("mpich", "mpiio-collective")],
)
def test_a_quota_ends_the_run_on_all_ranks(
    request, refusal, command, slowfs, shared_path, out, rows, name, api
):
    fs, launcher = slowfs(shared_path / "fs", quota_bytes=13 * 4096), request.getfixturevalue(name).launcher()
    assert "cannot write in" in refusal(*command(fs.path, launcher, "--api", api), code=1)
    assert not any(row["error"] for row in rows(out)[:8]) and any(row["error"] for row in rows(out)[8:])
    assert not any(fs.path.iterdir())


def test_a_collective_call_that_never_returns_is_given_up(
    refusal, command, openmpi, slowfs, shared_path, out, rows
):
    """Open MPI 4 does not return from a collective call once the quota is used up."""
    fs = slowfs(shared_path / "fs", quota_bytes=13 * 4096)
    arguments = ["--api", "mpiio-collective", "--timeout", "2s"]
    assert (
        "quota" in refusal(*command(fs.path, openmpi.launcher(), *arguments), code=1).split("Samples kept")[0]
    )
    assert rows(out)[-1]["error"] and not any(fs.path.iterdir())


def test_samples_that_cannot_be_saved_end_the_run(running, mpich, slowfs, shared_path, tmp_path, out):
    fs = slowfs(shared_path / "fs")
    (fs.path / "samples.csv").touch()
    out.symlink_to(fs.path / "samples.csv")
    (tmp_path / "place").mkdir()
    run = running(tmp_path / "place", mpich.launcher(), "--interval", "5ms")
    fs.configure(quota_bytes=0)
    assert "cannot save samples" in run.message()
    assert not any((tmp_path / "place").iterdir())
