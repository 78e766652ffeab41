"""Ranks without MPI: those of srun and of torchrun."""

import json
import shlex
import sys

import longpole
import pytest
from forecast.worlds import Samples, constant

# What torchrun does on each of $2 hosts, of which this is number $1. A rank's child writes the rank's file.
AGENT = """
for rank in $((2 * $1)) $((2 * $1 + 1)); do
    TORCHELASTIC_RUN_ID=none MASTER_PORT=29500 GROUP_WORLD_SIZE=$2 RANK=$rank \
        sh -c 'env echo >>file$RANK; true' &
done
wait
"""


def agent(host, hosts):
    return f"sh -c {shlex.quote(AGENT)} agent {host} {hosts}"


def test_the_ranks_of_torchrun_are_named_and_stay_its_children(traced):
    trace = traced("sh", "-c", f"{agent(0, 1)}; {agent(0, 1)}")
    assert [trace.writers(f"file{rank}") for rank in (0, 1)] == [
        ["rank0.1", "job2.rank0.1"],
        ["rank1.1", "job2.rank1.1"],
    ]
    assert [event.child for event in trace.find("spawn", node="main.1")] == ["rank0", "rank1"]
    assert sorted(event.child for event in trace.find("join", node="main.1") if event.child) == [
        "rank0",
        "rank1",
    ]


def test_a_command_that_is_itself_a_rank_of_torchrun_has_no_ranks(traced):
    variables = {"TORCHELASTIC_RUN_ID": "none", "MASTER_PORT": "29500", "RANK": "3"}
    assert traced("sh", "-c", "env echo >file; true", variables=variables).writers("file") == ["main.1"]


def test_the_ranks_of_torchrun_are_not_multiplied(traced, tmp_path):
    trace = traced("sh", "-c", agent(0, 1))
    with pytest.raises(longpole.InputError, match="not of one MPI job"):
        longpole.forecast(trace.path, Samples(tmp_path / "samples.csv").add(constant(1)), ranks=8)


def test_srun_and_torchrun_in_a_batch_job_that_exports_nothing(hosts, slurm, shared_path, read_trace):
    """One step has no MPI, in one the agents share a job, and in one each has its own."""
    steps = [
        "--ntasks-per-node=2 sh -c 'echo >>file$SLURM_PROCID'",
        f"-n2 --ntasks-per-node=1 sh -c {shlex.quote(agent('$SLURM_PROCID', 2))}",
        f"-n2 --ntasks-per-node=1 sh -c {shlex.quote(agent('$SLURM_PROCID', 1))}",
    ]
    (shared_path / "steps").write_text(
        "".join(f"srun {step.replace('sh -c', '/bin/sh -c', 1)}\n" for step in steps)
    )
    trace = f"{sys.executable} -m longpole trace --out trace --json -- sh -e steps >summary"
    job = f"export {slurm.client_settings()} PATH=/usr/bin:/bin; {trace}"
    batch = "sbatch", "--wait", "--export=NONE", "-wn1,n2", "--ntasks-per-node=2", "--output=log"
    done = hosts.attempt(*batch, f"--wrap={job}", cwd=shared_path)
    assert done.returncode == 0, done.stderr + (shared_path / "log").read_text()
    trace = read_trace(shared_path / "trace")
    assert not trace.gaps
    for rank, host in enumerate(["n1", "n1", "n2", "n2"]):
        first, second, third = trace.writers(f"file{rank}")
        assert (first, second) == (f"rank{rank}", f"job2.torch.rank{rank}.1")
        assert third.startswith(f"job3.rank{rank // 2}.") and trace.nodes[first].host == host
    names = [rank["name"] for rank in json.loads((shared_path / "summary").read_text())["ranks"]]
    assert {"rank3", "job2.torch.rank3"} <= set(names)
