"""The Intel MPI Benchmarks. Across nodes there is one rank on each, so that every message is on the wire."""

import re

from longpole._features.kernels.benchmark import Benchmark, Recipe
from longpole._features.kernels.kernel import Case
from longpole._features.kernels.parameters import choice, takes

_BASIC = "PingPong PingPing Sendrecv Exchange Allreduce Allgather Alltoall Bcast Barrier"
_TESTS = {
    "basic": _BASIC,
    "all": f"{_BASIC} Allgatherv Alltoallv Gather Gatherv Reduce Reduce_scatter Scatter Scatterv",
    "one-sided": "Window Unidir_Get Unidir_Put Bidir_Get Bidir_Put Accumulate",
}


class Imb(Benchmark):
    name = "imb"
    summary = "Intel MPI Benchmarks: latency and bandwidth of messages and collectives"
    source = "It comes with Intel MPI, or is built from github.com/intel/mpi-benchmarks."
    parameters = takes(tests=choice(*_TESTS))
    variants = ({"tests": "all"}, {"tests": "one-sided"})
    least_ranks = 2
    watched = r".*_(min_time|max_bandwidth)|barrier_time"
    world = r"#processes = (1)\b"

    def programs(self, case: Case) -> tuple[str, ...]:
        return ("IMB-EXT",) if case.settings["tests"] == "one-sided" else ("IMB-MPI1",)

    def ranks_for(self, nodes: int, offered: int) -> int:
        return nodes if nodes > 1 else offered

    def recipe(self, case: Case) -> Recipe:
        largest_power, iterations = (12, 20) if case.quick else (22, 1000)
        limits = ["-msglog", f"2:{largest_power}", "-iter", iterations, "-time", 2]
        return Recipe([case.program, "-npmin", case.ranks, *limits, *_tests(case)])

    def flaw(self, case: Case, output: str) -> str | None:
        done = re.findall(r"^# Benchmarking (\w+)", output, re.MULTILINE)
        if missing := [test for test in _tests(case) if test not in done]:
            return f"IMB did not run {', '.join(missing)}."
        return None if "entering MPI_Finalize" in output else "IMB did not come to its end."


def _tests(case: Case) -> list[str]:
    return _TESTS[case.settings["tests"]].split()
