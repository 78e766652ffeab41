"""One of the NAS Parallel Benchmarks. Its input is compiled in, as a class, which grows with the ranks."""

import math
import re

from longpole._base.errors import InputError
from longpole._features.kernels.benchmark import Benchmark, Recipe
from longpole._features.kernels.kernel import Case
from longpole._features.kernels.parameters import choice, takes

_ON_SQUARES = ("bt", "sp")


class Npb(Benchmark):
    name = "npb"
    summary = "NAS Parallel Benchmarks: one kernel or pseudo-application of the MPI suite"
    source = "It is built from nas.nasa.gov/software/npb.html."
    parameters = takes(
        test=choice("cg", "ep", "ft", "is", "lu", "mg", *_ON_SQUARES),
        size=choice("auto", *"SWABCDE", quick="S"),
    )
    world = r"^ *Total (?:number of )?processes *[=:] *(\d+)"

    def programs(self, case: Case) -> tuple[str, ...]:
        """Before version 3.4 the number of ranks was compiled in as well."""
        size = case.settings["size"]
        if size == "auto":
            size = "B" if case.ranks < 8 else "C" if case.ranks < 128 else "D"
        return tuple(f"{case.settings['test']}.{size}.{ending}" for ending in ("x", case.ranks))

    def ranks_for(self, nodes: int, offered: int) -> int:
        if nodes.bit_count() != 1:
            raise InputError(f"NPB needs a power of two of nodes, and not {nodes}.")
        return 1 << offered.bit_length() - 1

    def check_request(self, case: Case) -> None:
        if case.settings["test"] in _ON_SQUARES and math.isqrt(case.ranks) ** 2 != case.ranks:
            raise InputError(
                f"NPB's {case.settings['test']} needs 1, 4, 16, 64... ranks, and not {case.ranks}."
            )

    def recipe(self, case: Case) -> Recipe:
        return Recipe([case.program])

    def flaw(self, case: Case, output: str) -> str | None:
        verified = re.search(r"Verification *= *SUCCESSFUL", output)
        return None if verified else "NPB's verification of its result did not succeed."
