"""mdtest: each rank creates, stats, reads and removes files and directories."""

import re

from longpole._base.errors import InputError
from longpole._features.kernels.benchmark import Benchmark, Recipe
from longpole._features.kernels.kernel import Case
from longpole._features.kernels.parameters import choice, count, takes

_BYTES_PER_ITEM = 4096


class Mdtest(Benchmark):
    name = "mdtest"
    summary = "mdtest: parallel metadata rates"
    source = "It is built with IOR, from github.com/hpc/ior."
    storage = True
    executables = ("mdtest",)
    parameters = takes(directories=choice("per-rank", "shared"), items=count(2000, quick=100))
    variants = ({"directories": "per-rank"}, {"directories": "shared"})
    world = r"was launched with (\d+) total task"

    def recipe(self, case: Case) -> Recipe:
        if not case.shared:
            raise InputError(
                f"each node has its own {case.directory}, so mdtest can use only one node there."
            )
        options = ["-u"] * (case.settings["directories"] == "per-rank")
        if case.nodes > 1:
            options += ["-N", "1"]  # Each phase on the next node. mdtest multiplies this by the ranks on one.
        command = [case.program, "-n", case.number("items"), *options, "-d", "tree"]
        return Recipe(command, disk_bytes=case.ranks * case.number("items") * _BYTES_PER_ITEM)

    def flaw(self, case: Case, output: str) -> str | None:
        # mdtest only warns of an operation that failed, and counts it in the rate.
        if failure := re.search(r"WARNING: (.*(?:unable to|failed).*)", output, re.IGNORECASE):
            return f"Not all of mdtest's operations succeeded: {failure[1].strip()}"
        return None
