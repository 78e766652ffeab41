"""Throttling as the check on one run, and what it infers from roles."""

import json
import sys

import longpole
import pytest

from benchmarks.replay_accuracy import MPIRUN, PROGRAMS


@pytest.fixture
def paper(program, work, needs):
    needs("mpirun.openmpi", "mpicc.openmpi")
    (work / "input.0").write_bytes(bytes(1 << 20))

    def command(name, ranks, steps=3, variant=""):
        return [
            *MPIRUN,
            "-np",
            ranks,
            program(name, "mpicc.openmpi"),
            work,
            steps,
            8192,
            100,
            "sleep",
            variant,
        ]

    return command


@pytest.mark.parametrize("every", [1, 1000])
def test_fitness_has_three_dependencies(throttled, paper, order, every):
    result = throttled(*paper("fitness", 4), throttle_every=every)
    assert result.origins["throttling"] == 3 and result.origins["mpi"] == 0
    assert order(result.trace)["rank3"][0] == {"rank0": 3, "rank1": 3, "rank2": 3}
    assert ("period_unvalidated" in {warning.code for warning in result.warnings}) == (every > 1)


def test_three_runs_stand_for_all_ranks_and_agree_with_one_run(throttled, paper, order):
    command = paper("pseudo", 6, variant="sync")
    result = throttled(*command, throttle_nodes="auto")
    assert [run.node for run in result.throttling.runs] == ["rank0", "rank1", "rank5"]
    assert result.throttling.barriers == 3
    assert order(result.trace) == order(throttled(*command, out="once", throttle=False).trace)


def test_a_program_with_phases_agrees_with_one_run(throttled, paper, order):
    command = paper("quake", 2, steps=4)
    assert order(throttled(*command).trace) == order(throttled(*command, out="once", throttle=False).trace)


def test_ranks_that_take_turns_are_all_throttled(throttled, paper):
    result = throttled(*paper("fitness", 3), throttle_nodes="auto")
    assert [run.node for run in result.throttling.runs] == ["rank0", "rank2", "rank1"]


def test_lammps_merges_and_replays(throttled, work, needs):
    needs("lmp", "mpirun.openmpi")
    script = ["-in", PROGRAMS / "melt.lammps", "-var", "place", work, "-var", "cells", 3, "-screen", "none"]
    result = throttled(*MPIRUN, "-np", 2, "lmp", *script, prepare="rm -f ./*", throttle_every=5)
    assert result.origins["throttling"] > 0
    assert longpole.replay(result.trace, work).bytes_written == result.bytes_written > 0


def test_across_hosts(hosts, mpi, shared_path, order):
    (shared_path / "work").mkdir()
    (shared_path / "work/input.0").write_bytes(bytes(1 << 20))
    hosts.run(mpi.compiler, "-o", shared_path / "fitness", PROGRAMS / "fitness.c")
    trace = [
        sys.executable,
        "-m",
        "longpole",
        "trace",
        "--out",
        "trace",
        "--only",
        "work",
        "--throttle",
        "--json",
    ]
    command = [*mpi.launcher(["n1", "n2"], 1), "./fitness", "work", 2, 4096, 0, "sleep"]
    # Over UCX, MPICH may hang in MPI_Finalize between these hosts.
    result = json.loads(hosts.run("env", "MPIR_CVAR_CH4_NETMOD=ofi", *trace, "--", *command, cwd=shared_path))
    assert [run["holds"] for run in result["throttling"]["runs"]] == [4, 4]
    assert order(shared_path / "trace") == {"rank0": [{}, {}], "rank1": [{"rank0": 2}] * 2}


def test_scripts_under_srun(hosts, slurm, shared_path, order):
    # Rank 0 waits until rank 1 runs, since a task that has not started cannot be seen to block.
    script = (
        "if [ $SLURM_PROCID = 0 ]; then awaited=started; else awaited=go; : > ../started; fi; "
        "until [ -e ../$awaited ]; do :; done; echo > out$SLURM_PROCID; : > ../go"
    )
    trace = [sys.executable, "-m", "longpole", "trace", "--out", "../trace", "--only", "."]
    prepare = ["--prepare", "rm -f ../go ../started"]
    (shared_path / "work").mkdir()
    hosts.run(*trace, *prepare, "srun", "-wn1,n2", "sh", "-c", script, cwd=shared_path / "work")
    assert order(shared_path / "trace") == {"rank0": [{}], "rank1": [{"rank0": 1}]}
