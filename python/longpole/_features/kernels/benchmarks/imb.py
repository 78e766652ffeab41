"""The Intel MPI Benchmarks. Across nodes there is one rank on each, so that every message is on the wire."""

import re

from longpole._features.kernels.benchmark import Benchmark, Recipe
from longpole._features.kernels.kernel import Case

_TESTS = (
    "PingPong",
    "PingPing",
    "Sendrecv",
    "Exchange",
    "Allreduce",
    "Allgather",
    "Alltoall",
    "Bcast",
    "Barrier",
)


class Imb(Benchmark):
    name = "imb"
    summary = "Intel MPI Benchmarks: latency and bandwidth of messages and collectives"
    source = "It comes with Intel MPI, or is built from github.com/intel/mpi-benchmarks."
    executables = ("IMB-MPI1",)
    least_ranks = 2
    watched = r".*_(min_time|max_bandwidth)|barrier_time"
    world = r"#processes = (1)\b"

    def ranks_for(self, nodes: int, offered: int) -> int:
        return nodes if nodes > 1 else offered

    def recipe(self, case: Case) -> Recipe:
        largest_power, iterations = (12, 20) if case.quick else (22, 1000)
        limits = ["-msglog", f"2:{largest_power}", "-iter", iterations, "-time", 2]
        return Recipe([case.program, "-npmin", case.ranks, *limits, *_TESTS])

    def flaw(self, case: Case, output: str) -> str | None:
        done = re.findall(r"^# Benchmarking (\w+)", output, re.MULTILINE)
        if missing := [test for test in _TESTS if test not in done]:
            return f"IMB did not run {', '.join(missing)}."
        return None if "entering MPI_Finalize" in output else "IMB did not come to its end."
