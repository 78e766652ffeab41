"""MPI, across the test bed's hosts."""

import shlex
import shutil
import sys
from collections import Counter, defaultdict
from pathlib import Path

import longpole
import pytest
from forecast.worlds import Samples, constant, median

RANKS = [f"rank{rank}" for rank in range(4)]
ALL, FROM_ROOT, TO_ROOT, PREFIX = range(4)


def envelopes(events):
    return Counter((event.communicator, event.source, event.destination, event.tag) for event in events)


def check_ring(trace):
    """The hosts' clocks are 1,000 s apart, and yet the turns are in order."""
    assert sorted((event.offset, event.node) for event in trace.find("write")) == list(
        zip(range(0, 40, 10), RANKS, strict=True)
    )
    assert [trace.nodes[rank].host for rank in RANKS] == ["n1", "n1", "n2", "n2"]
    assert trace.summary["origins"]["mpi"] >= 3
    (send,), (receive,) = trace.find("send", node="rank1"), trace.find("receive", node="rank2")
    slack = sum(host["uncertainty"] for host in trace.manifest["hosts"])
    assert (
        0 < slack < 1e9 and 0 < send.start < receive.end + slack < trace.summary["seconds"] * 1e9 + 2 * slack
    )


def test_messages_match_in_the_worlds_ranks(traced_on_hosts, mpi, program):
    trace = traced_on_hosts(*mpi.launcher(), program("messages", compiler=mpi.compiler))
    assert envelopes(trace.find("send")) == envelopes(trace.find("receive"))
    for rank, name in enumerate(RANKS):
        received = [(event.source, event.tag) for event in trace.find("receive", node=name)]
        assert received[:7] == [((rank + 1) % 4, tag) for tag in (1, 2, 3, 4, 5, 5, 6)]
        assert [event.tag for event in trace.find("probe", node=name)] == [6]
        assert [event.tag for event in trace.find("send", node=name, synchronous=1)] == [1]
    (polled,) = trace.find("receive", tag=7)
    assert polled.end - polled.start > 0.1e9
    assert not trace.find("read") and not trace.find("open")
    assert trace.calls(node="main") == ["launch", "await_job"] and sorted(trace.nodes) == ["main", *RANKS]


def test_collectives_have_all_their_members_and_mpi_io_is_posix(traced_on_hosts, mpi, program):
    trace = traced_on_hosts(*mpi.launcher(), program("collectives", compiler=mpi.compiler))
    groups = defaultdict(list)
    for event in trace.find("collective"):
        if event.phase != 1:
            groups[event.communicator, event.sequence].append(event)
    for parts in groups.values():
        assert sorted(part.member for part in parts) == list(range(parts[0].size))
    shapes = Counter((part.flow, part.root, part.size) for part, *_ in groups.values())
    assert (shapes[FROM_ROOT, 1, 2], shapes[TO_ROOT, 2, 4], shapes[PREFIX, 0, 4]) == (4, 1, 1)
    assert trace.moved("write")["shared"] == 4400


@pytest.mark.parametrize("start", [[], ["sessions"]])
def test_the_calls_of_mpi_4_pass_the_turn(traced_on_hosts, mpich, program, tmp_path, start):
    """Nine writes of 10 s each take 90 s only if every one waits for the one before."""
    trace = traced_on_hosts(*mpich.launcher(["n0"]), program("version4", compiler=mpich.compiler), *start)
    assert envelopes(trace.find("send")) == envelopes(trace.find("receive"))
    assert len(trace.find("send")) == 3 and not trace.find("blocked")
    storage = Samples(tmp_path / "samples.csv").add(constant(10_000), size=4096, cache="bypass")
    assert 88_000 < median(longpole.forecast(trace.path, storage)) < 98_000


def test_a_killed_job_leaves_what_every_host_did(traced_on_hosts, mpi, program):
    # The launcher may end before the ranks that it has killed.
    script = '"$@"; code=$?; while grep -qs "(ring) [^Z]" /proc/[0-9]*/stat; do sleep 0.05; done; exit $code'
    ring = program("ring", compiler=mpi.compiler)
    trace = traced_on_hosts("sh", "-c", script, "-", *mpi.launcher(), ring, "kill", code=None)
    assert trace.exit_code != 0
    check_ring(trace)


@pytest.mark.parametrize("binding", ["mpi", "mpi_f08"])
def test_fortran(traced_on_hosts, openmpi, program, needs, binding):
    needs("gfortran")
    turns = program("turns", "-cpp", f"-DBINDING={binding}", compiler="mpif90.openmpi")
    trace = traced_on_hosts(*openmpi.launcher(["n0"]), turns)
    assert trace.calls(node="rank1") == ["collective", "receive", "collective", "collective"]
    assert envelopes(trace.find("send", tag=7)) == envelopes(trace.find("receive"))


def test_a_script_with_two_jobs_and_a_second_mpi_tool(traced_on_hosts, openmpi, program, shared_path):
    tool, ring = program("other_tool", "-shared", "-fPIC"), program("ring", compiler=openmpi.compiler)
    job = f"{shlex.join(openmpi.launcher(['n1']))} {ring}"
    listed = "OMPI_MCA_mca_base_env_list=HOME"
    trace = traced_on_hosts(
        "sh", "-c", f"LD_PRELOAD={tool}:$LD_PRELOAD {job} && {listed} {job} && cp file copy"
    )
    assert trace.writers("file") == ["rank0", "rank1", "job2.rank0", "job2.rank1"]
    assert set(trace.writers("copy")) == {"main.3"}
    assert len(trace.find("collective", node="rank0")) == 3 and (shared_path / "tool saw barrier").exists()
    assert len({event.communicator for event in trace.find("send")}) == 2


def test_open_mpi_keeps_the_list_of_variables_in_its_parameter_file(traced_on_hosts, openmpi, shared_path):
    (shared_path / "parameters").write_text("mca_base_env_list = GREETING=hello\n")
    within = ["env", f"OMPI_MCA_mca_base_param_files={shared_path}/parameters"]
    trace = traced_on_hosts(*openmpi.launcher(["n1"], 1), "sh", "-c", "echo $GREETING >file", within=within)
    assert trace.writers("file") == ["rank0"] and (shared_path / "file").read_text() == "hello\n"


def test_the_standard_interface_is_not_taken_for_open_mpis(traced, program, tmp_path):
    library = shutil.copy(program("standard_abi", "-shared", "-fPIC"), tmp_path / "libmpi_abi.so.1")
    script = (
        f"import ctypes; ctypes.CDLL('{library}', ctypes.RTLD_GLOBAL); ctypes.CDLL(None).MPI_Init(None, None)"
    )
    traced(sys.executable, "-S", "-c", script, gaps=["unknown_mpi"])


def test_mpi_that_is_loaded_privately_as_python_does(traced_on_hosts, mpich, shared_path):
    library = Path(mpich.compiler).parents[1] / "lib/libmpi.so.12"
    script = f"import ctypes; ctypes.CDLL({str(library)!r}); mpi = ctypes.CDLL(None)"
    script += "; mpi.MPI_Init(None, None); mpi.MPI_Finalize()"
    trace = traced_on_hosts(*mpich.launcher(["n0"]), sys.executable, "-S", "-c", script)
    assert len(trace.find("collective", size=2)) == 4


def test_static_ranks_are_missed_aloud(traced_on_hosts, mpich, program):
    trace = traced_on_hosts(*mpich.launcher(["n1"]), program("ending", "-static"), gaps=["missing_ranks"])
    assert [warning["code"] for warning in trace.summary["warnings"]] == ["missing_ranks"]


def test_srun_in_an_allocation_that_exports_nothing(traced_on_hosts, slurm, openmpi, program):
    """As after sbatch --export=NONE."""
    allocation = ["salloc", "-wn1,n2", "--ntasks-per-node=2"]
    ring = program("ring", compiler=openmpi.compiler)
    check_ring(
        traced_on_hosts("srun", "--mpi=pmix", ring, within=[*allocation, "env", "SLURM_EXPORT_ENV=NONE"])
    )


def test_collectors_that_slurm_has_killed_are_started_again(traced_on_hosts, slurm, mpich, program):
    """As Slurm does at the end of a step where it tracks processes by cgroup. Each is found by its lock."""
    is_ours = '[ "$(readlink /proc/$pid/fd/0)" = "$LONGPOLE_TRACE_SPOOL$0/lock" ]'
    kill = f"cd /proc; for pid in [0-9]*; do {is_ours} && kill -9 $pid && found=1; done; [ $found ]"
    job = f"srun --mpi=pmi2 -wn1,n2 --ntasks-per-node=2 {program('ring', compiler=mpich.compiler)}"
    script = f"{job} && for host in n1 n2; do sh -c {shlex.quote(kill)} $host || exit; done"
    # The job's wish for GPUs must not reach the step that starts the collectors.
    within = ["salloc", "-wn1,n2", "--ntasks-per-node=2", "env", "SLURM_NTASKS_PER_GPU=2", "SLURM_GPUS=2"]
    check_ring(traced_on_hosts("sh", "-c", f"unset SLURM_NTASKS_PER_GPU SLURM_GPUS; {script}", within=within))
