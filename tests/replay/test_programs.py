"""Real programs, traced and then replayed."""

import subprocess
import sys

import longpole
import pytest

from benchmarks.replay_accuracy import MPIRUN, PROGRAMS
from testbed.system import compile_c

THREADS = """
import shutil, tempfile, threading
def write(name):
    with open(name, "wb") as file:
        file.write(bytes(100_000))
threads = [threading.Thread(target=write, args=[f"part{n}"]) for n in range(3)]
[thread.start() for thread in threads], [thread.join() for thread in threads]
shutil.copy("part0", "copy")
with tempfile.TemporaryFile(dir=".") as file:
    file.write(b"nameless"), file.seek(0), file.read()
"""
SCRIPT = """
dd if=input.0 of=a bs=10k conv=fsync; mkdir -p t/u; cp a t/u; seq 9999 > t/n; tar cf t.tar t; rm -r t
tar xf t.tar; mv t v; sort -S 16k -T . v/n | gzip > n.gz; ln -s n.gz link; zcat link >> log; echo end >> log
exec 3> gone; rm gone; wc log >&3
for step in a log; do rm link; ln -s $step link; stat link; done
"""


@pytest.fixture
def traced(tmp_path):
    def run(*command):
        (work := tmp_path / "work").mkdir()
        (work / "input.0").write_bytes(bytes(100_000))
        argv = [sys.executable, "-m", "longpole", "trace", "--out", tmp_path / "trace", "--only", work, "--"]
        subprocess.run([*argv, *map(str, command)], cwd=work, check=True, capture_output=True)
        return tmp_path / "trace"

    return run


@pytest.fixture
def traced_with_mpi(traced, needs, tmp_path):
    def run(source, ranks, variant=""):
        needs("mpicc.openmpi", MPIRUN[0])
        program = compile_c(tmp_path / source, PROGRAMS / f"{source}.c", compiler="mpicc.openmpi")
        return traced(*MPIRUN, "-np", ranks, program, ".", 2, 4096, 0, "sleep", variant)

    return run


def assert_same_bytes(trace, place):
    for mode in ("causal", "afap"):
        result = longpole.replay(trace, place, mode=mode, compute_scale=0.1)
        original = result.original
        assert (result.bytes_read, result.bytes_written) == (original.bytes_read, original.bytes_written)
        assert original.bytes_written and not any(place.iterdir())
        assert not {warning.code for warning in result.warnings} & {"missing_data", "calls_failed"}


@pytest.mark.parametrize(
    "command", [["sh", "-ec", SCRIPT], [sys.executable, "-c", THREADS]], ids=["sh", "python"]
)
def test_a_replay_moves_the_same_bytes(traced, place, command):
    assert_same_bytes(traced(*command), place)


def test_a_replay_of_lammps_moves_the_same_bytes(traced, needs, place):
    needs("lmp", MPIRUN[0])
    script = ["-in", PROGRAMS / "melt.lammps", "-var", "place", ".", "-var", "cells", 3]
    assert_same_bytes(traced(*MPIRUN, "-np", 2, "lmp", *script), place)


def test_each_rank_of_fitness_waits_for_the_one_before(traced_with_mpi, waits):
    found = waits(traced_with_mpi("fitness", 3))
    for rank in (1, 2):
        assert (f"rank{rank - 1}", "mpi") in found[f"rank{rank}"]


def test_a_pipeline_that_was_traced_on_fast_storage_fills_slowly(traced_with_mpi, slowfs):
    trace, fs = traced_with_mpi("patterns", 3, "pipeline"), slowfs(latency_us=100_000)
    assert longpole.replay(trace, fs.path, compute_scale=0).seconds >= (3 + 1) * 0.1
