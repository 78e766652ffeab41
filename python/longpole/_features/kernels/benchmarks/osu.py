"""One of the OSU Micro-Benchmarks. Across nodes there is one rank on each."""

import re

from longpole._base.errors import InputError
from longpole._features.kernels.benchmark import Benchmark, Recipe
from longpole._features.kernels.kernel import Case
from longpole._features.kernels.parameters import choice, takes

_PAIRS = ("latency", "bw", "bibw")
_COLLECTIVES = ("allreduce", "alltoall", "bcast")
# Every version goes at least this far by default.
_LARGEST_MESSAGE = 2**20


class Osu(Benchmark):
    name = "osu"
    summary = "OSU Micro-Benchmarks: latency or bandwidth by message size"
    source = "It is built from mvapich.cse.ohio-state.edu/benchmarks."
    parameters = takes(test=choice(*_PAIRS, *_COLLECTIVES))
    variants = ({"test": "latency"}, {"test": "bw"})
    least_ranks = 2
    watched = r".*_(8B|1KiB|64KiB|1MiB)"

    def programs(self, case: Case) -> tuple[str, ...]:
        return (f"osu_{case.settings['test']}",)

    def ranks_for(self, nodes: int, offered: int) -> int:
        return max(nodes, 2)

    def check_request(self, case: Case) -> None:
        if case.settings["test"] in _PAIRS and case.nodes > 2:
            raise InputError(
                f"osu_{case.settings['test']} needs one node or two. For more, try test=allreduce."
            )

    def recipe(self, case: Case) -> Recipe:
        return Recipe([case.program, *(["-i", "4", "-x", "1"] if case.quick else [])])

    def flaw(self, case: Case, output: str) -> str | None:
        rows = {
            int(size): float(value) for size, value in re.findall(r"^(\d+) +(\d+\.\d+)", output, re.MULTILINE)
        }
        return None if rows.get(_LARGEST_MESSAGE) else "OSU's table has no value for messages of 1 MiB."
